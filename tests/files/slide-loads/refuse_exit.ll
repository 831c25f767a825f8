; The program may end before it reads the foremost vector.
; OPTIONS: --cpu haswell
target triple = "x86_64-unknown-linux-gnu"

define void @smooth(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  br label %loop

loop:
  %j = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr double, ptr %a, i64 %j
  %centre = load <4 x double>, ptr %p, align 8
  %before = getelementptr double, ptr %p, i64 -1
  %left = load <4 x double>, ptr %before, align 8
  call void @may_exit()
  %after = getelementptr double, ptr %p, i64 1
  %right = load <4 x double>, ptr %after, align 8
  %pair = fadd <4 x double> %centre, %left
  %sum = fadd <4 x double> %pair, %right
  %q = getelementptr double, ptr %b, i64 %j
  store <4 x double> %sum, ptr %q, align 8
  %next = add nsw i64 %j, 4
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

declare void @may_exit() memory(none)

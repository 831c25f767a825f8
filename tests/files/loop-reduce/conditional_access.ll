; %a may be poison if it is never used, so the exit test must not look at it.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %write, label %latch
write:
  %p = getelementptr [3 x i32], ptr %a, i32 %i
  store i32 0, ptr %p
  br label %latch
latch:
  %next = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Two branches start the next iteration.
; REASON: several-back-edges
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a, ptr %b, i32 %n, i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i, %loop ], [ %next, %latch ]
  %from = getelementptr inbounds i32, ptr %a, i32 %i
  %v = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %b, i32 %i
  store i32 %v, ptr %to
  br i1 %c, label %loop, label %latch
latch:
  %next = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

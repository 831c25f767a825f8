; From -128 to 127 the test would first fail in iteration 256, which no 8-bit counter can tell from iteration 0.
; That is not undefined, since the other exit may be taken first.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a, i8 %first, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %first, %entry ], [ %next, %latch ]
  %p = getelementptr [3 x i32], ptr %a, i8 %i
  %v = load i32, ptr %p
  %found = icmp eq i32 %v, 0
  br i1 %found, label %done, label %latch
latch:
  %next = add nsw i8 %i, 1
  %more = icmp sle i8 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

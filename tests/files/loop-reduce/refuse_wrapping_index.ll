; The index goes from 255 to 0, and a pointer would not.
; REASON: index-may-wrap
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a, i8 %first) {
entry:
  br label %loop
loop:
  %slot = phi i8 [ %first, %entry ], [ %next, %loop ]
  %wide = zext i8 %slot to i32
  %p = getelementptr inbounds i32, ptr %a, i32 %wide
  %v = load i32, ptr %p
  %next = add i8 %slot, 1
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

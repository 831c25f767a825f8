; In the loop it would see the store of the iteration before.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a, i32 %n) {
entry:
  %v = load i32, ptr %a
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %s = add i32 %i, %v
  store i32 %s, ptr %a
  %next = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

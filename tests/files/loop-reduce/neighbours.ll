; Accesses a constant apart share a pointer, which the first of them advances.
target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = mul nsw i64 %i, 3
  %k1 = add nsw i64 %k, 1
  %k2 = add nsw i64 %k, 2
  %p0 = getelementptr i32, ptr %a, i64 %k
  %p1 = getelementptr i32, ptr %a, i64 %k1
  %p2 = getelementptr i32, ptr %a, i64 %k2
  %x = load i32, ptr %p0
  %y = load i32, ptr %p1
  %s = add i32 %x, %y
  store i32 %s, ptr %p2
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; All rows go through one panel of columns before the next.
target triple = "x86_64-unknown-linux-gnu"

define void @product(ptr noalias %a, ptr noalias %b, ptr noalias %out, i64 noundef %n) {
entry:
  br label %rows

rows:
  %i = phi i64 [ 0, %entry ], [ %i.next, %rows.end ]
  %row = mul nsw i64 %i, %n
  br label %columns

columns:
  %j = phi i64 [ 0, %rows ], [ %j.next, %columns.end ]
  br label %terms

terms:
  %k = phi i64 [ 0, %columns ], [ %k.next, %terms ]
  %sum = phi double [ 0.0, %columns ], [ %new, %terms ]
  %ik = add nsw i64 %row, %k
  %p = getelementptr double, ptr %a, i64 %ik
  %x = load double, ptr %p
  %above = mul nsw i64 %k, %n
  %kj = add nsw i64 %above, %j
  %q = getelementptr double, ptr %b, i64 %kj
  %y = load double, ptr %q
  %term = fmul double %x, %y
  %new = fadd double %sum, %term
  %k.next = add nuw nsw i64 %k, 1
  %k.done = icmp eq i64 %k.next, %n
  br i1 %k.done, label %columns.end, label %terms

columns.end:
  %ij = add nsw i64 %row, %j
  %r = getelementptr double, ptr %out, i64 %ij
  store double %new, ptr %r
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %n
  br i1 %j.done, label %rows.end, label %columns

rows.end:
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, %n
  br i1 %i.done, label %exit, label %rows

exit:
  ret void
}

; Each row needs the one above at the same column, so rows can share the inner loop.
target triple = "x86_64-unknown-linux-gnu"

define void @relax(ptr %a, i64 noundef %n, i64 noundef %m) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %row = mul nsw i64 %i, %m
  br label %inner

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi double [ 0.0, %outer ], [ %new, %inner ]
  %index = add nsw i64 %row, %j
  %p = getelementptr double, ptr %a, i64 %index
  %back = sub nsw i64 0, %m
  %above = getelementptr double, ptr %p, i64 %back
  %x = load double, ptr %above
  %new = fadd double %sum, %x
  store double %new, ptr %p
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %m
  br i1 %j.done, label %latch, label %inner

latch:
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, %n
  br i1 %i.done, label %exit, label %outer

exit:
  ret void
}

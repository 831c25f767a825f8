; `left` and `right` form a cycle with two entries, so the store can run several times in an iteration.
target triple = "x86_64-unknown-linux-gnu"

define void @scan(ptr %a, i1 %side, i64 noundef %n, i64 noundef %m) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %row = mul nsw i64 %i, %m
  br label %inner

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %next ]
  %index = add nsw i64 %row, %j
  %p = getelementptr double, ptr %a, i64 %index
  %before = getelementptr double, ptr %p, i64 -1
  %x = load double, ptr %before
  br i1 %side, label %left, label %right

left:
  br label %right

right:
  %y = phi double [ %x, %inner ], [ 1.000000e+00, %left ]
  %new = fmul double %y, 5.000000e-01
  store double %new, ptr %p
  %is.large = fcmp ogt double %new, 1.000000e+00
  br i1 %is.large, label %left, label %next

next:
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

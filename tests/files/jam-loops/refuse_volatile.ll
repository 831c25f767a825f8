; Volatile accesses keep their order.
target triple = "x86_64-unknown-linux-gnu"

define void @sums(ptr noalias %a, ptr noalias %out, i64 noundef %n, i64 noundef %m) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi double [ 0.0, %outer ], [ %new, %inner ]
  %row = mul nsw i64 %j, %n
  %index = add nsw i64 %row, %i
  %p = getelementptr double, ptr %a, i64 %index
  %x = load volatile double, ptr %p
  %new = fadd double %sum, %x
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %m
  br i1 %j.done, label %latch, label %inner

latch:
  %q = getelementptr double, ptr %out, i64 %i
  store double %new, ptr %q
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, %n
  br i1 %i.done, label %exit, label %outer

exit:
  ret void
}

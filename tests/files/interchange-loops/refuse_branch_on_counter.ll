; A branch that stays outside needs the counter that would move.
target triple = "x86_64-unknown-linux-gnu"

define void @double(ptr noalias %a, ptr noalias %out, i64 noundef %n, i64 noundef %m) {
entry:
  br label %outer

outer:
  %j = phi i64 [ 0, %entry ], [ %j.next, %latch ]
  %c = icmp eq i64 %j, 3
  br i1 %c, label %arm, label %join

arm:
  br label %join

join:
  br label %inner

inner:
  %i = phi i64 [ 0, %join ], [ %i.next, %inner ]
  %row = mul nsw i64 %i, %m
  %index = add nsw i64 %row, %j
  %p = getelementptr double, ptr %a, i64 %index
  %x = load double, ptr %p
  %new = fadd double %x, %x
  %q = getelementptr double, ptr %out, i64 %index
  store double %new, ptr %q
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, %n
  br i1 %i.done, label %latch, label %inner

latch:
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %m
  br i1 %j.done, label %exit, label %outer

exit:
  ret void
}

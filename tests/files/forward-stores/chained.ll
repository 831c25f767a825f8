; The second inner loop starts at an index that the first one loaded.
target triple = "x86_64-unknown-linux-gnu"

define void @chained(ptr %a, ptr %b, i64 noundef %n) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %first

first:
  %j = phi i64 [ 0, %outer ], [ %j.next, %first ]
  %p = getelementptr i64, ptr %a, i64 %j
  %x = load i64, ptr %p
  %more = add i64 %x, 1
  %p.next = getelementptr i64, ptr %p, i64 1
  store i64 %more, ptr %p.next
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %n
  br i1 %j.done, label %between, label %first

between:
  %row = getelementptr i64, ptr %b, i64 %x
  br label %second

second:
  %k = phi i64 [ 0, %between ], [ %k.next, %second ]
  %q = getelementptr i64, ptr %row, i64 %k
  %y = load i64, ptr %q
  %twice = shl i64 %y, 1
  %q.next = getelementptr i64, ptr %q, i64 1
  store i64 %twice, ptr %q.next
  %k.next = add nuw nsw i64 %k, 1
  %k.done = icmp eq i64 %k.next, %n
  br i1 %k.done, label %latch, label %second

latch:
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, %n
  br i1 %i.done, label %exit, label %outer

exit:
  ret void
}

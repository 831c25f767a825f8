; In the fallback, the row of an operand that starts at zero is counted. The other keeps its phi.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %out, ptr %x, i64 %rows, i64 %columns, i64 %n) {
entry:
  %tall = icmp ugt i64 %rows, 1
  %wide = icmp ugt i64 %columns, 1
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %row.outer = phi i64 [ 0, %entry ], [ %row, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %row.kept = phi i64 [ %row.outer, %outer ], [ %row, %inner ]
  %column.kept = phi i64 [ %i, %outer ], [ %column, %inner ]
  %row = select i1 %tall, i64 %i, i64 %row.kept
  %column = select i1 %wide, i64 %j, i64 %column.kept
  %from = getelementptr [8 x double], ptr %x, i64 %row, i64 %column
  %v = load double, ptr %from
  %to = getelementptr [8 x double], ptr %out, i64 %i, i64 %j
  store double %v, ptr %to
  %j.next = add nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %n
  br i1 %j.more, label %inner, label %latch
latch:
  %i.next = add nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %outer, label %done
done:
  ret void
}

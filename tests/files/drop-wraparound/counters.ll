; %i counts up from zero, and %back is at least zero because of the exit test.
define void @reverse(ptr %p, i64 %n) {
entry:
  %has_any = icmp sgt i64 %n, 0
  br i1 %has_any, label %body, label %done
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %i.negative = icmp slt i64 %i, 0
  %i.wrapped = add i64 %i, %n
  %from = select i1 %i.negative, i64 %i.wrapped, i64 %i
  %next = add nsw i64 %i, 1
  %back = sub nsw i64 %n, %next
  %back.negative = icmp slt i64 %back, 0
  %back.wrapped = add i64 %back, %n
  %to = select i1 %back.negative, i64 %back.wrapped, i64 %back
  %address = getelementptr i64, ptr %p, i64 %to
  store i64 %from, ptr %address
  %more = icmp slt i64 %next, %n
  br i1 %more, label %body, label %done
done:
  ret void
}

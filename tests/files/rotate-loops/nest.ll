; The outer body begins with the inner header, and the two loops must stay two.
declare void @visit(i32, i32)

define void @nest(i32 %rows, i32 %columns) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %i.next = add i32 %i, 1
  %more_rows = icmp ult i32 %i, %rows
  br i1 %more_rows, label %inner, label %done
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %body ]
  %more_columns = icmp ult i32 %j, %columns
  br i1 %more_columns, label %body, label %latch
body:
  call void @visit(i32 %i, i32 %j)
  %j.next = add i32 %j, 1
  br label %inner
latch:
  br label %outer
done:
  ret void
}

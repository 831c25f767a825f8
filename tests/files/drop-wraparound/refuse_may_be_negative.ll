define void @previous(ptr %p, i64 %n) {
entry:
  br label %body
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %before = add nsw i64 %i, -1
  %negative = icmp slt i64 %before, 0
  %wrapped = add i64 %before, %n
  %index = select i1 %negative, i64 %wrapped, i64 %before
  store volatile i64 %index, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %body, label %done
done:
  ret void
}

define void @counter_that_overflows(ptr %p, i8 %n) {
entry:
  br label %body
body:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %negative = icmp slt i8 %i, 0
  %wrapped = add i8 %i, %n
  %index = select i1 %negative, i8 %wrapped, i8 %i
  store volatile i8 %index, ptr %p
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, %n
  br i1 %more, label %body, label %done
done:
  ret void
}

define i64 @from_memory(ptr %p, i64 %n) {
  %loaded = load i64, ptr %p
  %negative = icmp slt i64 %loaded, 0
  %wrapped = add i64 %loaded, %n
  %index = select i1 %negative, i64 %wrapped, i64 %loaded
  ret i64 %index
}

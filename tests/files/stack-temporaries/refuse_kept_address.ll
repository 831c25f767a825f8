; So does its address, as a number.
declare ptr @NRT_MemInfo_alloc_aligned(i64, i32)
declare void @NRT_decref(ptr)

define void @f(ptr %out, i64 %bytes, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %header = call ptr @NRT_MemInfo_alloc_aligned(i64 %bytes, i32 32)
  %field = getelementptr i8, ptr %header, i64 24
  %data = load ptr, ptr %field
  store i64 %i, ptr %data
  %address = ptrtoint ptr %data to i64
  store i64 %address, ptr %out
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

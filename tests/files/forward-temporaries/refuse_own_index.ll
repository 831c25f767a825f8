; One element is the index of another.
declare ptr @NRT_MemInfo_alloc_aligned(i64, i32)
declare void @NRT_decref(ptr)

define i64 @f(ptr %x, i64 %n) {
entry:
  %bytes = shl i64 %n, 3
  %header = call ptr @NRT_MemInfo_alloc_aligned(i64 %bytes, i32 32)
  %field = getelementptr i8, ptr %header, i64 24
  %data = load ptr, ptr %field
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %start, label %done
start:
  br label %fill
fill:
  %i = phi i64 [ 0, %start ], [ %i.next, %fill ]
  %from = getelementptr i64, ptr %x, i64 %i
  %v = load i64, ptr %from
  %element = mul i64 %v, %v
  %to = getelementptr i64, ptr %data, i64 %i
  store i64 %element, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %filled = icmp eq i64 %i.next, %n
  br i1 %filled, label %between, label %fill
between:
  br label %sum
sum:
  %j = phi i64 [ 0, %between ], [ %j.next, %sum ]
  %total = phi i64 [ 0, %between ], [ %more, %sum ]
  %k = load i64, ptr %data
  %p = getelementptr i64, ptr %data, i64 %k
  %read = load i64, ptr %p
  %more = add i64 %total, %read
  %j.next = add nuw nsw i64 %j, 1
  %summed = icmp eq i64 %j.next, %n
  br i1 %summed, label %done, label %sum
done:
  %result = phi i64 [ 0, %entry ], [ %more, %sum ]
  call void @NRT_decref(ptr %header)
  ret i64 %result
}

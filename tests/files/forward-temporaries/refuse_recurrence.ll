; An element depends on the one before.
declare ptr @NRT_MemInfo_alloc_aligned(i64, i32)
declare void @NRT_decref(ptr)

define double @f(ptr %x, ptr %other, i64 %n, i1 %skip) {
entry:
  %owner = load ptr, ptr %other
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
  %last = phi double [ 1.0, %start ], [ %element, %fill ]
  %from = getelementptr double, ptr %x, i64 %i
  %v = load double, ptr %from
  %element = fmul double %v, %last
  %to = getelementptr double, ptr %data, i64 %i
  store double %element, ptr %to
  %i.next = add nuw nsw i64 %i, 1
  %filled = icmp eq i64 %i.next, %n
  br i1 %filled, label %between, label %fill
between:
  br label %sum
sum:
  %j = phi i64 [ 0, %between ], [ %j.next, %sum ]
  %total = phi double [ 0.0, %between ], [ %more, %sum ]
  %p = getelementptr double, ptr %data, i64 %j
  %read = load double, ptr %p
  %more = fadd double %total, %read
  %j.next = add nuw nsw i64 %j, 1
  %summed = icmp eq i64 %j.next, %n
  br i1 %summed, label %done, label %sum
done:
  %result = phi double [ 0.0, %entry ], [ %more, %sum ]
  call void @NRT_decref(ptr %header)
  ret double %result
}

; The call may release every other reference.
declare void @NRT_incref(ptr)
declare void @NRT_decref(ptr)
declare void @clear()

define void @f(ptr %holder, ptr %x, i64 %n) {
entry:
  %owner = load ptr, ptr %holder
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr double, ptr %x, i64 %i
  %v = load double, ptr %p
  %zero = fcmp oeq double %v, 0.0
  call void @NRT_incref(ptr %owner)
  call void @clear()
  br label %latch
latch:
  call void @NRT_decref(ptr %owner)
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

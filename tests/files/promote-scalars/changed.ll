; A running maximum is stored if it has changed. A value that replaces an unseen one keeps its flag.
define void @f(ptr noalias %best, ptr noalias %last, ptr noalias %x, i64 %n) {
entry:
  store double 0.0, ptr %last
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr double, ptr %x, i64 %i
  %v = load double, ptr %p
  %old = load double, ptr %best
  %greater = fcmp ogt double %v, %old
  br i1 %greater, label %update, label %latch
update:
  store double %v, ptr %best
  store double %v, ptr %last
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

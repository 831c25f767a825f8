; Folding the first clamp folds the second too.
define i64 @f(i64 %m) {
entry:
  %n = and i64 %m, 255
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %empty = icmp slt i64 %n, 1
  br i1 %empty, label %clamp, label %join
clamp:
  br label %join
join:
  %start = phi i64 [ %n, %clamp ], [ 0, %loop ]
  %still = icmp slt i64 %start, 1
  %again = select i1 %still, i64 %start, i64 0
  %step = add i64 %again, 1
  %next = add i64 %i, %step
  %more = icmp slt i64 %next, %m
  br i1 %more, label %loop, label %done
done:
  ret i64 %next
}

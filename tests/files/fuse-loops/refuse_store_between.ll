; This store must come after all of the first loop and before all of the second.
target triple = "x86_64-unknown-linux-gnu"

define void @sweeps(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  %some = icmp sgt i64 %n, 0
  br i1 %some, label %first, label %done

first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first ]
  %from = getelementptr double, ptr %a, i64 %i
  %x = load double, ptr %from
  %to = getelementptr double, ptr %b, i64 %i
  store double %x, ptr %to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %first, label %between

between:
  store double 0.0, ptr %b
  br label %second

second:
  %j = phi i64 [ 0, %between ], [ %j.next, %second ]
  %index = add nsw i64 %j, 1
  %ahead = getelementptr double, ptr %b, i64 %index
  %y = load double, ptr %ahead
  %back = getelementptr double, ptr %a, i64 %j
  store double %y, ptr %back
  %j.next = add nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %n
  br i1 %j.more, label %second, label %done

done:
  ret void
}

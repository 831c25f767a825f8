; An operand that may have one element, and a source that may have been moved.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %out, ptr %x, ptr %moved, i64 %extent, i64 %n, i1 %overlaps) {
entry:
  %long = icmp sgt i64 %extent, 1
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %kept = phi i64 [ 0, %entry ], [ %index, %join ]
  %index = select i1 %long, i64 %i, i64 %kept
  br i1 %overlaps, label %rare, label %often, !prof !0
rare:
  %p = getelementptr double, ptr %moved, i64 %index
  br label %join
often:
  %q = getelementptr double, ptr %x, i64 %index
  br label %join
join:
  %from = phi ptr [ %p, %rare ], [ %q, %often ]
  %v = load double, ptr %from
  %to = getelementptr double, ptr %out, i64 %i
  store double %v, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 99}

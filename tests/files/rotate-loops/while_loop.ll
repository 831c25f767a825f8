define i32 @sum(ptr %p, i64 %n) {
entry:
  br label %header
header:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %total = phi i32 [ 0, %entry ], [ %sum, %body ]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  %address = getelementptr i32, ptr %p, i64 %i
  %value = load i32, ptr %address
  %sum = add i32 %total, %value
  %next = add nsw i64 %i, 1
  br label %header, !llvm.loop !0
done:
  ret i32 %total
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}

; Only the cycle through %step must end, so the new back edge, which both share, promises nothing.
define void @f(i32 %n, i1 %spin) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %step ], [ %i, %again ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  br i1 %spin, label %again, label %step
again:
  br label %header
step:
  %next = add i32 %i, 1
  br label %header, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}

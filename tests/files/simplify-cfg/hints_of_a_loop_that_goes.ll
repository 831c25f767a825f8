; The inner loop must end. The outer one need not, and is the one that stays.
define void @f() {
entry:
  br label %outer
outer:
  br label %inner
inner:
  br i1 false, label %inner, label %outer, !llvm.loop !0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}

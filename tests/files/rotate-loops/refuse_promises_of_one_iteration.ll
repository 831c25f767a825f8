; Rotated, the header's load would share an iteration with the store of the one before, which it may overlap.
declare void @llvm.experimental.noalias.scope.decl(metadata)

define void @alias_scope(ptr %p, ptr %q) {
entry:
  br label %header
header:
  %from = phi ptr [ %p, %entry ], [ %to, %body ]
  %to = phi ptr [ %q, %entry ], [ %from, %body ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %n = load i32, ptr %from, !alias.scope !0
  %more = icmp sgt i32 %n, 0
  br i1 %more, label %body, label %exit
body:
  %less = add i32 %n, -1
  store i32 %less, ptr %to, !noalias !0
  br label %header
exit:
  ret void
}

; Here the load would move to an iteration other than that of the store which depends on it.
define void @parallel(ptr %p) {
entry:
  br label %header
header:
  %at = phi ptr [ %p, %entry ], [ %next, %body ]
  %n = load i32, ptr %at, !llvm.access.group !3
  %more = icmp sgt i32 %n, 0
  br i1 %more, label %body, label %exit
body:
  store i32 0, ptr %at, !llvm.access.group !3
  %next = getelementptr i32, ptr %at, i64 1
  br label %header, !llvm.loop !4
exit:
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
!3 = distinct !{}
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.parallel_accesses", !3}

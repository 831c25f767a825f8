; The promise is about the first loop's last iteration, and not about the last of each turn.
target triple = "x86_64-unknown-linux-gnu"

define void @sweeps(ptr noalias %a, ptr noalias %b, i64 %n) {
entry:
  %some = icmp sgt i64 %n, 0
  br i1 %some, label %first, label %done

first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %from = getelementptr double, ptr %a, i64 %i
  %x = load double, ptr %from, !alias.scope !0
  %to = getelementptr double, ptr %b, i64 %i
  store double %x, ptr %to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %first, label %between

between:
  br label %second

second:
  %j = phi i64 [ 0, %between ], [ %j.next, %second ]
  %index = add nsw i64 %j, 1
  %ahead = getelementptr double, ptr %b, i64 %index
  %y = load double, ptr %ahead
  %back = getelementptr double, ptr %a, i64 %j
  store double %y, ptr %back, !noalias !0
  %j.next = add nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %n
  br i1 %j.more, label %second, label %done

done:
  ret void
}

declare void @llvm.experimental.noalias.scope.decl(metadata)

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}

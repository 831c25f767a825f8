; Alias scopes hold within one call, and `tail` promised that the caller's slot is not used.
declare void @use(ptr)

define void @copy(ptr noalias %to, ptr noalias %from) {
  %value = load i32, ptr %from, !alias.scope !0
  store i32 %value, ptr %to, !noalias !0
  tail call void @use(ptr %to)
  ret void
}

define void @caller(ptr %p) {
  %slot = alloca i32
  call void @copy(ptr %slot, ptr %p)
  call void @copy(ptr %p, ptr %slot)
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}

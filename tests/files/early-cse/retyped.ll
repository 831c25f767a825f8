; With %p equal to %q, the second store is what lets the last load read the 5.
define i64 @stored_again_as_another_type(ptr %p, ptr %q) {
  %x = load i64, ptr %q, !tbaa !4
  store i64 5, ptr %p, !tbaa !3
  store i64 5, ptr %p, !tbaa !4
  %y = load i64, ptr %q, !tbaa !4
  %r = add i64 %x, %y
  ret i64 %r
}

define void @stored_back_as_another_type(ptr %p) {
  %x = load i64, ptr %p, !tbaa !3
  store i64 %x, ptr %p, !tbaa !4
  ret void
}

define void @bytes_stored_back_with_a_type(ptr %p) {
  %x = load i64, ptr %p
  store i64 %x, ptr %p, !tbaa !4
  ret void
}

!0 = !{!"root"}
!1 = !{!"long", !0, i64 0}
!2 = !{!"long long", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}

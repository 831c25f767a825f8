; Under -fsemantic-interposition, another library's @exported may take the place of this one.
@exported = constant i32 1
@bound = dso_local constant i32 2
@own = internal constant i32 3

define i32 @f() {
  %a = load i32, ptr @exported
  %b = load i32, ptr @bound
  %c = load i32, ptr @own
  %known = add i32 %b, %c
  %r = add i32 %a, %known
  ret i32 %r
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}

define float @clamp(float %x, float %low, float %high) {
  %a = alloca float
  %b = alloca float
  %c = alloca float
  store float %x, ptr %a
  store float %low, ptr %b
  store float %high, ptr %c
  %under = fcmp olt float %x, %low
  %over = fcmp olt float %high, %x
  %inner = select i1 %over, ptr %c, ptr %a
  %outer = select i1 %under, ptr %b, ptr %inner
  %r = load float, ptr %outer
  ret float %r
}

define i32 @member_of_either(i1 %c, {i32, i32} %x, {i32, i32} %y) {
  %a = alloca {i32, i32}
  %b = alloca {i32, i32}
  store {i32, i32} %x, ptr %a
  store {i32, i32} %y, ptr %b
  %q = select i1 %c, ptr %a, ptr %b
  %member = getelementptr {i32, i32}, ptr %q, i64 0, i32 1
  %r = load i32, ptr %member
  ret i32 %r
}

define i32 @other_choice_was_just_read(ptr %p, i32 %x) {
  %a = alloca i32
  store i32 %x, ptr %a
  %y = load i32, ptr %p
  %c = icmp slt i32 %x, %y
  %q = select i1 %c, ptr %a, ptr %p
  %r = load i32, ptr %q
  ret i32 %r
}

define i32 @other_choice_is_read_only_on_its_edge(i1 %c, ptr %p) {
entry:
  %a = alloca i32
  store i32 1, ptr %a
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %q = phi ptr [ %a, %entry ], [ %p, %other ]
  %r = load i32, ptr %q
  ret i32 %r
}

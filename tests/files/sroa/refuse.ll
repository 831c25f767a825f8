declare void @keep(ptr)

define i32 @escapes() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @keep(ptr %a)
  %r = load i32, ptr %a
  ret i32 %r
}

define void @volatile() {
  %a = alloca i32
  store volatile i32 1, ptr %a
  ret void
}

define i32 @variable_index(i64 %i) {
  %a = alloca [2 x i32]
  store i32 1, ptr %a
  %p = getelementptr i32, ptr %a, i64 %i
  store i32 2, ptr %p
  %r = load i32, ptr %a
  ret i32 %r
}

define ptr @holds_its_own_address() {
  %a = alloca ptr
  store ptr %a, ptr %a
  %p = load ptr, ptr %a
  store ptr null, ptr %p
  %r = load ptr, ptr %a
  ret ptr %r
}

define i8 @spare_bits(i1 %c) {
  %a = alloca i8
  store i1 %c, ptr %a
  %r = load i8, ptr %a
  ret i8 %r
}

define i32 @half_a_pointer(ptr %p) {
  %a = alloca ptr
  store ptr %p, ptr %a
  %r = load i32, ptr %a
  ret i32 %r
}

define i32 @other_choice_may_be_null(i1 %c, ptr %p) {
  %a = alloca i32
  store i32 1, ptr %a
  %q = select i1 %c, ptr %a, ptr %p
  %r = load i32, ptr %q
  ret i32 %r
}

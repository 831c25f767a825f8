target triple = "nvptx64-nvidia-cuda"

@kept = global ptr null

define internal i32 @passed_twice(ptr %a, ptr %b) {
  store i32 1, ptr %a
  %seen = load i32, ptr %b
  ret i32 %seen
}

define internal i32 @kept_elsewhere(ptr %a) {
  store i32 1, ptr %a
  %same = load ptr, ptr @kept
  %seen = load i32, ptr %same
  ret i32 %seen
}

define internal i32 @overlapping(ptr %a) {
  store i8 1, ptr %a
  %seen = load i32, ptr %a
  ret i32 %seen
}

define internal void @not_a_slot(ptr %a) {
  store i32 1, ptr %a
  ret void
}

define void @f(ptr %given) {
  %first = alloca i32
  %second = alloca i32
  %third = alloca i32
  call i32 @passed_twice(ptr %first, ptr %first)
  store ptr %second, ptr @kept
  call i32 @kept_elsewhere(ptr %second)
  call i32 @overlapping(ptr %third)
  call void @not_a_slot(ptr %given)
  ret void
}

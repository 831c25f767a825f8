target triple = "nvptx64-nvidia-cuda"

define internal i32 @aliased(ptr %context, ptr %same) {
  store ptr null, ptr %same
  %p = load ptr, ptr %context
  %value = load i32, ptr %p
  ret i32 %value
}

; The slot is too small for a load that the callee may never reach.
define internal ptr @past_the_end(ptr %context) {
  %field = getelementptr i8, ptr %context, i64 8
  %p = load ptr, ptr %field
  ret ptr %p
}

; Another thread may change global memory.
define internal ptr @not_a_slot(ptr %context) {
  %p = load ptr, ptr %context
  ret ptr %p
}

define ptx_kernel void @k(ptr %a) {
  %first = alloca ptr
  %second = alloca ptr
  call i32 @aliased(ptr %first, ptr %first)
  call ptr @past_the_end(ptr %second)
  call ptr @not_a_slot(ptr %a)
  ret void
}

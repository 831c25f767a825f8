target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @may_alias(ptr readonly %in) {
  %x = load i32, ptr %in
  ret void
}

define ptx_kernel void @watches(ptr noalias readonly %in) {
  %x = load volatile i32, ptr %in
  %y = load atomic i32, ptr %in acquire, align 4
  ret void
}

define ptx_kernel void @callee_writes(ptr noalias %in) {
  call void @clear(ptr %in)
  %x = load i32, ptr %in
  ret void
}

define ptx_kernel void @escapes(ptr noalias %in, ptr %box) {
  store ptr %in, ptr %box
  %x = load i32, ptr %in
  ret void
}

define ptx_kernel void @one_arm(ptr noalias %in, ptr %other, i1 %c) {
  %p = select i1 %c, ptr %in, ptr %other
  %x = load i32, ptr %p
  ret void
}

define void @clear(ptr %p) {
  store i32 0, ptr %p
  ret void
}

define i32 @not_a_kernel(ptr noalias readonly %p) {
  %x = load i32, ptr %p
  ret i32 %x
}

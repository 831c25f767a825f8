target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

; The linker may choose another body.
define weak void @replaceable(ptr %p) {
  store i32 0, ptr %p
  ret void
}

define internal void @single(ptr %p) {
  call void @barrier() noduplicate
  store i32 0, ptr %p
  ret void
}

define internal void @always_global(ptr %p) {
  store i32 0, ptr %p
  ret void
}

declare void @barrier() noduplicate

define ptx_kernel void @k(ptr %a, ptr %b) {
  call void @replaceable(ptr %a)
  call void @single(ptr %a)
  call void @single(ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  call void @always_global(ptr %a)
  call void @always_global(ptr %b)
  ret void
}

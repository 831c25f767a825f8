target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef
@chosen = internal addrspace(3) global ptr undef

; A pointer outside its object may be outside its space's window too.
define ptx_kernel void @stray(ptr %a, i1 %fits, i64 %back) {
  %either = select i1 %fits, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %a
  %before = getelementptr i8, ptr %either, i64 %back
  store ptr %before, ptr addrspace(3) @chosen
  %p = load ptr, ptr addrspace(3) @chosen
  %old = load i32, ptr %p
  store i32 %old, ptr %p
  ret void
}

; A local access would not stay volatile.
define ptx_kernel void @volatile(ptr %a, i1 %fits) {
  %slot = alloca i32
  %p = select i1 %fits, ptr %slot, ptr %a
  store volatile i32 0, ptr %p
  ret void
}

define void @unknown(ptr %a, i1 %fits) {
  %p = select i1 %fits, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %a
  store i32 0, ptr %p
  ret void
}

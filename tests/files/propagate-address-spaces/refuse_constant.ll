target triple = "nvptx64-nvidia-cuda"

@table = addrspace(4) global [4 x i32] zeroinitializer

; A constant address outlives the launch that stored it, so no kernel may trust global memory.
define ptx_kernel void @first(ptr addrspace(1) %a) {
  store ptr addrspacecast (ptr addrspace(4) @table to ptr), ptr addrspace(1) %a
  ret void
}

define ptx_kernel void @second(ptr addrspace(1) %a) {
  %p = load ptr, ptr addrspace(1) %a
  %value = load i32, ptr %p
  store i32 %value, ptr addrspace(1) %a
  ret void
}

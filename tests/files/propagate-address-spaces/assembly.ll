target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

; The shared address is only an address here, so global memory still holds global pointers alone.
define ptx_kernel void @as_address(ptr addrspace(1) %rows) {
  %row = load ptr, ptr addrspace(1) %rows
  %value = call i32 asm sideeffect "ld.shared.u32 $0, [$1];", "=r,r"(i32 ptrtoint (ptr addrspace(3) @tile to i32))
  store i32 %value, ptr %row
  ret void
}

define ptx_kernel void @as_data(ptr addrspace(1) %rows) {
  call void asm sideeffect "st.global.u64 [$0], $1;", "l,l"(ptr addrspace(1) %rows, ptr addrspacecast (ptr addrspace(3) @tile to ptr))
  %row = load ptr, ptr addrspace(1) %rows
  store i32 0, ptr %row
  ret void
}

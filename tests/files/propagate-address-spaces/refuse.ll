target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef
@slot = addrspace(3) global ptr undef

declare void @unknown()

; The launch itself puts a shared pointer in global memory.
define ptx_kernel void @published(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  store ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr addrspace(1) %a
  %p = load ptr, ptr addrspace(1) %b
  store i32 0, ptr %p
  ret void
}

; Or half of one.
define ptx_kernel void @in_pieces(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  %word = ptrtoint ptr addrspacecast (ptr addrspace(3) @tile to ptr) to i64
  %low = trunc i64 %word to i32
  store i32 %low, ptr addrspace(1) %a
  %p = load ptr, ptr addrspace(1) %b
  store i32 0, ptr %p
  ret void
}

define ptx_kernel void @after_other_code(ptr %a) {
  store ptr %a, ptr addrspace(3) @slot
  call void @unknown()
  %p = load ptr, ptr addrspace(3) @slot
  store i32 0, ptr %p
  ret void
}

; An integer can be carried from one space to another.
define ptx_kernel void @rebased(ptr %a) {
  %global = ptrtoint ptr %a to i64
  %distance = sub i64 ptrtoint (ptr addrspacecast (ptr addrspace(3) @tile to ptr) to i64), %global
  %sum = add i64 %global, %distance
  %p = inttoptr i64 %sum to ptr
  store i32 0, ptr %p
  ret void
}

define void @exported(ptr %p) {
  store i32 0, ptr %p
  ret void
}

define internal void @address_taken(ptr %p) {
  store i32 0, ptr %p
  ret void
}

define ptx_kernel void @caller(ptr %a, ptr addrspace(1) %callback) {
  call void @exported(ptr %a)
  call void @address_taken(ptr %a)
  store ptr @address_taken, ptr addrspace(1) %callback
  ret void
}

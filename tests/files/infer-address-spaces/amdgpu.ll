; Null is cast, a stored pointer keeps its generic bits, and volatile accesses reach LDS and global memory.
target datalayout = "e-p3:32:32-p5:32:32-i64:64-A5"
target triple = "amdgcn-amd-amdhsa"

define void @null_and_self(ptr addrspace(3) %node, i1 %present) {
  %flat = addrspacecast ptr addrspace(3) %node to ptr
  %p = select i1 %present, ptr %flat, ptr null
  store volatile ptr %p, ptr %p, align 8
  ret void
}

define i32 @round_trip(ptr addrspace(1) %buffer) {
  %bits = ptrtoint ptr addrspace(1) %buffer to i64
  %p = inttoptr i64 %bits to ptr
  %x = load volatile i32, ptr %p, align 4
  ret i32 %x
}

; Global memory and LDS take offsets.
target datalayout = "e-p:64:64-p3:32:32-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"

define void @global(ptr addrspace(1) %a, i64 %i) {
  %i0 = add i64 %i, 1
  %p0 = getelementptr i32, ptr addrspace(1) %a, i64 %i0
  store i32 0, ptr addrspace(1) %p0
  %i1 = add i64 %i, 2
  %p1 = getelementptr i32, ptr addrspace(1) %a, i64 %i1
  store i32 0, ptr addrspace(1) %p1
  ret void
}

define void @lds(ptr addrspace(3) %a, i32 %i) {
  %i0 = add i32 %i, 1
  %p0 = getelementptr i32, ptr addrspace(3) %a, i32 %i0
  store i32 0, ptr addrspace(3) %p0
  %i1 = add i32 %i, 2
  %p1 = getelementptr i32, ptr addrspace(3) %a, i32 %i1
  store i32 0, ptr addrspace(3) %p1
  ret void
}

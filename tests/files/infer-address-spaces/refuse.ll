target triple = "nvptx64-nvidia-cuda"

define i32 @either(ptr addrspace(1) %a, ptr addrspace(3) %b, i1 %c) {
  %x = addrspacecast ptr addrspace(1) %a to ptr
  %y = addrspacecast ptr addrspace(3) %b to ptr
  %p = select i1 %c, ptr %x, ptr %y
  %v = load i32, ptr %p
  ret i32 %v
}

; PTX has neither volatile nor atomic accesses to local memory.
define i32 @no_local_form(ptr addrspace(5) %slot) {
  %p = addrspacecast ptr addrspace(5) %slot to ptr
  store volatile i32 0, ptr %p
  %v = atomicrmw add ptr %p, i32 1 monotonic
  ret i32 %v
}

define i32 @bits_change(ptr addrspace(3) %a) {
  %bits = ptrtoint ptr addrspace(3) %a to i64
  %p = inttoptr i64 %bits to ptr
  %v = load i32, ptr %p
  ret i32 %v
}

define void @volatile_fill(ptr addrspace(3) %a) {
  %p = addrspacecast ptr addrspace(3) %a to ptr
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 true)
  ret void
}

; LLVM's inliner may read the caller's original, wherever that is.
define i32 @by_value(ptr byval(i32) %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

; LLVM may read %table in the slot's place.
define i32 @copied(ptr noalias readonly dereferenceable(16) %table, i64 %i) {
  %slot = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %table, i64 16, i1 false)
  %p = getelementptr inbounds i32, ptr %slot, i64 %i
  %v = load i32, ptr %p
  ret i32 %v
}

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

target triple = "nvptx64-nvidia-cuda"

%Job = type { ptr, ptr }

@jobs = internal addrspace(3) global [4 x %Job] undef
@dynamic = external addrspace(3) global [0 x i8]

; Each field keeps its space at any index, and stored pointers keep their generic bits.
define ptx_kernel void @fields(ptr %in, i64 %i, i64 %j) {
  %mine = getelementptr inbounds %Job, ptr addrspace(3) @jobs, i64 %i
  store ptr %in, ptr addrspace(3) %mine
  %mine.stage = getelementptr inbounds %Job, ptr addrspace(3) @jobs, i64 %i, i32 1
  store ptr addrspacecast (ptr addrspace(3) @dynamic to ptr), ptr addrspace(3) %mine.stage
  %other = getelementptr inbounds %Job, ptr addrspace(3) @jobs, i64 %j
  %source = load ptr, ptr addrspace(3) %other
  %other.stage = getelementptr inbounds %Job, ptr addrspace(3) @jobs, i64 %j, i32 1
  %stage = load ptr, ptr addrspace(3) %other.stage
  %value = load i32, ptr %source
  store i32 %value, ptr %stage
  ret void
}

define ptx_kernel void @from_host(ptr %rows) {
  %row = load ptr, ptr %rows
  store i32 0, ptr %row
  ret void
}

define ptx_kernel void @aligned(i64 %skip) {
  %start = ptrtoint ptr addrspacecast (ptr addrspace(3) @dynamic to ptr) to i64
  %after = add i64 %start, %skip
  %rounded = and i64 %after, -16
  %p = inttoptr i64 %rounded to ptr
  store i32 0, ptr %p
  ret void
}

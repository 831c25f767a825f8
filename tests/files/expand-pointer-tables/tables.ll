; OPTIONS: --passes expand-pointer-tables,sroa
target triple = "nvptx64-nvidia-cuda"

@a = internal addrspace(3) global [64 x i32] undef
@b = internal addrspace(3) global [64 x i32] undef
@buffers = private unnamed_addr constant [2 x ptr] [ptr addrspacecast (ptr addrspace(3) @a to ptr), ptr addrspacecast (ptr addrspace(3) @b to ptr)]

define ptr @shared_addresses(i64 %i) {
  %entry = getelementptr inbounds [2 x ptr], ptr @buffers, i64 0, i64 %i
  %p = load ptr, ptr %entry
  ret ptr %p
}

define ptr @rewritten(ptr %x, ptr %y, ptr %z, i64 %i, i64 %j) {
  %table = alloca [2 x ptr], align 8
  store ptr %x, ptr %table
  %second = getelementptr inbounds ptr, ptr %table, i64 1
  store ptr %y, ptr %second
  %written = getelementptr inbounds ptr, ptr %table, i64 %i
  store ptr %z, ptr %written
  %read = getelementptr inbounds ptr, ptr %table, i64 %j
  %p = load ptr, ptr %read
  ret ptr %p
}

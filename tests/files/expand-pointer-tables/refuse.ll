target triple = "nvptx64-nvidia-cuda"

@a = internal addrspace(3) global [64 x i32] undef
@returned = private unnamed_addr constant [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @a to ptr)]

declare void @unknown(ptr)

define ptr @outlives_the_frame() {
  ret ptr @returned
}

define ptr @escapes(i64 %i) {
  %table = alloca [2 x ptr]
  call void @unknown(ptr %table)
  %entry = getelementptr inbounds ptr, ptr %table, i64 %i
  %p = load ptr, ptr %entry
  ret ptr %p
}

define ptr @too_long(i64 %i) {
  %table = alloca [9 x ptr]
  %entry = getelementptr inbounds ptr, ptr %table, i64 %i
  %p = load ptr, ptr %entry
  ret ptr %p
}

define ptr @volatile(i64 %i) {
  %table = alloca [2 x ptr]
  %entry = getelementptr inbounds ptr, ptr %table, i64 %i
  %p = load volatile ptr, ptr %entry
  ret ptr %p
}

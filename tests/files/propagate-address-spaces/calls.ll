target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

define internal ptr @find(ptr nonnull %p, i32 %depth) {
  %found = load i32, ptr %p
  %done = icmp eq i32 %found, %depth
  br i1 %done, label %here, label %deeper

here:
  ret ptr %p

deeper:
  %next = getelementptr inbounds i32, ptr %p, i64 1
  %result = call ptr @find(ptr %next, i32 %depth)
  ret ptr %result
}

define ptx_kernel void @k(i32 %n) {
  %p = call ptr @find(ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %n)
  store i32 0, ptr %p
  ret void
}

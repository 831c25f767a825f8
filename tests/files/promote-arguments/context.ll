target triple = "nvptx64-nvidia-cuda"

%Context = type { ptr, i32 }

define internal void @fill(ptr %context) {
  %out = load ptr, ptr %context
  %field = getelementptr inbounds %Context, ptr %context, i64 0, i32 1
  %value = load i32, ptr %field
  store i32 %value, ptr %out
  ret void
}

define ptx_kernel void @k(ptr %out, i32 %value) {
  %context = alloca %Context, align 8
  store ptr %out, ptr %context
  %field = getelementptr inbounds %Context, ptr %context, i64 0, i32 1
  store i32 %value, ptr %field
  call void @fill(ptr %context)
  ret void
}

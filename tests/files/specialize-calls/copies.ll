target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

; Swapping its arguments takes exactly two versions.
define internal void @swap(ptr %from, ptr %to, i32 %n) {
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  %more = icmp ult i32 %value, %n
  br i1 %more, label %again, label %done

again:
  call void @swap(ptr %to, ptr %from, i32 %value)
  br label %done

done:
  ret void
}

; Other modules keep the generic form.
define void @exported(ptr %p) {
  store i32 0, ptr %p
  ret void
}

define ptx_kernel void @k(ptr %a, i32 %n) {
  call void @swap(ptr %a, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i32 %n)
  call void @exported(ptr %a)
  ret void
}

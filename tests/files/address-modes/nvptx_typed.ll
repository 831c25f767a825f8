; Typed pointers, in shared memory.
target triple = "nvptx64-nvidia-cuda"

define void @f(i32 addrspace(3)* %a, i32 %i) {
  %i0 = add nsw i32 %i, 1
  %p0 = getelementptr i32, i32 addrspace(3)* %a, i32 %i0
  store i32 0, i32 addrspace(3)* %p0
  %i1 = add nsw i32 %i, 2
  %p1 = getelementptr i32, i32 addrspace(3)* %a, i32 %i1
  store i32 0, i32 addrspace(3)* %p1
  ret void
}

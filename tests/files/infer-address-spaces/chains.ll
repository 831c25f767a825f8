; Whole chains move: getelementptrs, phi cycles, selects, constants, compares, masks and memory intrinsics.
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x float] undef, align 16

define ptx_kernel void @walk(ptr %out, i1 %upper) {
entry:
  %half = getelementptr inbounds float, ptr addrspacecast (ptr addrspace(3) @tile to ptr), i64 32
  %start = select i1 %upper, ptr %half, ptr addrspacecast (ptr addrspace(3) @tile to ptr)
  %end = getelementptr inbounds float, ptr %start, i64 32
  br label %loop

loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  store volatile float 0.0, ptr %p, align 4
  %next = getelementptr inbounds float, ptr %p, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop

exit:
  %aligned = call ptr @llvm.ptrmask.p0.i64(ptr %start, i64 -16)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %aligned, i64 16, i1 false)
  ret void
}

declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

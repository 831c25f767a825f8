target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef

declare void @llvm.nvvm.barrier0() convergent

; Threads may disagree on the test, so the barrier is not copied.
define ptx_kernel void @k(ptr %a, i1 %fits, i32 %n) {
entry:
  %p = select i1 %fits, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %a
  br label %loop

loop:
  %value = load i32, ptr %p
  call void @llvm.nvvm.barrier0()
  %more = icmp ult i32 %value, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

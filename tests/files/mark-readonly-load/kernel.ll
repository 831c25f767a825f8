; Exactly the loads named %ro.* become invariant.
target triple = "nvptx64-nvidia-cuda"

@table = addrspace(1) constant [2 x float] [float 1.0, float 2.0]

define ptx_kernel void @k(ptr noalias %in, ptr noalias %out, ptr addrspace(4) %constants, i1 %c) {
entry:
  %start = select i1 %c, ptr %in, ptr addrspacecast (ptr addrspace(1) @table to ptr)
  br label %loop

loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %ro.in = load float, ptr %p
  %ro.constant = load float, ptr addrspace(4) %constants
  %old = load float, ptr %out
  store float %ro.in, ptr %out
  %next = getelementptr float, ptr %p, i64 1
  %again = fcmp olt float %old, %ro.constant
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

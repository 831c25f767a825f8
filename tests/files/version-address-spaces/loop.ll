target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [64 x i32] undef
@chosen = internal addrspace(3) global ptr undef

; The select's own condition is the test, and neither side is cast to the other's space.
define ptx_kernel void @selected(ptr %a, i1 %fits, i64 %n) {
entry:
  %base = select i1 %fits, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %a
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %base, i64 %i
  store i32 0, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

; The casts are frozen, or LLVM could load through both ahead of the test.
define ptx_kernel void @loaded(ptr %a, i1 %fits) {
  %either = select i1 %fits, ptr addrspacecast (ptr addrspace(3) @tile to ptr), ptr %a
  store ptr %either, ptr addrspace(3) @chosen
  %p = load ptr, ptr addrspace(3) @chosen
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  ret void
}

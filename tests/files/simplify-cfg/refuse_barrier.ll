; With two copies of the barrier, the threads of a block would wait at different ones.
target triple = "nvptx64-nvidia-cuda"

declare void @llvm.nvvm.barrier0()

define void @kernel(i1 %is_first, ptr %p) {
entry:
  br i1 %is_first, label %before, label %wait
before:
  store i32 1, ptr %p
  br label %wait
wait:
  call void @llvm.nvvm.barrier0()
  br i1 %is_first, label %after, label %done
after:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

; A test of the space counts only where it is known to have held.
target triple = "nvptx64-nvidia-cuda"

define i32 @typed(i32* %p, i1 %known) {
entry:
  br i1 %known, label %assumed, label %exit

assumed:
  %bytes = bitcast i32* %p to i8*
  %shared = call i1 @llvm.nvvm.isspacep.shared(i8* %bytes)
  call void @llvm.assume(i1 %shared)
  store i32 1, i32* %p, align 4
  br label %exit

exit:
  %stays = load i32, i32* %p, align 4
  ret i32 %stays
}

declare i1 @llvm.nvvm.isspacep.shared(i8*)
declare void @llvm.assume(i1)

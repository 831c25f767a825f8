target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define i32 @row() {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %negative = icmp slt i32 %thread, 0
  %quotient = sdiv i32 %thread, 24
  %lower = add i32 %quotient, -1
  %floor = select i1 %negative, i32 %lower, i32 %quotient
  ret i32 %floor
}

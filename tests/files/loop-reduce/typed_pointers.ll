; A stride in a register, a narrow index that cannot wrap, and an address made from a number.
target triple = "nvptx64-nvidia-cuda"

define void @f(float addrspace(1)* %a, float* %b, i32 %stride, i64 %pitch, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %k = mul nsw i32 %i, %stride
  %wide = sext i32 %k to i64
  %from = getelementptr float, float addrspace(1)* %a, i64 %wide
  %v = load float, float addrspace(1)* %from
  %row = sext i32 %i to i64
  %bytes = mul i64 %row, %pitch
  %number = ptrtoint float* %b to i64
  %sum = add i64 %number, %bytes
  %to = inttoptr i64 %sum to float*
  store float %v, float* %to
  %next = add nuw nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

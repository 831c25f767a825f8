; How numba-cuda-mlir writes the same loop.
define i64 @loop(i64 %n) {
entry:
  br label %header
header:
  %count = phi i64 [ %n, %entry ], [ %left, %header ]
  %is_valid = icmp ne i64 %count, 0
  %fewer = sub i64 %count, 1
  %left = select i1 %is_valid, i64 %fewer, i64 %count
  br i1 %is_valid, label %header, label %done
done:
  ret i64 %left
}

; How Numba writes `for k in range(n)`: the iterator tests its count, and the loop tests that outcome.
declare void @use(i64)

define void @loop(i64 %n) {
entry:
  br label %header
header:
  %count = phi i64 [ %n, %entry ], [ %left, %body ]
  %is_valid = icmp sgt i64 %count, 0
  br i1 %is_valid, label %advance, label %test
advance:
  %fewer = sub nsw i64 %count, 1
  br label %test
test:
  %left = phi i64 [ %fewer, %advance ], [ %count, %header ]
  br i1 %is_valid, label %body, label %done
body:
  call void @use(i64 %left)
  br label %header
done:
  ret void
}

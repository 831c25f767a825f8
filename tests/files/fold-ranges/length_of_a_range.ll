define i64 @length(i64 %distance, i16 %threads) {
entry:
  %wide = zext i16 %threads to i64
  %step = add i64 %wide, 1
  %has_any = icmp sgt i64 %distance, 0
  br i1 %has_any, label %count, label %empty
count:
  %whole = sdiv i64 %distance, %step
  %rest = srem i64 %distance, %step
  %has_rest = icmp sgt i64 %rest, 0
  %extra = select i1 %has_rest, i64 1, i64 0
  %length = add i64 %whole, %extra
  ret i64 %length
empty:
  ret i64 0
}

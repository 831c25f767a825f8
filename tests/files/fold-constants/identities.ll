define i64 @folded(i64 %x) {
  %wrapped = add i8 200, 100
  %wide = zext i8 %wrapped to i64
  %same = mul i64 %x, 1
  %pair = insertvalue { i64, i64 } undef, i64 %same, 0
  %first = extractvalue { i64, i64 } %pair, 0
  %is_small = icmp ult i64 %wide, 50
  %chosen = select i1 %is_small, i64 %first, i64 7
  %sum = add i64 %chosen, %wide
  ret i64 %sum
}

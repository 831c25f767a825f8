define i32 @either_sign(i16 %x, i32 %divisor) {
  %signed = sext i16 %x to i32
  %unsigned = zext i16 %x to i32
  %quotient = sdiv i32 %signed, 3
  %remainder = srem i32 %unsigned, %divisor
  %sum = add i32 %quotient, %remainder
  ret i32 %sum
}

define i1 @may_wrap(i32 %x) {
  %half = lshr i32 %x, 1
  %next = add i32 %half, 1
  %negative = icmp slt i32 %next, 0
  ret i1 %negative
}

; This processor has 8-bit arithmetic.
target triple = "x86_64-unknown-linux-gnu"

define i1 @is_digit(i8 zeroext %a) {
  %digit = add i8 %a, -48
  %test = icmp ult i8 %digit, 10
  ret i1 %test
}

; The addition can read memory itself.
target triple = "x86_64-unknown-linux-gnu"

define i32 @f(ptr %a, ptr %b, i32 %x) {
  %v = load i32, ptr %a
  %y = mul i32 %x, %x
  %s = add i32 %y, %v
  ret i32 %s
}

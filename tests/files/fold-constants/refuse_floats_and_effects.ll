declare i32 @unknown()

; Each of these differs from its operand for -0.0, an infinity or a NaN.
define float @floats(float %x) {
  %plus_zero = fadd float %x, 0.0
  %minus_self = fsub float %plus_zero, %plus_zero
  %times_zero = fmul float %minus_self, 0.0
  %is_equal = fcmp oeq float %x, %x
  %result = select i1 %is_equal, float %times_zero, float %x
  ret float %result
}

define void @unused_results(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = atomicrmw add ptr %p, i32 1 monotonic
  %c = call i32 @unknown()
  ret void
}

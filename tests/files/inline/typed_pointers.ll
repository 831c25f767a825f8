; As Numba returns a result: through a pointer.
define linkonce_odr i32 @first(float* %result, float* %data) {
  %value = load float, float* %data
  store float %value, float* %result
  ret i32 0
}

define void @caller(float* %out, float* %data) {
  %status = call i32 @first(float* %out, float* %data)
  ret void
}

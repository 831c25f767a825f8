; An index cannot come with an offset, so the indexed address is shared.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "thumbv7em-none-eabi"

define void @f(ptr %a, i32 %i) {
  %i0 = add i32 %i, 1
  %p0 = getelementptr i32, ptr %a, i32 %i0
  store i32 0, ptr %p0
  %i1 = add i32 %i, 2
  %p1 = getelementptr i32, ptr %a, i32 %i1
  store i32 0, ptr %p1
  %i2 = add i32 %i, 3
  %p2 = getelementptr i32, ptr %a, i32 %i2
  store i32 0, ptr %p2
  ret void
}

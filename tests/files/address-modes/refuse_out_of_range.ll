; No one base reaches both.
; REASON: offset-out-of-range
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a, i32 %i) {
  %i0 = add i32 %i, 1
  %p0 = getelementptr i32, ptr %a, i32 %i0
  store i32 0, ptr %p0
  %i1 = add i32 %i, 100000
  %p1 = getelementptr i32, ptr %a, i32 %i1
  store i32 0, ptr %p1
  ret void
}

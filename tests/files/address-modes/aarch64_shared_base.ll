; Offsets reach further forwards than back.
target triple = "aarch64-unknown-linux-gnu"

define void @f(ptr %a, i64 %i) {
  %i0 = add i64 %i, -1
  %p0 = getelementptr i32, ptr %a, i64 %i0
  store i32 0, ptr %p0
  %i1 = add i64 %i, 4000
  %p1 = getelementptr i32, ptr %a, i64 %i1
  store i32 0, ptr %p1
  ret void
}

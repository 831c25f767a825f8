; Constants beyond 16 bits are added once.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a) {
  %p = getelementptr i8, ptr %a, i32 100000
  store i32 0, ptr %p
  %q = getelementptr i8, ptr %a, i32 100040
  store i32 0, ptr %q
  ret void
}

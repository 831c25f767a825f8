declare i32 @setjmp(ptr) returns_twice
declare ptr @llvm.returnaddress(i32)
declare void @use(ptr)

define weak i32 @replaceable() {
  ret i32 1
}

define i32 @unwanted() noinline {
  ret i32 1
}

define void @recursive() {
  call void @recursive()
  ret void
}

define void @growing_frame(i32 %n) {
  %slot = alloca i8, i32 %n
  call void @use(ptr %slot)
  ret void
}

define void @jumps_back(ptr %buffer) {
  %second = call i32 @setjmp(ptr %buffer)
  ret void
}

define ptr @asks_for_caller() {
  %address = call ptr @llvm.returnaddress(i32 0)
  ret ptr %address
}

define void @changes_its_copy(ptr byval(i32) %copy) {
  store i32 0, ptr %copy
  ret void
}

define float @flushes(float %x) "denormal-fp-math"="preserve-sign" {
  %square = fmul float %x, %x
  ret float %square
}

define void @caller(ptr %p, i32 %n, float %x) {
  %a = call i32 @replaceable()
  %b = call i32 @unwanted()
  call void @recursive()
  call void @growing_frame(i32 %n)
  call void @jumps_back(ptr %p)
  %c = call ptr @asks_for_caller()
  call void @changes_its_copy(ptr byval(i32) %p)
  %d = call float @flushes(float %x)
  ret void
}

declare void @use(ptr)
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define void @at_return(ptr byval(i32) %copy, ptr %in) {
  %a = alloca i32
  call void @use(ptr %a)
  %x = load i32, ptr %in
  store i32 %x, ptr %a
  store i32 2, ptr %copy
  ret void
}

define void @at_end_of_life() {
  %a = alloca i32
  call void @use(ptr %a)
  store i32 1, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @use(ptr null)
  ret void
}

define void @freed_or_lost(ptr %p) {
  %field = getelementptr i8, ptr %p, i64 8
  store i32 1, ptr %field
  call void @free(ptr %p)
  %lost = call ptr @malloc(i64 4)
  store i32 2, ptr %lost
  ret void
}

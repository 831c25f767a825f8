; OPTIONS: --passes promote-out-arguments,sroa
target triple = "nvptx64-nvidia-cuda"

define internal noundef i32 @next(ptr %cursor) {
  %at = load ptr, ptr %cursor
  %after = getelementptr i32, ptr %at, i64 1
  store ptr %after, ptr %cursor
  %value = load i32, ptr %at
  ret i32 %value
}

define i32 @sum(ptr %start) {
  %cursor = alloca ptr, align 8
  store ptr %start, ptr %cursor
  %first = call noundef i32 @next(ptr %cursor)
  %second = call noundef i32 @next(ptr %cursor)
  %sum = add i32 %first, %second
  ret i32 %sum
}

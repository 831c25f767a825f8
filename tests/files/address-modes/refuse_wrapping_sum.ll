; The sum may wrap before it is extended: the flag is absent, or of the wrong kind.
target triple = "x86_64-unknown-linux-gnu"

define void @plain(ptr %a, i32 %i) {
  %i0 = add i32 %i, 1
  %w0 = sext i32 %i0 to i64
  %p0 = getelementptr i32, ptr %a, i64 %w0
  store i32 0, ptr %p0
  %i1 = add i32 %i, 2
  %w1 = sext i32 %i1 to i64
  %p1 = getelementptr i32, ptr %a, i64 %w1
  store i32 0, ptr %p1
  ret void
}

define void @unsigned(ptr %a, i32 %i) {
  %i0 = add nsw i32 %i, 1
  %w0 = zext i32 %i0 to i64
  %p0 = getelementptr i32, ptr %a, i64 %w0
  store i32 0, ptr %p0
  %i1 = add nsw i32 %i, 2
  %w1 = zext i32 %i1 to i64
  %p1 = getelementptr i32, ptr %a, i64 %w1
  store i32 0, ptr %p1
  ret void
}

define void @implicit(ptr %a, i32 %i) {
  %i0 = add nuw i32 %i, 1
  %p0 = getelementptr i32, ptr %a, i32 %i0
  store i32 0, ptr %p0
  %i1 = add nuw i32 %i, 2
  %p1 = getelementptr i32, ptr %a, i32 %i1
  store i32 0, ptr %p1
  ret void
}

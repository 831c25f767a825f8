declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.vp.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>, i32)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)

define void @on_both_paths(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i64 2, ptr %p
  ret void
right:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 16, i1 false)
  ret void
}

define void @piece_by_piece(ptr %p, i32 %x) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 false)
  %q = getelementptr i8, ptr %p, i64 4
  store i32 %x, ptr %q
  store i32 %x, ptr %p
  ret void
}

define i32 @past_a_read_of_other_bytes(ptr %p) {
  store i32 1, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  %r = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %r
}

define void @same_length(ptr %p, ptr %q, i64 %n, <4 x i32> %x, <4 x i1> %m, i32 %k) {
  call void @llvm.memset.p0.i64(ptr %q, i8 1, i64 %n, i1 false)
  call void @llvm.vp.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> %m, i32 %k)
  call void @llvm.memset.p0.i64(ptr %q, i8 2, i64 %n, i1 false)
  call void @llvm.vp.store.v4i32.p0(<4 x i32> zeroinitializer, ptr %p, <4 x i1> %m, i32 %k)
  ret void
}

define void @by_lanes(ptr %p, <4 x i32> %x) {
  store i64 1, ptr %p
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> <i1 1, i1 1, i1 0, i1 0>)
  ret void
}

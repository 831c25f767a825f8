declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare <4 x i32> @llvm.vp.load.v4i32.p0(ptr, <4 x i1>, i32)
declare void @llvm.vp.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>, i32)

define <4 x i32> @fewer_lanes_keep_their_passthrough(ptr %p, <4 x i32> %x, <4 x i32> %other) {
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> <i1 1, i1 1, i1 0, i1 0>)
  %r = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %p, <4 x i1> <i1 1, i1 0, i1 0, i1 0>, <4 x i32> %other)
  ret <4 x i32> %r
}

define void @more_lanes_overwrite(ptr %p, <4 x i32> %x, <4 x i32> %y) {
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> <i1 1, i1 0, i1 0, i1 0>)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> <i1 1, i1 1, i1 0, i1 0>)
  ret void
}

define <4 x i32> @shorter(ptr %p, <4 x i32> %x) {
  call void @llvm.vp.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> splat (i1 true), i32 3)
  %r = call <4 x i32> @llvm.vp.load.v4i32.p0(ptr %p, <4 x i1> splat (i1 true), i32 2)
  ret <4 x i32> %r
}

define <4 x i32> @same_length(ptr %p, <4 x i32> %x, <4 x i32> %y, <4 x i1> %m, i32 %n) {
  call void @llvm.vp.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> %m, i32 %n)
  call void @llvm.vp.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> %m, i32 %n)
  %r = call <4 x i32> @llvm.vp.load.v4i32.p0(ptr %p, <4 x i1> %m, i32 %n)
  ret <4 x i32> %r
}

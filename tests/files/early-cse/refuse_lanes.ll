; OPTIONS: --passes early-cse,dse
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>)
declare <4 x i32> @llvm.vp.load.v4i32.p0(ptr, <4 x i1>, i32)
declare void @llvm.vp.store.v4i32.p0(<4 x i32>, ptr, <4 x i1>, i32)

define <4 x i32> @more_lanes(ptr %p, <4 x i32> %x) {
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> <i1 1, i1 0, i1 0, i1 0>)
  %r = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %p, <4 x i1> <i1 1, i1 1, i1 0, i1 0>, <4 x i32> poison)
  ret <4 x i32> %r
}

define <4 x i32> @passthrough_is_not_memory(ptr %p, <4 x i1> %m) {
  %x = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %p, <4 x i1> %m, <4 x i32> zeroinitializer)
  store <4 x i32> %x, ptr %p
  ret <4 x i32> %x
}

define void @fewer_lanes(ptr %p, <4 x i32> %x, <4 x i32> %y) {
  store <4 x i32> %x, ptr %p
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> <i1 1, i1 1, i1 0, i1 0>)
  ret void
}

define <4 x i32> @other_lengths(ptr %p, <4 x i32> %x, <4 x i32> %y, i32 %n, i32 %k) {
  call void @llvm.vp.store.v4i32.p0(<4 x i32> %x, ptr %p, <4 x i1> splat (i1 true), i32 %n)
  call void @llvm.vp.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> splat (i1 true), i32 %k)
  %r = call <4 x i32> @llvm.vp.load.v4i32.p0(ptr %p, <4 x i1> splat (i1 true), i32 %n)
  ret <4 x i32> %r
}

define <4 x i32> @length_under_a_full_mask(ptr %p, <4 x i32> %x, <4 x i32> %y, i32 %n) {
  store <4 x i32> %x, ptr %p
  call void @llvm.vp.store.v4i32.p0(<4 x i32> %y, ptr %p, <4 x i1> splat (i1 true), i32 %n)
  %r = load <4 x i32>, ptr %p
  ret <4 x i32> %r
}

%record = type { i32, float, [24 x i8] }

define float @across_copies(ptr %in, ptr %out) {
  %a = alloca %record, align 8
  %b = alloca %record, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %a, ptr align 8 %in, i64 32, i1 false)
  store i32 7, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %b, ptr align 8 %a, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr align 8 %a, i64 32, i1 false)
  %field = getelementptr %record, ptr %b, i64 0, i32 1
  %r = load float, ptr %field
  ret float %r
}

define i64 @filled_and_coerced(i32 %x) {
  %pair = alloca { i32, i32 }
  call void @llvm.memset.p0.i64(ptr %pair, i8 1, i64 8, i1 false)
  store i32 %x, ptr %pair
  %r = load i64, ptr %pair
  ret i64 %r
}

define <4 x i32> @lanes(<4 x i32> %whole, <2 x i32> %half, <4 x i1> %mask) {
  %v = alloca <4 x i32>
  store <4 x i32> %whole, ptr %v
  %high = getelementptr i32, ptr %v, i64 2
  store <2 x i32> %half, ptr %high
  call void @llvm.masked.store.v4i32.p0(<4 x i32> zeroinitializer, ptr %v, <4 x i1> %mask)
  %r = load <4 x i32>, ptr %v
  ret <4 x i32> %r
}

define i32 @beside_a_volatile_field(i32 %x) {
  %pair = alloca [2 x i32]
  %second = getelementptr i32, ptr %pair, i64 1
  store volatile i32 1, ptr %pair
  store i32 %x, ptr %second
  %r = load i32, ptr %second
  ret i32 %r
}

; A masked access takes an offset like any other.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %a, i64 %i, <4 x float> %v) {
  %j = add i64 %i, 4
  %p = getelementptr float, ptr %a, i64 %j
  call void @llvm.masked.store.v4f32.p0(<4 x float> %v, ptr %p, i32 4, <4 x i1> <i1 true, i1 true, i1 false, i1 false>)
  ret void
}

declare void @llvm.masked.store.v4f32.p0(<4 x float>, ptr, i32, <4 x i1>)

; %a + 4 * %i may lie outside the object, in another kind of memory.
; REASON: base-must-stay-inside
target datalayout = "e-p:64:64-p3:32:32-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"

define void @f(ptr %a, i64 %i) {
  %i0 = add i64 %i, 1
  %p0 = getelementptr i32, ptr %a, i64 %i0
  store i32 0, ptr %p0
  %i1 = add i64 %i, 2
  %p1 = getelementptr i32, ptr %a, i64 %i1
  store i32 0, ptr %p1
  ret void
}

define void @alone(ptr %a, i64 %i) {
  %j = add i64 %i, 1
  %k = mul i64 %j, 3
  %l = mul i64 %k, 5
  %p = getelementptr i32, ptr %a, i64 %l
  store i32 0, ptr %p
  ret void
}

define float @first(float* %p, float* %q, i64 %n, i1 %c) {
entry:
  %array = alloca { float*, [1 x i64] }
  %a0 = insertvalue { float*, [1 x i64] } undef, float* %p, 0
  %a = insertvalue { float*, [1 x i64] } %a0, i64 %n, 1, 0
  store { float*, [1 x i64] } %a, { float*, [1 x i64] }* %array
  br i1 %c, label %swap, label %join
swap:
  %b = insertvalue { float*, [1 x i64] } %a, float* %q, 0
  store { float*, [1 x i64] } %b, { float*, [1 x i64] }* %array
  br label %join
join:
  %whole = load { float*, [1 x i64] }, { float*, [1 x i64] }* %array
  %data = extractvalue { float*, [1 x i64] } %whole, 0
  %shape = extractvalue { float*, [1 x i64] } %whole, 1
  %length = extractvalue [1 x i64] %shape, 0
  %at = getelementptr float, float* %data, i64 %length
  %r = load float, float* %at
  ret float %r
}

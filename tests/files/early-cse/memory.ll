@table = constant [2 x i32] [i32 10, i32 20]
declare void @unknown()
declare i32 @reader(ptr) memory(argmem: read) nounwind willreturn
declare void @llvm.experimental.guard(i1, ...)

define i32 @past_other_objects_and_fields(ptr noalias %p, ptr %q, i32 %x, i1 %c) {
entry:
  store i32 %x, ptr %p
  br i1 %c, label %side, label %join
side:
  %next = getelementptr i32, ptr %p, i64 1
  store i32 1, ptr %next
  store i32 2, ptr %q
  br label %join
join:
  %r = load i32, ptr %p
  ret i32 %r
}

define float @same_bytes(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = load float, ptr %p
  ret float %r
}

define void @idle_then_overwritten(ptr %p, ptr %q) {
  %x = load i32, ptr %p
  store i32 %x, ptr %p
  store i32 1, ptr %q
  store i32 2, ptr %q
  ret void
}

; One invariant load speaks for the plain ones after it.
define i32 @invariant(ptr %p) {
  %x = load i32, ptr %p
  %y = load i32, ptr %p, !invariant.load !0
  call void @unknown()
  %z = load i32, ptr %p
  %xy = add i32 %x, %y
  %r = mul i32 %xy, %z
  ret i32 %r
}

define i32 @constant() {
  %r = load i32, ptr getelementptr (i32, ptr @table, i64 1)
  ret i32 %r
}

define i32 @read_only_call(ptr noalias %p, ptr %q) {
  %x = call i32 @reader(ptr %p)
  store i32 0, ptr %q
  %y = call i32 @reader(ptr %p)
  %r = mul i32 %x, %y
  ret i32 %r
}

define i32 @past_a_release_and_a_guard(ptr %p, i1 %c) {
  store i32 1, ptr %p
  fence release
  call void (i1, ...) @llvm.experimental.guard(i1 %c) [ "deopt"() ]
  %r = load i32, ptr %p
  ret i32 %r
}

!0 = !{}

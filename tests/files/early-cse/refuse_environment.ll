declare i32 @fesetround(i32)
declare i32 @llvm.x86.sse2.cvtsd2si(<2 x double>) memory(none) nounwind willreturn
declare i8 @llvm.coro.suspend(token, i1)

define i32 @rounded_two_ways(<2 x double> %v) strictfp {
  %a = call i32 @llvm.x86.sse2.cvtsd2si(<2 x double> %v) strictfp
  %failed = call i32 @fesetround(i32 2048) strictfp
  %b = call i32 @llvm.x86.sse2.cvtsd2si(<2 x double> %v) strictfp
  %r = sub i32 %a, %b
  ret i32 %r
}

; The caller runs while this is suspended, and may write through its own pointer.
define i32 @coroutine_of_llvm_14(ptr noalias %p) "coroutine.presplit"="0" {
  store i32 1, ptr %p
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  %r = load i32, ptr %p
  ret i32 %r
}

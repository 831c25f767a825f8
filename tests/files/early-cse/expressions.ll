declare i32 @pure(i32) memory(none) nounwind willreturn
declare i32 @llvm.smax.i32(i32, i32)
declare void @use(...)

; Only the flags that both had survive.
define void @commuted(i32 %a, i32 %b) {
  %x = add nsw nuw i32 %a, %b
  %y = add nuw i32 %b, %a
  %less = icmp slt i32 %a, %b
  %more = icmp sgt i32 %b, %a
  %m = call i32 @llvm.smax.i32(i32 %a, i32 %b)
  %n = call i32 @llvm.smax.i32(i32 %b, i32 %a)
  call void (...) @use(i32 %x, i32 %y, i1 %less, i1 %more, i32 %m, i32 %n)
  ret void
}

; Each step finds its twin only once the step before has been merged.
define i32 @chain(i32 %a, i1 %c) {
entry:
  %x1 = add i32 %a, 1
  %x2 = mul i32 %x1, 3
  %x3 = xor i32 %x2, 5
  br i1 %c, label %again, label %done
again:
  %y1 = add i32 %a, 1
  %y2 = mul i32 %y1, 3
  %y3 = xor i32 %y2, 5
  ret i32 %y3
done:
  ret i32 %x3
}

define void @poisoning_promises(ptr %p, i32 %a) {
  %x = load i32, ptr %p, !range !0
  %y = load i32, ptr %p
  %u = call range(i32 0, 8) i32 @pure(i32 %a)
  %v = call i32 @pure(i32 %a)
  call void (...) @use(i32 %x, i32 %y, i32 %u, i32 %v)
  ret void
}

!0 = !{i32 0, i32 4}

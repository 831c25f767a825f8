; The store absorbs the address once it is in its block.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "armv7a-none-eabi"

define void @f(ptr %a, i32 %i, i1 %c) {
entry:
  %p = getelementptr inbounds i32, ptr %a, i32 %i
  br i1 %c, label %write, label %done
write:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}

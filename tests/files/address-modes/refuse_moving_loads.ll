; No load passes a write or a fence, and no volatile or atomic one moves.
; REASON: write-before-user
target triple = "x86_64-unknown-linux-gnu"

define i32 @written(ptr %a, ptr %b, i32 %x) {
  %v = load i32, ptr %a
  store i32 0, ptr %b
  %s = add i32 %x, %v
  ret i32 %s
}

define i32 @fenced(ptr %a, ptr %b, i32 %x) {
  %v = load i32, ptr %a
  fence seq_cst
  %s = add i32 %x, %v
  ret i32 %s
}

define i32 @device(ptr %a, ptr %b, i32 %x) {
  %v = load volatile i32, ptr %a
  %y = mul i32 %x, %x
  %s = add i32 %x, %v
  ret i32 %s
}

define i32 @ordered(ptr %a, ptr %b, i32 %x) {
  %v = load atomic i32, ptr %a acquire, align 4
  %y = mul i32 %x, %x
  %s = add i32 %x, %v
  ret i32 %s
}

; The returns meet in a phi, the slot moves to the caller's entry, and the unused original goes.
define internal i32 @clamp(i32 %x) {
entry:
  %slot = alloca i32
  store i32 %x, ptr %slot
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %low, label %high
low:
  ret i32 0
high:
  %again = load i32, ptr %slot
  ret i32 %again
}

define i32 @caller(i32 %a) {
entry:
  br label %body
body:
  %clamped = call i32 @clamp(i32 %a)
  ret i32 %clamped
}

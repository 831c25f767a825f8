target triple = "thumbv7em-none-eabi"

declare zeroext i8 @may_throw()
declare i32 @personality(...)

; Only one instruction lies between the source and the sink.
define i32 @too_small(i8 zeroext %a) {
  %half = lshr i8 %a, 1
  %r = zext i8 %half to i32
  ret i32 %r
}

; The sum does wrap, so its extension would stay.
define i1 @wraps(i8 zeroext %a, i8 zeroext %b) {
  %sum = add i8 %a, %b
  %test = icmp ult i8 %sum, 100
  ret i1 %test
}

define void @needs_no_extension(ptr %p, i8 %a) {
  %x = load i8, ptr %p
  %sum = add i8 %x, %a
  %product = mul i8 %sum, 3
  store i8 %product, ptr %p
  ret void
}

define <4 x i1> @vector(<4 x i8> %a) {
  %digit = add <4 x i8> %a, splat (i8 -48)
  %test = icmp ult <4 x i8> %digit, splat (i8 10)
  ret <4 x i1> %test
}

define i1 @only_pointers(ptr %p, ptr %q, i1 %c) {
  %chosen = select i1 %c, ptr %p, ptr %q
  %test = icmp ult ptr %chosen, %q
  ret i1 %test
}

; Nothing can stand after an invoke in its block.
define i1 @invoked() personality ptr @personality {
entry:
  %a = invoke zeroext i8 @may_throw() to label %next unwind label %pad
next:
  %digit = add i8 %a, -48
  %test = icmp ult i8 %digit, 10
  ret i1 %test
pad:
  %caught = landingpad { ptr, i32 } cleanup
  ret i1 false
}

define i32 @variable_stride(i8 zeroext %a, i8 zeroext %gap) {
entry:
  br label %loop
loop:
  %j = phi i8 [ %a, %entry ], [ %next, %loop ]
  %next = sub nuw i8 %j, %gap
  %end = icmp ult i8 %next, %gap
  br i1 %end, label %done, label %loop
done:
  %r = zext i8 %next to i32
  ret i32 %r
}

target triple = "thumbv7em-none-eabi"

@table = constant [4 x i8] c"\01\02\03\04"
@flag = global i8 0

define zeroext i8 @halve(i8 zeroext %x) noinline {
  %r = lshr i8 %x, 1
  ret i8 %r
}

; A negative register is still above 9, unsigned, so the difference may wrap.
define i32 @safe_wrap(i8 zeroext %a, i8 zeroext %b) {
  %digit = add i8 %a, -48
  %test = icmp ult i8 %digit, 10
  %r = zext i1 %test to i32
  ret i32 %r
}

define i32 @safe_wrap_to_a_large_constant(i8 zeroext %a, i8 zeroext %b) {
  %less = sub i8 %a, 5
  %test = icmp ugt i8 %less, -3
  %r = zext i1 %test to i32
  ret i32 %r
}

define i32 @constant_on_the_left(i8 zeroext %a, i8 zeroext %b) {
  %left = sub i8 100, %a
  %test = icmp ult i8 %left, 20
  %r = zext i1 %test to i32
  ret i32 %r
}

define i32 @odd_width(i8 zeroext %a, i8 zeroext %b) {
  %x = zext i8 %a to i12
  %w = mul i12 %x, 13
  %y = add i12 %w, -7
  %test = icmp ult i12 %y, 100
  %r = zext i1 %test to i32
  ret i32 %r
}

define i32 @signed_compare(i8 zeroext %a, i8 zeroext %b) {
  %x = zext i8 %a to i16
  %y = zext i8 %b to i16
  %gap = sub i16 %x, %y
  %scaled = mul i16 %gap, 127
  %moved = add i16 %scaled, 300
  %test = icmp slt i16 %moved, -20
  %r = zext i1 %test to i32
  ret i32 %r
}

define i32 @switch(i8 zeroext %a, i8 zeroext %b) {
entry:
  %x = and i8 %a, 127
  %y = add i8 %x, -3
  switch i8 %y, label %other [
    i8 -2, label %hit
    i8 100, label %hit
  ]
hit:
  ret i32 1
other:
  ret i32 0
}

; The call's result is a source; its argument and the store are sinks, and stay narrow.
define i32 @call_and_store(i8 zeroext %a, i8 zeroext %b) {
  %half = call zeroext i8 @halve(i8 zeroext %a)
  %less = add i8 %half, -9
  store i8 %less, ptr @flag
  %test = icmp ult i8 %less, 50
  %again = call zeroext i8 @halve(i8 zeroext %less)
  %wide = zext i8 %again to i32
  %r = select i1 %test, i32 %wide, i32 -1
  ret i32 %r
}

; The index of a GEP is signed, so it gets the truncation. The pointers are not touched.
define i32 @pointers(i8 zeroext %a, i8 zeroext %b) {
  %index = add i8 %a, -2
  %test = icmp ugt i8 %index, -3
  %address = getelementptr i8, ptr getelementptr (i8, ptr @table, i32 2), i8 %index
  %chosen = select i1 %test, ptr %address, ptr @table
  %byte = load i8, ptr %chosen
  %r = zext i8 %byte to i32
  ret i32 %r
}

; The undef of one tree becomes zero, and that of the other function stays an i8.
define i32 @undefined(i8 zeroext %a, i8 zeroext %b) {
entry:
  %skip = icmp eq i8 %b, 0
  br i1 %skip, label %join, label %work
work:
  %less = add i8 %a, -48
  br label %join
join:
  %x = phi i8 [ undef, %entry ], [ %less, %work ]
  %test = icmp ult i8 %x, 10
  %safe = select i1 %skip, i1 false, i1 %test
  %r = zext i1 %safe to i32
  ret i32 %r
}

define i8 @other_undefined() {
  ret i8 undef
}

; The low bit is 0 or -1 as an i8, but the register is 0 or 255.
define i32 @flags_of_a_truncation(i8 zeroext %a, i8 zeroext %b) {
  %less = add i8 %a, -48
  %test = icmp ult i8 %less, 10
  %all = select i1 %test, i8 -1, i8 0
  %mixed = and i8 %all, %less
  %bit = trunc nsw i8 %all to i1
  %wide = zext i8 %mixed to i32
  %r = select i1 %bit, i32 %wide, i32 77
  ret i32 %r
}

define i32 @used_only_under_the_test(i8 zeroext %a, i8 zeroext %b) {
entry:
  %digit = add i8 %a, -48
  %wide = zext i8 %digit to i32
  %test = icmp ugt i8 %digit, 9
  br i1 %test, label %no, label %yes
yes:
  ret i32 %wide
no:
  ret i32 -1
}

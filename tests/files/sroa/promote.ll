; A load before the first store in the text still sees the store of the iteration before.
define i32 @previous(i32 %n) {
entry:
  %i = alloca i32
  %last = alloca i32
  store i32 0, ptr %i
  br label %loop
loop:
  %before = load i32, ptr %last
  %k = load i32, ptr %i
  store i32 %k, ptr %last
  %next = add i32 %k, 1
  store i32 %next, ptr %i
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %before
}

define i32 @address_in_a_slot(i32 %x) {
  %value = alloca i32
  %holder = alloca ptr
  store ptr %value, ptr %holder
  %p = load ptr, ptr %holder
  store i32 %x, ptr %p
  %r = load i32, ptr %value
  ret i32 %r
}

define i32 @never_read_and_never_written(i64 %i) {
  %written = alloca [8 x i32]
  %read = alloca [8 x i32]
  %p = getelementptr i32, ptr %written, i64 %i
  %q = getelementptr i32, ptr %read, i64 %i
  store i32 1, ptr %p
  %r = load i32, ptr %q
  ret i32 %r
}

define i32 @one_of_two(i1 %c, i32 %x, i32 %y) {
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %p = select i1 %c, ptr %a, ptr %b
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @unreachable_cycle() {
  %a = alloca i32
  ret i32 0
nowhere:
  store i32 %v, ptr %a
  %v = load i32, ptr %a
  ret i32 %v
}

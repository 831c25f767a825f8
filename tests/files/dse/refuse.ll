declare void @use(ptr)
declare void @may_throw() memory(none)
declare ptr @malloc(i64)

define void @narrower(ptr %p, i16 %x) {
  store i32 1, ptr %p
  store i16 %x, ptr %p
  ret void
}

define i32 @may_be_read(ptr %p, ptr %q) {
  store i32 1, ptr %p
  %r = load i32, ptr %q
  store i32 2, ptr %p
  ret i32 %r
}

define void @on_one_path(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %again, label %done
again:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

define void @handler_may_look(ptr %p) {
  store i32 1, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  ret void
}

define void @released(ptr noalias %p, ptr noalias %flag) {
  store i32 1, ptr %p
  store atomic i32 1, ptr %flag release, align 4
  store i32 2, ptr %p
  ret void
}

define void @volatile() {
  %a = alloca i32
  store volatile i32 1, ptr %a
  ret void
}

; The store after the loop overwrites only the last element.
define void @another_element_each_time(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %q = getelementptr i32, ptr %p, i64 %i
  store i32 1, ptr %q
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 2, ptr %q
  ret void
}

define ptr @returned() {
  %p = call ptr @malloc(i64 4)
  store i32 1, ptr %p
  ret ptr %p
}

define void @escaped_earlier() {
  %a = alloca i32
  call void @use(ptr %a)
  store i32 1, ptr %a
  call void @use(ptr null)
  ret void
}

declare void @may_longjmp() nounwind

define void @caller_may_look_after_longjmp(ptr noalias %p) {
  store i32 1, ptr %p
  call void @may_longjmp()
  store i32 2, ptr %p
  ret void
}

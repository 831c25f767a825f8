declare void @free(ptr)
declare void @may_exit() memory(none) nounwind

define i32 @freed_since_it_was_read(i1 %c, ptr %p) {
  %a = alloca i32
  %x = load i32, ptr %p
  store i32 %x, ptr %a
  call void @free(ptr %p)
  %q = select i1 %c, ptr %a, ptr %p
  %r = load i32, ptr %q
  ret i32 %r
}

define i32 @less_was_read(i1 %c, ptr %p) {
  %a = alloca i32
  %x = load i8, ptr %p
  store i8 %x, ptr %a
  %q = select i1 %c, ptr %a, ptr %p
  %r = load i32, ptr %q
  ret i32 %r
}

define i32 @edge_may_not_be_taken(i1 %c, i1 %d, ptr %p) {
entry:
  %a = alloca i32
  store i32 1, ptr %a
  br i1 %c, label %other, label %join
other:
  br i1 %d, label %join, label %out
join:
  %q = phi ptr [ %a, %entry ], [ %p, %other ]
  %r = load i32, ptr %q
  ret i32 %r
out:
  ret i32 0
}

define i32 @load_may_not_be_reached(i1 %c, ptr %p) {
entry:
  %a = alloca i32
  store i32 1, ptr %a
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %q = phi ptr [ %a, %entry ], [ %p, %other ]
  call void @may_exit()
  %r = load i32, ptr %q
  ret i32 %r
}

define i32 @written_after_the_edge(i1 %c, ptr %p) {
entry:
  %a = alloca i32
  br i1 %c, label %other, label %join
other:
  br label %join
join:
  %q = phi ptr [ %a, %entry ], [ %p, %other ]
  store i32 1, ptr %a
  %r = load i32, ptr %q
  ret i32 %r
}

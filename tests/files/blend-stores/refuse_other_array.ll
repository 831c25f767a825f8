; OPTIONS: --cpu znver3
; Marks in another array, for which vectors were measured to be faster.
target triple = "x86_64-unknown-linux-gnu"

define void @sums(ptr %seen, ptr %out, i64 %n) {
entry:
  br label %outer

outer:
  %v = phi i64 [ 1, %entry ], [ %v.next, %latch ]
  br label %inner

inner:
  %c = phi i64 [ %n, %outer ], [ %c.next, %join ]
  %rest = sub i64 %c, %v
  %p = getelementptr i8, ptr %seen, i64 %rest
  %byte = load i8, ptr %p
  %is.set = icmp ne i8 %byte, 0
  br i1 %is.set, label %mark, label %join

mark:
  %q = getelementptr i8, ptr %out, i64 %c
  store i8 1, ptr %q
  br label %join

join:
  %c.next = add i64 %c, -1
  %more = icmp sgt i64 %c, %v
  br i1 %more, label %inner, label %latch

latch:
  %v.next = add i64 %v, 1
  %done = icmp eq i64 %v, %n
  br i1 %done, label %exit, label %outer

exit:
  ret void
}

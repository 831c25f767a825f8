; Row i is apart from row 0, unless it is that row.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noundef %x, i64 noundef %m, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br label %inner

inner:
  %j = phi i64 [ 0, %loop ], [ %step, %tail ]
  %start = mul i64 %i, %m
  %row = getelementptr i32, ptr %x, i64 %start
  %q = getelementptr i32, ptr %row, i64 %j
  %p = getelementptr i32, ptr %x, i64 %j
  %v = load i32, ptr %p
  store i32 %v, ptr %q
  br label %tail

tail:
  %step = add nsw i64 %j, 1
  %again = icmp slt i64 %step, %n
  br i1 %again, label %inner, label %latch

latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

; A diagonal is no boundary, and a load after the store would see it in the same iteration.
target triple = "x86_64-unknown-linux-gnu"

define void @diagonal(ptr %x, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br label %inner

inner:
  %j = phi i64 [ 0, %loop ], [ %step, %tail ]
  %p = getelementptr i32, ptr %x, i64 %j
  %above = icmp sgt i64 %j, %i
  br i1 %above, label %then, label %tail

then:
  store i32 0, ptr %p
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

define void @late_load(ptr %x, ptr noalias %y, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br label %inner

inner:
  %j = phi i64 [ 0, %loop ], [ %step, %tail ]
  %p = getelementptr i32, ptr %x, i64 %j
  %q = getelementptr i32, ptr %x, i64 %i
  store i32 0, ptr %p
  %w = load i32, ptr %q
  %r = getelementptr i32, ptr %y, i64 %j
  store i32 %w, ptr %r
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

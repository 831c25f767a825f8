; The guard of the inner loop tests the outer loop's counter: the index is negative when that is 0.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %x, i64 noundef %m, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br label %inner

inner:
  %j = phi i64 [ 0, %loop ], [ %step, %inner ]
  %shift = add nsw i64 %i, -1
  %k = add nsw i64 %shift, %j
  %negative = icmp slt i64 %k, 0
  %wrap = select i1 %negative, i64 %n, i64 0
  %index = add i64 %k, %wrap
  %p = getelementptr i32, ptr %x, i64 %index
  store i32 0, ptr %p
  %step = add nsw i64 %j, 1
  %again = icmp slt i64 %step, %m
  br i1 %again, label %inner, label %latch

latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

; The end of a slice.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %x, i64 %m, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %inside = icmp slt i64 %i, %m
  br i1 %inside, label %latch, label %clamp

clamp:
  br label %latch

latch:
  %k = phi i64 [ %i, %loop ], [ %m, %clamp ]
  store i64 %k, ptr %x
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

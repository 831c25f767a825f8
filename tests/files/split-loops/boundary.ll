; The first and last iterations run in copies of the original.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %x, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %p
  %inner = icmp sgt i64 %i, 0
  br i1 %inner, label %then, label %latch

then:
  %after = add nsw i64 %i, 1
  %k = srem i64 %after, %n
  %q = getelementptr i32, ptr %x, i64 %k
  store i32 %v, ptr %q
  br label %latch

latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

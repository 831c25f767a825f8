; A conditional store stays conditional. The load is safe after the store before the loop.
target triple = "x86_64-unknown-linux-gnu"

define void @count(ptr noalias %sum, ptr %x, i64 noundef %n) {
entry:
  store i32 0, ptr %sum
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %p
  %odd = trunc i32 %v to i1
  br i1 %odd, label %then, label %latch

then:
  %old = load i32, ptr %sum
  %new = add i32 %old, %v
  store i32 %new, ptr %sum
  br label %latch

latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

define void @last(ptr noalias %sum, ptr %x, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %p
  %odd = trunc i32 %v to i1
  br i1 %odd, label %then, label %latch

then:
  store i32 %v, ptr %sum
  br label %latch

latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

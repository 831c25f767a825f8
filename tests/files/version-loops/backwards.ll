; A span that is walked downwards ends with the whole of its first element.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noundef %sum, ptr noundef %x, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = sub nsw i64 0, %i
  %p = getelementptr i32, ptr %x, i64 %k
  %v = load i32, ptr %p
  %old = load i32, ptr %sum
  %new = add i32 %old, %v
  store i32 %new, ptr %sum
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

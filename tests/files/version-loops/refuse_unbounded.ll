; No test beforehand can bound these.
target triple = "x86_64-unknown-linux-gnu"

define void @indirect(ptr noundef %sum, ptr noundef %x, ptr %table, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr i32, ptr %x, i64 %i
  %k = load i32, ptr %p
  %q = getelementptr i32, ptr %table, i32 %k
  %v = load i32, ptr %q
  %old = load i32, ptr %sum
  %new = add i32 %old, %v
  store i32 %new, ptr %sum
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

define void @wraps_on_purpose(ptr %x, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = add i64 %i, -1
  %negative = icmp slt i64 %k, 0
  %wrap = select i1 %negative, i64 %n, i64 0
  %index = add i64 %k, %wrap
  %p = getelementptr i32, ptr %x, i64 %index
  store i32 0, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

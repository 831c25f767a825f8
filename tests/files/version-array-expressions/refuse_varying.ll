; The last position of a value above 1 looks like a broadcast index, but its test is not fixed.
target triple = "x86_64-unknown-linux-gnu"

define i64 @f(ptr %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %kept = phi i64 [ 0, %entry ], [ %index, %loop ]
  %p = getelementptr i64, ptr %x, i64 %i
  %v = load i64, ptr %p
  %large = icmp sgt i64 %v, 1
  %index = select i1 %large, i64 %i, i64 %kept
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %index
}

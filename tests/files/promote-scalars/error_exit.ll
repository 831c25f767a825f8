; The exit before the store writes back only if an earlier iteration stored.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %sum, ptr %x, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %p
  %old = load i32, ptr %sum
  %bad = icmp eq i32 %v, 0
  br i1 %bad, label %done, label %latch

latch:
  %new = sdiv i32 %old, %v
  store i32 %new, ptr %sum
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

; OPTIONS: --cpu znver3
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %x, i32 %y, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %p
  %old = load i32, ptr %p
  %less = icmp slt i32 %y, %v
  %new = select i1 %less, i32 %y, i32 %old
  store i32 %new, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

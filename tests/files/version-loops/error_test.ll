; A test for an error that no iteration changes joins the guard.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %x, i32 noundef %d, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %p
  %bad = icmp eq i32 %d, 0
  br i1 %bad, label %done, label %latch, !prof !0

latch:
  %q = udiv i32 %v, %d
  store i32 %q, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 99}

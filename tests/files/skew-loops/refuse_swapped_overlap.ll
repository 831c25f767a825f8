; The two rows that are swapped may be one and the same.
; OPTIONS: --cpu haswell
target triple = "x86_64-unknown-linux-gnu"

define void @paths(ptr %a, ptr %b, i64 noundef %n, i64 noundef %m) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %own = phi ptr [ %a, %entry ], [ %other, %latch ]
  %other = phi ptr [ %b, %entry ], [ %own, %latch ]
  br label %inner

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr i32, ptr %own, i64 %j
  %p.up = getelementptr i32, ptr %other, i64 %j
  %p.left = getelementptr i32, ptr %p, i64 -1
  %up = load i32, ptr %p.up
  %left = load i32, ptr %p.left
  %up.wide = sext i32 %up to i64
  %left.wide = sext i32 %left to i64
  %down = add nsw i64 %up.wide, 1
  %right = add nsw i64 %left.wide, 2
  %least = call i64 @llvm.smin.i64(i64 %down, i64 %right)
  %new = trunc i64 %least to i32
  store i32 %new, ptr %p
  %j.next = add nuw nsw i64 %j, 1
  %j.done = icmp eq i64 %j.next, %m
  br i1 %j.done, label %latch, label %inner

latch:
  %i.next = add nuw nsw i64 %i, 1
  %i.done = icmp eq i64 %i.next, %n
  br i1 %i.done, label %exit, label %outer

exit:
  ret void
}

declare i64 @llvm.smin.i64(i64, i64)

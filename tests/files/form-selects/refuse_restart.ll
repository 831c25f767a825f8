; A counter that starts over is a well predicted branch.
define i64 @column(i64 %n, i64 %m) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %join ]
  %j = phi i64 [ 0, %entry ], [ %j.next, %join ]
  %right = add i64 %j, 1
  %fits = icmp slt i64 %right, %m
  br i1 %fits, label %join, label %restart

restart:
  br label %join

join:
  %j.next = phi i64 [ %right, %loop ], [ 0, %restart ]
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret i64 %j.next
}

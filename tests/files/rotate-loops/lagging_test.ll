; OPTIONS: --passes rotate-loops,simplify-cfg
; The header only branches on the last iteration's test, as in `np.all`.
define i1 @f(ptr %x, i64 %n) {
entry:
  %empty = icmp eq i64 %n, 0
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %index, %body ]
  %ended = phi i1 [ %empty, %entry ], [ %last, %body ]
  br i1 %ended, label %done, label %body
body:
  %p = getelementptr i8, ptr %x, i64 %i
  %next = add nsw i64 %i, 1
  %last = icmp sge i64 %next, %n
  %index = select i1 %last, i64 0, i64 %next
  %v = load i8, ptr %p
  %false = icmp eq i8 %v, 0
  br i1 %false, label %done, label %loop
done:
  ret i1 %ended
}

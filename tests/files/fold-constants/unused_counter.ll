; The second counter is used only by itself.
define void @loop(i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %idle = phi i32 [ 0, %entry ], [ %idle.next, %body ]
  %next = add i32 %i, 1
  %idle.next = add i32 %idle, 3
  %more = icmp ult i32 %next, %n
  br i1 %more, label %body, label %done
done:
  ret void
}

; A C function may loop for ever, and so then may the C++ function that it becomes part of.
define internal void @halt() {
entry:
  br label %loop
loop:
  br label %loop
}

define void @f() mustprogress nounwind {
  call void @halt()
  ret void
}

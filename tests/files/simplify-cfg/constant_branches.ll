define i32 @known(i32 %x) {
entry:
  switch i32 2, label %other [ i32 1, label %other
                               i32 2, label %two ]
two:
  br i1 false, label %other, label %done
other:
  br label %done
done:
  %result = phi i32 [ %x, %two ], [ 0, %other ]
  ret i32 %result
}

declare i1 @vote() convergent
declare i1 @more() nosync

define void @convergent_test() convergent {
entry:
  br label %header
header:
  %again = call i1 @vote()
  br i1 %again, label %body, label %done
body:
  br label %header
done:
  ret void
}

define void @tested_at_its_end_already() {
entry:
  br label %header
header:
  %first = call i1 @more()
  br i1 %first, label %latch, label %done
latch:
  %second = call i1 @more()
  br i1 %second, label %header, label %done
done:
  ret void
}

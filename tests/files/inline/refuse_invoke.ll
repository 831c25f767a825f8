declare void @may_throw()
declare i32 @personality(...)

define void @callee() {
  call void @may_throw()
  ret void
}

define void @caller() personality ptr @personality {
  invoke void @callee() to label %done unwind label %caught
caught:
  %exception = landingpad { ptr, i32 } catch ptr null
  br label %done
done:
  ret void
}

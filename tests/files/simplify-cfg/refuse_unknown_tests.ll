declare void @use(i32)

; Both edges lead to the select's user.
define i32 @joined(i1 %test) {
entry:
  %chosen = select i1 %test, i32 1, i32 2
  call void @use(i32 %chosen)
  br i1 %test, label %extra, label %done
extra:
  call void @use(i32 0)
  br label %done
done:
  ret i32 %chosen
}

; What the latch learned about %value does not hold for the next one.
define void @next_iteration(ptr %p) {
entry:
  br label %header
header:
  %value = load volatile i32, ptr %p
  %is_set = icmp ne i32 %value, 0
  br i1 %is_set, label %latch, label %done
latch:
  call void @use(i32 %value)
  br label %header
done:
  ret void
}

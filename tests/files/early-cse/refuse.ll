target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global i32 undef
declare void @llvm.nvvm.barrier0()
declare void @unknown()
declare i32 @ballot(i1) convergent memory(none) nounwind willreturn
declare i32 @reader() memory(read) nounwind willreturn

define i32 @may_overlap(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @partly_overwritten(ptr %p) {
  store i32 1, ptr %p
  %q = getelementptr i8, ptr %p, i64 3
  store i16 2, ptr %q
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @written_later_in_the_loop(ptr %p, i1 %c) {
entry:
  store i32 0, ptr %p
  br label %loop
loop:
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  store i32 %y, ptr %p
  br i1 %c, label %loop, label %done
done:
  ret i32 %x
}

define i32 @barrier() {
  store i32 1, ptr addrspace(3) @tile
  call void @llvm.nvvm.barrier0()
  %r = load i32, ptr addrspace(3) @tile
  ret i32 %r
}

define i32 @acquire(ptr noalias %p, ptr noalias %flag) {
  store i32 1, ptr %p
  %seen = load atomic i32, ptr %flag acquire, align 4
  %r = load i32, ptr %p
  ret i32 %r
}

define void @release_shows_the_first_store(ptr %p) {
  store i32 1, ptr %p
  fence release
  store i32 2, ptr %p
  ret void
}

define i32 @volatile(ptr %p) {
  store volatile i32 1, ptr %p
  store volatile i32 1, ptr %p
  %r = load volatile i32, ptr %p
  ret i32 %r
}

define i32 @atomic_from_plain(ptr %p) {
  store i32 1, ptr %p
  %r = load atomic i32, ptr %p unordered, align 4
  ret i32 %r
}

define i32 @call_may_write(ptr %p) {
  store i32 1, ptr %p
  call void @unknown()
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @store_between_readers(ptr %p) {
  %x = call i32 @reader()
  store i32 %x, ptr %p
  %y = call i32 @reader()
  ret i32 %y
}

define i32 @other_threads(i1 %c, i1 %d) convergent {
entry:
  %x = call i32 @ballot(i1 %c)
  br i1 %d, label %some, label %done
some:
  %y = call i32 @ballot(i1 %c)
  ret i32 %y
done:
  ret i32 %x
}

define i32 @siblings(i32 %a, i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  %x = sub i32 %a, 1
  ret i32 %x
right:
  %y = sub i32 %a, 1
  ret i32 %y
}

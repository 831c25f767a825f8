; A sum that may never be touched is loaded early once the guard finds it within its array.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr noalias %sums, i64 noundef %bytes, i64 noundef %k, ptr %x, i64 noundef %n) {
entry:
  call void @llvm.assume(i1 true) [ "dereferenceable"(ptr %sums, i64 %bytes) ]
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i32, ptr %x, i64 %i
  %v = load i32, ptr %p
  %odd = trunc i32 %v to i1
  br i1 %odd, label %then, label %latch

then:
  %sum = getelementptr i32, ptr %sums, i64 %k
  %old = load i32, ptr %sum
  %new = add i32 %old, %v
  store i32 %new, ptr %sum
  br label %latch

latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

declare void @llvm.assume(i1)

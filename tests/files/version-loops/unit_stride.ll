; The last stride of an array's descriptor is probably one element.
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %owner, ptr %parent, i64 %items, i64 %size, ptr %x, i64 %length, i64 noundef %stride, i64 noundef %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %offset = mul i64 %i, %stride
  %p = getelementptr i8, ptr %x, i64 %offset
  store double 0.0, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done

done:
  ret void
}

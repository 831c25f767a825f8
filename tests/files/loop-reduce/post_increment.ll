; Each access advances its own pointer, and the counter runs down to zero.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "thumbv7em-none-eabi"

define void @f(ptr %a, ptr %b, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr inbounds i32, ptr %a, i32 %i
  %v = load i32, ptr %from
  %to = getelementptr inbounds i32, ptr %b, i32 %i
  store i32 %v, ptr %to
  %next = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The inner loop starts from a value that the outer one steps.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a, i32 %n) {
entry:
  br label %rows
rows:
  %i = phi i32 [ 0, %entry ], [ %i.next, %row.done ]
  br label %columns
columns:
  %j = phi i32 [ 0, %rows ], [ %j.next, %columns ]
  %row = mul i32 %i, %n
  %k = add i32 %row, %j
  %p = getelementptr i16, ptr %a, i32 %k
  store i16 0, ptr %p
  %j.next = add i32 %j, 1
  %more = icmp ne i32 %j.next, %n
  br i1 %more, label %columns, label %row.done
row.done:
  %i.next = add i32 %i, 1
  %again = icmp ne i32 %i.next, %n
  br i1 %again, label %rows, label %done
done:
  ret void
}

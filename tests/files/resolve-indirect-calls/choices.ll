target triple = "nvptx64-nvidia-cuda"

@table = internal constant [3 x ptr] [ptr @first, ptr null, ptr @second]

declare i32 @first(ptr)
declare i32 @second(ptr)

define i32 @selected(ptr %p, i1 %which) {
  %callee = select i1 %which, ptr @first, ptr @second
  %result = call i32 %callee(ptr %p)
  ret i32 %result
}

define void @looked_up(ptr %p, i64 %i) {
  %entry = getelementptr inbounds ptr, ptr @table, i64 %i
  %callee = load ptr, ptr %entry
  %unused = call i32 %callee(ptr %p)
  ret void
}

define void @carried(ptr %p) {
entry:
  br label %loop

loop:
  %last = phi ptr [ @first, %entry ], [ %callee, %loop ]
  %switch = load i1, ptr %p
  %callee = select i1 %switch, ptr @second, ptr %last
  %result = call i32 %callee(ptr %p)
  br label %loop
}

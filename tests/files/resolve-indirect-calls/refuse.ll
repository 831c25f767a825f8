target triple = "nvptx64-nvidia-cuda"

@writable = global [1 x ptr] [ptr @first]
@replaceable = weak constant [1 x ptr] [ptr @first]

declare i32 @first(ptr)
declare void @other_signature(i32)

define void @f(ptr %p, ptr %given, i1 %which) {
  %a = load ptr, ptr @writable
  call i32 %a(ptr %p)
  %b = load ptr, ptr @replaceable
  call i32 %b(ptr %p)
  %c = select i1 %which, ptr @first, ptr %given
  call i32 %c(ptr %p)
  %d = select i1 %which, ptr @first, ptr @other_signature
  call i32 %d(ptr %p)
  ret void
}

; Every kind of access is reached by its address; a pointer that is stored is a plain value.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(ptr %a, <4 x i32> %v, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr [16 x i32], ptr %a, i32 %i
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %v, ptr %p, i32 4, <4 x i1> <i1 true, i1 true, i1 false, i1 false>)
  %q = getelementptr [16 x i32], ptr %a, i32 %i, i32 4
  %old = cmpxchg ptr %q, i32 0, i32 1 monotonic monotonic
  %r = getelementptr [16 x i32], ptr %a, i32 %i, i32 8
  store ptr %r, ptr %r
  %next = add nuw nsw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, i32, <4 x i1>)

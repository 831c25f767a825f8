; Global accesses share a pointer. A flat one is never reached from a base that is not its own address.
target datalayout = "e-p:64:64-p3:32:32-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"

define void @global(ptr addrspace(1) %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = mul i64 %i, 24
  %p = getelementptr i8, ptr addrspace(1) %a, i64 %k
  %q = getelementptr i8, ptr addrspace(1) %p, i64 -8
  %v = load i32, ptr addrspace(1) %p
  store i32 %v, ptr addrspace(1) %q
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @flat(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = mul i64 %i, 24
  %p = getelementptr i8, ptr %a, i64 %k
  %q = getelementptr i8, ptr %p, i64 -8
  %v = load i32, ptr %p
  store i32 %v, ptr %q
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 0, ptr %p
  ret void
}

target datalayout = "e-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"

; %p is readable, but as a private address only where %is_private holds.
define i32 @readable_in_another_space(i1 %is_private, ptr %p) {
  %a = alloca i32, addrspace(5)
  store i32 1, ptr addrspace(5) %a
  store i32 2, ptr %p
  %private = addrspacecast ptr %p to ptr addrspace(5)
  %q = select i1 %is_private, ptr addrspace(5) %private, ptr addrspace(5) %a
  %r = load i32, ptr addrspace(5) %q
  ret i32 %r
}

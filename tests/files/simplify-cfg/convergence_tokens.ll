; The loop goes, but its token may not follow a convergent call in one block.
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
declare void @vote() convergent

define void @f() convergent {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  br label %loop
loop:
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  call void @vote() [ "convergencectrl"(token %inner) ]
  br i1 false, label %loop, label %exit
exit:
  ret void
}

; The loop is entered by an invoke that gives its base, and its handler uses an address.
target datalayout = "e-p:32:32-i64:64-n32"
target triple = "mipsel-unknown-linux-gnu"

define void @f(i32 %n) personality ptr @personality {
entry:
  %a = invoke ptr @use(ptr null) to label %loop unwind label %pad
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr [3 x i32], ptr %a, i32 %i
  %r = invoke ptr @use(ptr %p) to label %latch unwind label %pad
latch:
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
pad:
  %last = phi ptr [ null, %entry ], [ %p, %loop ]
  %e = landingpad { ptr, i32 } cleanup
  store i32 0, ptr %last
  resume { ptr, i32 } %e
done:
  ret void
}

declare ptr @use(ptr)
declare i32 @personality(...)

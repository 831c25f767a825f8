target triple = "thumbv7em-none-eabi"

; while (a--) goes down from a number that is not zero.
define i32 @count_down(i8 zeroext %a, i8 zeroext %b) {
entry:
  %none = icmp eq i8 %a, 0
  br i1 %none, label %done, label %loop
loop:
  %n = phi i8 [ %a, %entry ], [ %left, %loop ]
  %hash = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = mul i32 %hash, 3
  %left = add i8 %n, -1
  %end = icmp eq i8 %left, 0
  br i1 %end, label %done, label %loop
done:
  %r = phi i32 [ 0, %entry ], [ %next, %loop ]
  ret i32 %r
}

; The counter may wrap on its way, so the limit moves and the register does not.
define i32 @wrapping_counter(i8 zeroext %a, i8 zeroext %b) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %a, %entry ], [ %step, %loop ]
  %hash = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = mul i32 %hash, 3
  %step = add i8 %i, 1
  %end = icmp eq i8 %step, %b
  br i1 %end, label %done, label %loop
done:
  ret i32 %next
}

; A sum that is brought back below 100 in every iteration.
define i32 @modular_sum(i8 zeroext %a, i8 zeroext %b) {
entry:
  %byte = lshr i8 %a, 2
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %step, %loop ]
  %sum = phi i8 [ 0, %entry ], [ %kept, %loop ]
  %more = add i8 %sum, %byte
  %over = icmp ugt i8 %more, 99
  %less = add i8 %more, -100
  %kept = select i1 %over, i8 %less, i8 %more
  %step = add i32 %i, 1
  %end = icmp eq i32 %step, 9
  br i1 %end, label %done, label %loop
done:
  %r = zext i8 %kept to i32
  ret i32 %r
}

; if (++phase == 5) phase = 0
define i32 @phase(i8 zeroext %a, i8 zeroext %b) {
entry:
  %n = zext i8 %a to i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %step, %loop ]
  %phase = phi i8 [ 0, %entry ], [ %kept, %loop ]
  %more = add i8 %phase, 1
  %full = icmp eq i8 %more, 5
  %kept = select i1 %full, i8 0, i8 %more
  %step = add i32 %i, 1
  %end = icmp eq i32 %i, %n
  br i1 %end, label %done, label %loop
done:
  %r = zext i8 %kept to i32
  ret i32 %r
}

; if (x >= b) x -= b never borrows, and if (y < b) y++ never carries.
define i32 @conditional_steps(i8 zeroext %a, i8 zeroext %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %step, %loop ]
  %x = phi i8 [ %a, %entry ], [ %less, %loop ]
  %y = phi i8 [ %a, %entry ], [ %more, %loop ]
  %small = icmp ult i8 %x, %b
  %taken = select i1 %small, i8 0, i8 %b
  %less = sub i8 %x, %taken
  %below = icmp ult i8 %y, %b
  %one = zext i1 %below to i8
  %more = add i8 %y, %one
  %step = add i32 %i, 1
  %end = icmp eq i32 %step, 9
  br i1 %end, label %done, label %loop
done:
  %both = xor i8 %less, %more
  %r = zext i8 %both to i32
  ret i32 %r
}

define i32 @crc(i8 zeroext %a, i8 zeroext %b) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %step, %loop ]
  %c = phi i8 [ %a, %entry ], [ %next, %loop ]
  %shifted = shl i8 %c, 1
  %mixed = xor i8 %shifted, 7
  %top = icmp slt i8 %c, 0
  %next = select i1 %top, i8 %mixed, i8 %shifted
  %step = add nuw nsw i8 %i, 1
  %again = icmp ult i8 %i, 7
  br i1 %again, label %loop, label %done
done:
  %r = zext i8 %next to i32
  ret i32 %r
}

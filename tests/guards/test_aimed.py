"""Programs aimed at single steps of the soundness arguments, interpreted before and after."""

import numpy as np
import pytest

import lodestore
from harness.machine.interpreter import Interpreter, difference
from tests.support import optimized

HEAD = """
target triple = "x86_64-unknown-linux-gnu"
declare i64 @llvm.abs.i64(i64, i1)
declare i64 @llvm.smax.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)
declare void @llvm.assume(i1)
declare void @release(ptr)
"""


def check(text, passes, *cases):
    """The reasons for the rewrites made, none of which may change what `@f` does with any of the arguments."""
    after, report = optimized(HEAD + text, passes)
    modules = [lodestore.parse(each) for each in (HEAD + text, after)]
    for arguments in cases:
        assert difference(*[Interpreter(module).run(module.function("f"), arguments) for module in modules]) is None
    return {remark.reason for remark in report.remarks if remark.applied}


def numbers(count):
    return np.arange(1, count + 1, dtype=np.int64)


def test_a_fixed_remainder_by_a_negative_number_is_no_periodic_boundary():
    text = """
define void @f(ptr %a, i64 %n, i64 %k, i64 %m) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %r = srem i64 %k, %m
  %first = icmp eq i64 %i, 0
  %v = select i1 %first, i64 0, i64 %r
  %p = getelementptr i64, ptr %a, i64 %i
  store i64 %v, ptr %p
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}"""
    assert "interior" in check(text, "split-loops", [numbers(8), 8, 7, -3], [numbers(8), 8, 2, 3])


@pytest.mark.parametrize(
    ("before", "inside"),
    [("", "%r = sdiv i64 %k, 2"), ("%s = trunc nuw i64 %k to i8\n%t = zext i8 %s to i64\n%r = sdiv i64 %t, 2", "")],
)
def test_the_interior_starts_within_the_loop_where_its_boundary_is_not_reached(before, inside):
    text = f"""
define void @f(ptr %a, i64 %n, i64 %k) {{
entry:
  {before}
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %p = getelementptr i64, ptr %a, i64 %i
  store i64 0, ptr %p
  %above = icmp sgt i64 %k, 3
  %below = icmp slt i64 %k, 100
  %wide = and i1 %above, %below
  br i1 %wide, label %test, label %latch
test:
  {inside}
  %past = icmp sge i64 %i, %r
  br i1 %past, label %work, label %latch
work:
  store i64 %i, ptr %p
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}"""
    assert "interior" in check(text, "split-loops", [numbers(8), 8, 4], [numbers(8), 8, -6])


def test_a_bound_that_rests_on_a_branch_does_not_hide_another():
    text = """
define void @f(ptr %total, ptr %a, i64 %n, i64 %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %near = getelementptr i64, ptr %a, i64 5
  %v = load i64, ptr %near
  %old = load i64, ptr %total
  %new = add i64 %old, %v
  store i64 %new, ptr %total
  %above = icmp sgt i64 %k, 10
  %below = icmp slt i64 %k, 16
  %big = and i1 %above, %below
  br i1 %big, label %more.work, label %latch
more.work:
  %r = call i64 @llvm.abs.i64(i64 %k, i1 false)
  %far = getelementptr i64, ptr %a, i64 %r
  %w = load i64, ptr %far
  %z = load i64, ptr %a
  %x = add i64 %w, %z
  store i64 %x, ptr %total
  br label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}"""
    a = numbers(16)
    assert "guarded" in check(text, "version-loops,promote-scalars", [a[5:], a, 4, 0], [a[15:], a, 4, 11])


PRELOAD = """
define void @f(ptr noalias %out, ptr noalias %a, i64 %size, ptr noalias %keys, i64 %n) {{
entry:
  call void @llvm.assume(i1 true) [ "dereferenceable"(ptr %a, i64 %size) ]
  {before}
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %outer.latch ]
  %key = getelementptr i64, ptr %keys, i64 %i
  %k = load i64, ptr %key
  br label %loop
loop:
  %j = phi i64 [ 0, %outer ], [ %j.next, %latch ]
  %p = getelementptr i64, ptr %out, i64 %j
  %old = load i64, ptr %p
  %valid = icmp ult i64 %k, 8
  br i1 %valid, label %work, label %latch
work:
  {index}
  %q = getelementptr i64, ptr %a, i64 %r
  %v = load i64, ptr %q
  %new = add i64 %v, %old
  store i64 %new, ptr %q
  br label %latch
latch:
  %j.next = add nsw i64 %j, 1
  %more = icmp slt i64 %j.next, %n
  br i1 %more, label %loop, label %outer.latch
outer.latch:
  %i.next = add nsw i64 %i, 1
  %again = icmp slt i64 %i.next, %n
  br i1 %again, label %outer, label %done
done:
  ret void
}}"""


@pytest.mark.parametrize(
    ("index", "is_safe"),
    [
        ("%r = add i64 %i, 1", True),
        ("%r = ashr i64 %k, 1", False),
        ("%s = call i64 @llvm.smax.i64(i64 %k, i64 0)\n%r = call i64 @llvm.smin.i64(i64 %s, i64 7)", False),
        ("%s = trunc i64 %i to i32\n%t = add nsw i32 %s, -1\n%u = zext nneg i32 %t to i64\n%r = add i64 %u, 1", False),
    ],
)
def test_a_preload_stays_in_its_array_where_the_access_is_skipped(index, is_safe):
    case = [numbers(3), numbers(8), 64, np.array([1000, 2, 5], np.int64), 3]
    reasons = check(PRELOAD.format(before="", index=index), "version-loops", case)
    assert ("kept-in-register" in reasons) == is_safe


def test_nothing_is_preloaded_from_memory_that_may_have_been_freed():
    text = PRELOAD.format(before="call void @release(ptr %a)", index="%r = add i64 %i, 1")
    assert "kept-in-register" not in check(text, "version-loops")


def test_one_number_in_two_address_spaces_is_two_places():
    text = """
define void @f(i64 %x, i64 %n) {
entry:
  %p = inttoptr i64 %x to ptr
  %q = inttoptr i64 %x to ptr addrspace(256)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store i64 1, ptr %p
  store i64 2, ptr addrspace(256) %q
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}"""
    assert optimized(HEAD + text, "promote-scalars")[0].count("store i64") == 2


def test_a_clamp_that_may_be_poison_says_nothing_of_its_wrapping_twin():
    text = """
define void @f(ptr %a, i16 %n, i16 %k) {
entry:
  br label %loop
loop:
  %i = phi i16 [ 0, %entry ], [ %next, %loop ]
  %strict = add nsw i16 %i, %k
  %low = icmp sgt i16 %strict, 0
  %clamped = select i1 %low, i16 %strict, i16 0
  %loose = add i16 %i, %k
  %positive = icmp sgt i16 %loose, 0
  %twin = select i1 %positive, i16 %loose, i16 0
  %zero = icmp eq i16 %twin, 0
  %v = select i1 %zero, i64 10, i64 20
  %p = getelementptr i64, ptr %a, i16 %i
  store i64 %v, ptr %p
  %next = add nsw i16 %i, 1
  %more = icmp slt i16 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}"""
    assert "interior" in check(text, "split-loops", [numbers(8), 8, -2], [numbers(8), 8, 2**15 - 3])

"""Promises that must not outlast their grounds: poison that a guard freezes, `undef`, scopes, lifetimes, x87."""

import numpy as np
import pytest

import lodestore
from lodestore.analysis.guards.region import Region
from lodestore.targets import Target
from tests.guards.test_aimed import PRELOAD, check, numbers
from tests.support import optimized

TYPED_SUM = """
target triple = "nvptx64-nvidia-cuda"
define {convention} void @f(i64* %total, i64* %x, i64 %n) {{
entry:
  br label %outer
outer:
  %k = phi i64 [ 0, %entry ], [ %k.next, %latch ]
  %to = phi i64* [ %total, %entry ], [ {next}, %latch ]
  br label %loop
loop:
  %i = phi i64 [ 0, %outer ], [ %next, %loop ]
  %p = getelementptr i64, i64* %x, i64 %i
  %v = load i64, i64* %p
  %old = load i64, i64* {to}
  %new = add i64 %old, %v
  store i64 %new, i64* {to}
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %latch
latch:
  %k.next = add nsw i64 %k, 1
  %again = icmp slt i64 %k.next, %n
  br i1 %again, label %outer, label %done
done:
  ret void
}}"""


@pytest.mark.parametrize(
    ("convention", "to", "is_kept", "has_scopes"),
    [("ptx_kernel", "%total", True, True), ("", "%total", True, False), ("ptx_kernel", "%to", False, False)],
)
def test_undeclared_scopes_are_only_for_loops_that_run_once(convention, to, is_kept, has_scopes):
    text = TYPED_SUM.format(convention=convention, to=to, next="%p")
    after, report = optimized(text, "version-loops,promote-scalars")
    assert any(remark.reason == "kept-in-register" for remark in report.remarks) == is_kept
    assert ("alias.scope" in after) == has_scopes


@pytest.mark.parametrize(("other", "division"), [("undef", "sdiv"), ("poison", "udiv"), ("%y", "udiv")])
def test_a_select_says_nothing_of_a_value_that_each_use_may_see_differently(other, division):
    text = f"""
define i32 @f(i1 %c, i32 %x, i32 %y) {{
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %v = phi i32 [ %x, %set ], [ {other}, %entry ]
  %w = xor i32 %v, 5
  %positive = icmp sgt i32 %w, 0
  %s = select i1 %positive, i32 %w, i32 1
  %q = sdiv i32 %s, 3
  ret i32 %q
}}"""
    assert division in optimized(text, "fold-ranges")[0]


# With `%k` of 64 or more, `%step` is poison; frozen, it need not lie in 1 to 8.
STEP = "%bit = shl i64 1, %k\n%low = and i64 %bit, 7\n%step = add nuw nsw i64 %low, 1"


def test_a_poison_bound_that_is_never_reached_does_not_remove_a_test():
    text = f"""
define i64 @f(ptr %a, i64 %size, i64 %k) {{
entry:
  {STEP}
  %n = sub nsw i64 100, %step
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %fits = icmp slt i64 %i, %size
  br i1 %fits, label %body, label %error, !prof !{{!"branch_weights", i32 1000, i32 1}}
body:
  %p = getelementptr i64, ptr %a, i64 %i
  %v = load i64, ptr %p
  %found = icmp eq i64 %v, 1
  br i1 %found, label %done, label %latch
latch:
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
error:
  ret i64 -1
done:
  ret i64 %i
}}"""
    for each in (text, text.replace("sub nsw i64 100,", "add nsw i64 100,")):  # whichever way it is frozen
        assert "guarded" in check(each, "version-loops", [numbers(4), 0, 64], [numbers(4), 200, 1])


@pytest.mark.parametrize(
    "index", ["%s = shl i64 1, %size\n%r = and i64 %s, 7", "%s = fptosi double 1.0e30 to i64\n%r = and i64 %s, 7"]
)
def test_nothing_is_preloaded_from_an_address_that_may_be_poison_without_a_flag(index):
    case = [numbers(3), numbers(8), 64, np.array([1000, 1000, 1000], np.int64), 3]
    assert "kept-in-register" not in check(PRELOAD.format(before="", index=index), "version-loops", case)


OUT_ARGUMENT = """
target triple = "nvptx64-nvidia-cuda"
declare void @llvm.lifetime.start.p0i8(i64, i8*)
declare void @llvm.lifetime.end.p0i8(i64, i8*)
define internal void @set(i8* %p, i1 %c) {{
  br i1 %c, label %write, label %done
write:
  store i8 1, i8* %p
  br label %done
done:
  ret void
}}
define void @f(i1 %c) {{
  %slot = alloca i8
  %other = alloca i8
  %either = select i1 %c, i8* %slot, i8* %other
  call void @llvm.lifetime.start.p0i8(i64 1, i8* %slot)
  call void @llvm.lifetime.end.p0i8(i64 1, i8* {ended})
  call void @set(i8* %slot, i1 false)
  ret void
}}"""


@pytest.mark.parametrize(("ended", "is_promoted"), [("%slot", True), ("%either", False)])
def test_no_field_is_stored_back_into_a_dead_slot(ended, is_promoted):
    text = OUT_ARGUMENT.format(ended=ended)
    module = lodestore.parse(text)
    lodestore.optimize(module, "promote-out-arguments", verify=True)
    assert ("extractvalue" in str(module)) == is_promoted
    assert ("call void @llvm.lifetime" in str(module)) != is_promoted


@pytest.mark.parametrize(("triple", "is_exact"), [("i686-pc-linux-gnu", False), ("x86_64-pc-linux-gnu", True)])
@pytest.mark.parametrize(
    "body",
    [
        "call void @llvm.memcpy.p0.p0.i64(ptr %u, ptr %from, i64 4, i1 false)\n%x = load float, ptr %u\n"
        "call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %u, i64 4, i1 false)",
        "store i64 %n, ptr %u\n%x = load float, ptr %u\n%m = load i64, ptr %u\nstore i64 %m, ptr %to",
        "%x = load float, ptr %from\n%m = load i32, ptr %from\nstore i32 %m, ptr %to",
    ],
)
def test_bytes_do_not_travel_as_a_float_on_x87(triple, is_exact, body):
    text = f"""
target triple = "{triple}"
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define float @f(ptr %from, ptr %to, i64 %n) {{
  %u = alloca i64
  {body}
  ret float %x
}}"""
    after = optimized(text, "sroa" if "%u" in body else "early-cse")[0]
    assert ("store float" in after or "bitcast float" in after) <= is_exact


def test_a_deep_triangular_nest_runs_out_of_budget():
    depth, lines = 20, ["define void @f(ptr %a, ptr %b, i64 %n) {", "head:", "br label %head0"]
    for k in range(depth):
        start, total, source = (f"%i{k - 1}", f"%sum{k - 1}", f"%head{k - 1}") if k else (0, 0, "%head")
        lines += [
            f"head{k}:",
            f"%i{k} = phi i64 [ {start}, {source} ], [ %next{k}, %latch{k} ]",
            f"%sum{k} = add nsw i64 %i{k}, {total}",
            f"%p{k} = getelementptr i64, ptr %a, i64 %sum{k}",
            f"%q{k} = getelementptr i64, ptr %b, i64 %i{k}",
            f"%v{k} = load i64, ptr %p{k}",
            f"store i64 %v{k}, ptr %q{k}",
            f"br label %head{k + 1}" if k + 1 < depth else f"br label %latch{k}",
        ]
    for k in reversed(range(depth)):
        lines += [
            f"latch{k}:",
            f"%next{k} = add nsw i64 %i{k}, 1",
            f"%more{k} = icmp slt i64 %next{k}, %n",
            f"br i1 %more{k}, label %head{k}, label %latch{k - 1}",
        ]
    report = optimized("\n".join([*lines, "latch-1:", "ret void", "}"]), "version-loops", "x86")[1]
    assert "out-of-budget" in {remark.reason for remark in report.remarks}


@pytest.mark.parametrize(("step", "is_split"), [(STEP, False), (STEP.replace("1, %k", "%k, 1"), True)])
def test_no_piece_of_a_loop_is_counted_with_a_step_that_may_be_poison(step, is_split):
    text = f"""
define void @f(ptr %a, i64 %n, i64 noundef %k) {{
entry:
  {step}
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %loop
loop:
  %j = phi i64 [ 0, %outer ], [ %j.next, %loop ]
  %t = phi i64 [ 0, %outer ], [ %t.next, %loop ]
  %v = load i64, ptr %a
  %w = add i64 %v, 1
  %p = getelementptr i64, ptr %a, i64 %j
  store i64 %w, ptr %p
  %j.next = add nsw i64 %j, 1
  %t.next = add nsw i64 %t, %step
  %more = icmp slt i64 %t, %n
  br i1 %more, label %loop, label %latch
latch:
  %i.next = add nsw i64 %i, 1
  %again = icmp slt i64 %i.next, %n
  br i1 %again, label %outer, label %done
done:
  ret void
}}"""
    reasons = check(text, "split-loops", [numbers(8), 0, 64], [numbers(8), 5, 1])
    assert ("split-at-store" in reasons) == is_split


@pytest.mark.parametrize(("flags", "is_fixed"), [("", True), ("arcp", False), ("contract", False)])
def test_a_guard_repeats_no_arithmetic_that_may_round_two_ways(flags, is_fixed):
    module = lodestore.parse(f"""
        define void @f(float %x, float %y, i1 %again) {{
        entry:
          br label %loop
        loop:
          %ratio = fdiv {flags} float %x, %y
          br i1 %again, label %loop, label %done
        done:
          ret void
        }}""")
    function, cx = module.function("f"), lodestore.Context(module, Target())
    (loop,) = cx.loops(function).loops
    assert Region(function, cx, loop).is_fixed(loop.header.first) == is_fixed

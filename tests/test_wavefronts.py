"""`skew-loops` on generated C recurrences, on each kind of vector unit, and beside memory that must not be touched."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lodestore
from harness.nests import c_nests, recurrences
from lodestore.rewrite.jam.wave_lanes import Front
from lodestore.targets import find_target
from tests.support import jit, optimized, run_tool, tool

FILES = Path(__file__).parent / "files/skew-loops"
PATH_SUM = (FILES / "path_sum.ll").read_text()


def generated(seeds):
    tool("clang-22")
    return c_nests.check(seeds, 12, recurrences.CWriter, recurrences.LONGER)


def test_generated_recurrences_keep_their_results():
    failures, counts = generated(range(25))
    assert not failures
    assert counts["wavefront"] >= 4


@pytest.mark.patches
def test_the_fuzzer_catches_an_ignored_range(monkeypatch):
    monkeypatch.setattr(Front, "_test", lambda front, value: None)
    assert generated([10])[0]


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "instruction"),
    [
        ("x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2", "vpminsd\t%ymm"),
        ("x86_64-unknown-linux-gnu", "znver4", "+avx,+avx512vl", "vpminsd\t%ymm"),
        ("aarch64-unknown-linux-gnu", "generic", "", "smin\tv"),
    ],
)
def test_narrow_lanes_reach_each_vector_unit(triple, cpu, features, instruction):
    output, _ = optimized(PATH_SUM, "skew-loops", find_target(triple, cpu, features))
    assert instruction in run_tool("llc-22", f"-mtriple={triple}", f"-mcpu={cpu}", stdin=output)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("sometimes", "irregular-table"),
        ("last_column", "carried-dependence"),
        ("running_maximum", "carried-value"),
        ("swapped_overlap", "may-overlap"),
    ],
)
def test_a_refusal_gives_its_reason(name, reason):
    report = lodestore.optimize(lodestore.load(FILES / f"refuse_{name}.ll"), "skew-loops", cpu="haswell")
    assert [remark.reason for remark in report.missed] == [reason]


NO_ROW_ABOVE = """
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) void fill(int *restrict t, const int *restrict a, long n, long m) {
    for (long i = 0; i < n; i++)
        for (long j = 1; j < m; j++)
            if (a[i] < a[j]) t[i * m + j] = (t[(i - 1) * m + j] ^ t[(i - 1) * m + j - 1]) + t[i * m + j - 1];
            else t[i * m + j] = ((t[i * m + j - 1] ^ a[j]) + a[i]) & 1023;
}

int main(void) {
    enum { N = 200 };
    static int a[N];
    long page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(0, page + sizeof(int[N][N]), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < N; i++) a[i] = 6 - i % 7;
    if (mprotect(memory, page, PROT_NONE)) return 1;
    fill((int *)(memory + page), a, N + (page < 0), N + (page < 0));
}
"""


def test_a_row_that_the_program_never_reads_is_not_read(tmp_path):
    """Only the data keep the first row from looking at the one above, where there is no memory."""
    flags = ["-O1", "-march=native", "-fno-pic", "-fwrapv"]
    module = lodestore.parse(run_tool("clang-22", *flags, "-S", "-emit-llvm", "-xc", "-", "-o-", stdin=NO_ROW_ABOVE))
    assert "wavefront" in [remark.reason for remark in lodestore.optimize(module).applied]
    run_tool("clang-22", *flags, "-no-pie", "-xir", "-", "-o", tmp_path / "fill", stdin=str(module))
    assert subprocess.run([tmp_path / "fill"], check=False).returncode == 0


STORE = "  store i32 %new, ptr %p\n"


def edited(*replacements):
    text = PATH_SUM.replace("define void", "define i64").replace("ret void", "ret i64 0")
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    return text


def branching(first, second):
    """With `first` in every fourth column and `second` in the others, in place of the store."""
    arms = f"""  %phase = and i64 %j, 3
  %is.fourth = icmp eq i64 %phase, 0
  br i1 %is.fourth, label %fourth, label %other
fourth:
  {first}
  br label %join
other:
  {second}
  br label %join
join:
"""
    return edited((STORE, arms), ("[ %j.next, %inner ]", "[ %j.next, %join ]"))


def skewed(text, shapes=((19, 200, 204),)):
    """The output and the reasons in the remarks, once it has given the same results for each `n`, `m` and `w`."""
    output, report = optimized(text, "skew-loops", cpu="haswell")
    long = ctypes.c_long
    functions = [jit(one, "paths", long, ctypes.c_void_p, long, long, long) for one in (text, output)]
    for shape in shapes:
        results = []
        for function in functions:
            table = np.random.default_rng(0).integers(-999, 999, 10_000, np.int32)
            middle = table[5000:].ctypes.data
            results.append((function(middle - middle % 16, *shape), table.tobytes()))
        assert results[0] == results[1], shape
    return output, [remark.reason for remark in [*report.applied, *report.missed]]


def test_rows_that_overlap_keep_their_order():
    shapes = [(19, 200, sign * w) for w in (0, 1, 5, 100, 190, 198, 199, 200, 201, 202) for sign in (1, -1)]
    assert skewed(edited(), shapes)[1] == ["wavefront"]


def test_two_sums_that_change_places_are_not_regrouped():
    text = edited(
        ("  %row =", "  %x = phi i64 [ 1, %entry ], [ %x.next, %latch ]\n  %row ="),
        ("  %row =", "  %y = phi i64 [ 1000, %entry ], [ %y.next, %latch ]\n  %row ="),
        ("  %index =", "  %x.now = phi i64 [ %x, %outer ], [ %x.next, %inner ]\n  %index ="),
        ("  %index =", "  %y.now = phi i64 [ %y, %outer ], [ %y.next, %inner ]\n  %index ="),
        (STORE, STORE + "  %x.next = add i64 %y.now, %least\n  %y.next = add i64 %x.now, 1\n"),
        ("ret i64 0", "ret i64 %x.next"),
    )
    assert skewed(text, [(19, 201, 204)])[1] == ["carried-value"]


def test_an_invariant_offset_may_be_computed_in_the_inner_loop():
    cost = """  %mixed = xor i64 %n, %m
  %k = add nsw i64 %j, %mixed
  %q = getelementptr i32, ptr @costs, i64 %k
  %cost = load i32, ptr %q
  %cost.wide = sext i32 %cost to i64
  %down = add nsw i64 %up.wide, %cost.wide
"""
    costs = f"@costs = constant [500 x i32] [{', '.join(f'i32 {k % 7}' for k in range(500))}]\n"
    text = edited(
        ("  %down = add nsw i64 %up.wide, 1\n", cost),
        ("define", costs + "define"),
        ("ptr %a, i64 n", "ptr noalias %a, i64 n"),
    )
    assert skewed(text)[1] == ["wavefront"]


def test_the_alignment_in_one_branch_does_not_hold_for_the_row():
    output, reasons = skewed(branching("store i32 %new, ptr %p, align 16", "store i32 %new, ptr %p, align 4"))
    assert reasons == ["wavefront"]
    assert not re.search("store <.*align 16", output)


def test_a_row_keeps_only_the_tags_that_all_its_stores_have():
    tags = '!0 = !{!"root"}\n!1 = !{!"one", !0}\n!2 = !{!"two", !0}\n!3 = !{!1, !1, i64 0}\n!4 = !{!2, !2, i64 0}\n'
    output, reasons = skewed(branching("store i32 %new, ptr %p, !tbaa !3", "store i32 %new, ptr %p, !tbaa !4") + tags)
    assert reasons == ["wavefront"]
    assert not re.search("store <.*!tbaa", output)


def test_later_passes_leave_the_original_of_an_integer_recurrence():
    _, report = optimized(PATH_SUM, "skew-loops,forward-stores,jam-loops", cpu="haswell")
    assert [remark.pass_name for remark in report.applied] == ["skew-loops"]

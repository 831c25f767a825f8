"""A seeded slice of the generated stencils, and proof that it would notice sweeps that overtake each other."""

import collections

import numpy as np
import pytest

import lodestore
from harness.machine.interpreter import Interpreter, difference
from harness.nests import c_nests, sweeps
from lodestore.analysis.nests.sweeps import Chain
from tests.support import ROOT, optimized, tool


def test_generated_c_stencils_keep_their_results():
    tool("clang-22")
    with sweeps.short_turns():
        failures, counts = c_nests.check(range(25), 20, sweeps.Writer)
    assert not failures
    assert counts["lanes"] and counts["shuffled"] and counts["fused"]


@pytest.mark.patches
def test_the_fuzzer_catches_a_sweep_without_its_lead(monkeypatch):
    tool("clang-22")
    monkeypatch.setattr(Chain, "_lead", lambda *arguments: None)
    with sweeps.short_turns():
        assert c_nests.check(range(12), 20, sweeps.Writer)[0]


def test_generated_numba_stencils_match_stock_numba():
    pytest.importorskip("numba")
    from harness.nests import compare

    counts = collections.Counter()
    for seed in range(6):
        with sweeps.short_turns():
            verdict = compare.check(seed, 30, sweeps.generate)
        assert verdict.failure is None, f"python -m harness.nests --kind sweeps --seed {seed} --count 1"
        counts += verdict.counts
    assert counts["lanes"] and counts["shuffled"]


def test_fused_sweeps_on_large_arrays_match_stock_numba():
    numba = pytest.importorskip("numba")
    import lodestore.numba

    def relax(steps, u, v, columns):
        for _ in range(steps):
            for i in range(1, len(u) - 2):
                for j in range(columns):
                    v[i, j] = 0.5 * (u[i - 1, j] + u[i + 1, j])
            for i in range(len(u) - 3):
                for j in range(columns):
                    u[i, j] = v[i, j] - v[i + 1, j]

    ours, stock = lodestore.numba.njit(relax), numba.njit(relax)
    # With more columns than a row has, subscripts reach into later rows and the lead is too short.
    for columns in (601, 599, 602, 1202, 0):
        expected, actual = np.random.default_rng(0).random((2, 83, 601)), np.random.default_rng(0).random((2, 83, 601))
        stock(3, *expected, columns)
        ours(3, *actual, columns)
        assert (actual == expected).all()
    ((run,),) = lodestore.numba.optimizations(ours).values()
    assert "fused" in [remark.reason for remark in run.report.applied]


def test_a_tall_array_leaves_the_tile_for_single_rows():
    numba = pytest.importorskip("numba")
    import lodestore.numba
    from benchmarks.cpu.tuning import jacobi2d

    expected, actual = np.random.default_rng(0).random((2, 3001, 51)), np.random.default_rng(0).random((2, 3001, 51))
    numba.njit(jacobi2d)(2, *expected)
    lodestore.numba.njit(jacobi2d)(2, *actual)
    assert (actual == expected).all()


_POISON = (
    "entry:\n  %huge = add nsw i64 %n, 9223372036854775807\n  %bad = xor i64 %huge, 77\n  %none = lshr i64 %n, 10\n"
)


def _changed(name, *pairs):
    """A file test with `%bad`, which is poison, and `%none`, which is 0."""
    text = (ROOT / "tests/files" / name).read_text().replace("entry:\n", _POISON)
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new, 1)
    return text.replace("i64 %n) {", 'i64 %n) "target-cpu"="haswell" {')


def _two_halves(counter, bound):
    return f"""%j.one = icmp ne i64 {counter}, %none
  %j.two = icmp ne i64 {counter}, {bound}
  %j.more = select i1 %j.one, i1 %j.two, i1 false"""


_SWEEPS, _TEST = "fuse-loops/one_ahead.ll", "%j.more = icmp slt i64 %j.next, %n"
_SUM = """br label %sum
sum:
  %k = phi i64 [ 0, %second ], [ %k.next, %sum ]
  %total = phi double [ 0.0, %second ], [ %y, %sum ]
  %at = getelementptr double, ptr %ahead, i64 %k
  %term = load double, ptr %at
  %y = fadd double %total, %term
  %k.next = add nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, %n
  br i1 %k.more, label %sum, label %summed
summed:"""
_UNUSED_POISON = {
    "a sweep's second bound": ("fuse-loops", _SWEEPS, (_TEST, _two_halves("%j", "%bad"))),
    "a second bound of narrow range": (
        None,
        _SWEEPS,
        ("%some =", "%byte = and i64 %bad, 255\n  %some ="),
        (_TEST, _two_halves("%j", "%byte")),
    ),
    "a jammed loop's second bound": (
        "jam-loops",
        _SWEEPS,
        (_TEST, _two_halves("%j", "%bad")),
        ("%y = load double, ptr %ahead", _SUM),
        ("%j.next, %second ]", "%j.next, %summed ]"),
    ),
    "a sweep's step": (
        "fuse-loops",
        _SWEEPS,
        ("%index =", "%k = phi i64 [ 5, %between ], [ %k.next, %second ]\n  %k.next = add i64 %k, %bad\n  %index ="),
        ("store double %y", "store i64 %k"),
        ("%j.next, %n", "%j.next, %none"),
    ),
    "the step from one window's row to the next": (
        "slide-loads",
        "slide-loads/three_points.ll",
        ("br label %loop", "br label %rows\nrows:\n  %i = phi i64 [ 1, %entry ], [ %i.next, %done ]\n  br label %loop"),
        ("[ 0, %entry ]", "[ %i, %rows ]"),
        ("ret void", "%i.next = add i64 %i, %bad\n  %again = icmp ne i64 %none, 0\n  ret void"),
        ("ret void", "br i1 %again, label %rows, label %end\nend:\n  ret void"),
    ),
}


@pytest.mark.parametrize("case", _UNUSED_POISON)
def test_poison_that_a_single_iteration_never_uses_does_no_harm(case):
    name, *changes = _UNUSED_POISON[case]
    before = _changed(*changes)
    with sweeps.short_turns():
        after, report = optimized(before, name or "fuse-loops")
    assert bool(report.applied) == bool(name)
    machines = [Interpreter(lodestore.parse(text)) for text in (before, after)]
    arguments = [np.arange(48.0), np.arange(48.0) + 100, 40]
    assert difference(*[one.run(next(iter(one.module.definitions)), arguments) for one in machines]) is None

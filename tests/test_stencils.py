"""A seeded slice of the generated stencils, and proof that it would notice sweeps that overtake each other."""

import collections

import numpy as np
import pytest

from harness.nests import c_nests, sweeps
from lodestore.analysis.nests.sweeps import Chain
from tests.support import tool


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
        expected, actual = np.random.default_rng(0).random((2, 43, 601)), np.random.default_rng(0).random((2, 43, 601))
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

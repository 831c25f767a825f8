"""A seeded slice of the generated stencils."""

import collections

import pytest

from harness.nests import c_nests, sweeps
from tests.support import tool


def test_generated_c_stencils_keep_their_results():
    tool("clang-22")
    failures, counts = c_nests.check(range(25), 20, sweeps.Writer)
    assert not failures
    assert counts["lanes"] and counts["shuffled"]


def test_generated_numba_stencils_match_stock_numba():
    pytest.importorskip("numba")
    from harness.nests import compare

    counts = collections.Counter()
    for seed in range(6):
        verdict = compare.check(seed, 30, sweeps.generate)
        assert verdict.failure is None, f"python -m harness.nests --kind sweeps --seed {seed} --count 1"
        counts += verdict.counts
    assert counts["lanes"] and counts["shuffled"]

"""Wavefronts under Numba: generated recurrences, and integers on either side of what fits in 32 bits."""

import itertools

import pytest

pytest.importorskip("numba")

import numba
import numpy as np

import lodestore.numba
from harness.nests import compare, recurrences


def _applied(dispatcher):
    (runs,) = lodestore.numba.optimizations(dispatcher).values()
    return [remark for run in runs for remark in run.report.applied]


def align(H, a, b, gap):
    best = 0
    for i in range(1, len(a)):
        for j in range(1, len(b)):
            H[i, j] = max(H[i - 1, j - 1] + (2 if a[i] == b[j] else -1), H[i - 1, j] + gap, H[i, j - 1] + gap)
            best = max(best, H[i, j])
    return best


def one_row(H, a, b, gap):
    row = H[0]
    for i in range(1, len(a)):
        diagonal = row[0]
        row[0] = H[i, 0]
        for j in range(1, len(b)):
            above = row[j]
            row[j] = min(above + gap, row[j - 1] + gap, diagonal + (a[i] != b[j]))
            diagonal = above


def two_rows(H, a, b, gap):
    previous, current = H[0].copy(), H[1].copy()
    best, place = 0, -1
    for i in range(1, len(a)):
        current[0] = H[i, 0]
        for j in range(1, len(b)):
            current[j] = previous[j - 1] + 1 if a[i] == b[j] else max(previous[j], current[j - 1]) + gap
            if current[j] > best:
                best, place = current[j], i
        previous, current = current, previous
    for j in range(len(b)):
        H[0, j], H[1, j] = previous[j], current[j]
    return best, place


@pytest.mark.parametrize(
    ("kernel", "dtype"), [(align, np.int32), (align, np.int64), (one_row, np.int32), (two_rows, np.int64)]
)
def test_same_bits_at_the_limits_of_narrow_lanes(kernel, dtype):
    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    generator = np.random.default_rng(0)
    borders = [0, 2**29 - 150, 2**30 - 150, -(2**30) + 50, 2**31 - 150, -(2**31) + 50]
    shapes = [(5, 200), (9, 150), (17, 150), (20, 151), (27, 152), (33, 153), (40, 30)]
    for (n, m), border, gap in itertools.product(shapes, borders, [-1, 1, 2**30, -(2**31), 2**32 + 1]):
        a, b = generator.integers(0, 3, n), generator.integers(0, 3, m)
        expected = (border + generator.integers(-9, 9, (n, m))).astype(dtype)
        expected[0, generator.integers(m)] = generator.choice([border, np.iinfo(dtype).max // 2 + 7])
        actual = expected.copy()
        assert ours(actual, a, b, gap) == stock(expected, a, b, gap)
        assert np.array_equal(actual, expected), (n, m, border, gap)
    assert any(remark.detail.endswith("in 32 bits") for remark in _applied(ours))


def test_a_floating_point_record_keeps_the_first_of_equals():
    def sweep(u):
        best, row, column = -1.0, -1, -1
        for i in range(1, len(u)):
            for j in range(1, u.shape[1]):
                u[i, j] = new = min(u[i, j], max(u[i - 1, j], u[i, j - 1]))
                if new > best:
                    best, row, column = new, i, j
        return best, row, column

    ours, stock = lodestore.numba.njit(sweep), numba.njit(sweep)
    generator = np.random.default_rng(0)
    for rare in [0.0, 1.0, np.nan] * 10:
        expected = generator.choice([-2.0, 0.0, -0.0, rare], (30, 170), p=[0.02, 0.48, 0.48, 0.02])
        expected[1 : generator.integers(12), : generator.integers(170)] = -2
        actual = expected.copy()
        assert repr(ours(actual)) == repr(stock(expected))
        assert actual.tobytes() == expected.tobytes()
    assert any(remark.reason == "wavefront" for remark in _applied(ours))


def test_generated_recurrences_keep_their_results():
    verdicts = [compare.check(seed, 12, recurrences.generate) for seed in range(5)]
    assert [verdict.failure for verdict in verdicts if verdict.failure] == []
    assert any(verdict.counts["wavefront"] for verdict in verdicts)

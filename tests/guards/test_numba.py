"""Numba kernels in the styles that each guard is for: the rewrite is made, and no bit changes at any size."""

import functools

import numba
import numpy as np
import pytest

import lodestore
import lodestore.numba

PASSES = "sroa,form-selects,early-cse,version-loops,promote-scalars,split-loops,early-cse,separate-rows,blend-stores"


def shortest_paths(D, x, w):
    for k in range(len(D)):
        for i in range(len(D)):
            for j in range(len(D)):
                D[i, j] = min(D[i, j], D[i, k] + D[k, j])


def cholesky(A, x, w):
    for i in range(len(A)):
        for j in range(i):
            for k in range(j):
                A[i, j] -= A[i, k] * A[j, k]


def column_sums(A, x, w):
    for j in range(A.shape[1]):
        for i in range(len(A)):
            if A[i, j] > 0:
                x[j] += 1 / A[i, j - 1]


def windows(A, x, w):
    for i in range(len(x) - w + 1 if len(x) else 0):
        for value in x[i : i + w]:
            A[0, min(i, len(x) - 1)] += value


def periodic(A, x, w):
    for i in range(len(A)):
        for j in range(len(x)):
            for q in range(-w, w + 1):
                x[j] += A[i, (j + q) % len(x)] + (A[i - 1, j + q] if 0 <= j + q < len(x) else 0)


@pytest.mark.parametrize(
    ("kernel", "rewrites"),
    [
        (shortest_paths, {"split-at-store", "hoisted-load", "rows-apart"}),
        (cholesky, {"guarded", "kept-in-register"}),
        (column_sums, {"guarded", "kept-in-register"}),
        (windows, {"selected", "guarded"}),
        (periodic, {"interior"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_same_bits_and_exceptions(kernel, rewrites, monkeypatch):
    monkeypatch.setattr(lodestore, "optimize", functools.partial(lodestore.optimize, verify=True))
    monkeypatch.setattr("lodestore.numba.library.NUMBA", PASSES.split(","))
    signature = "(f8[:, ::1], f8[::1], i8)"
    stock, ours = numba.njit(signature)(kernel), lodestore.numba.njit(signature)(kernel)
    (runs,) = lodestore.numba.optimizations(ours).values()
    assert rewrites <= {remark.reason for remark in runs[0].report.remarks if remark.applied}
    generator = np.random.default_rng(0)
    for n in (0, 1, 2, 3, 9, 21):
        for start in (n * n, max(n * n - 1, 0), n):
            for w in (-1, 0, 1, 3):
                arena = generator.uniform(-1, 3, n * n + 2 * n + 1)
                arena[generator.integers(len(arena))] = 0
                assert _outcome(ours, arena.copy(), n, start, w) == _outcome(stock, arena.copy(), n, start, w)


def _outcome(function, arena, n, start, w):
    try:
        function(arena[: n * n].reshape(n, n), arena[start : start + n], w)
    except ZeroDivisionError:
        return "raised", arena.tobytes()
    return "returned", arena.tobytes()

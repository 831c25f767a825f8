"""Strided, reversed and transposed views: which guarded copies each type gets, and that no bit changes."""

import itertools

import numba
import numpy as np
import pytest

import lodestore.numba


def product(A, x, y):
    for i in range(A.shape[0]):
        for j in range(A.shape[1]):
            y[i] += A[i, j] * x[j]


def by_columns(A, x, y):
    for j in range(A.shape[1]):
        for i, value in enumerate(A[:, j]):
            y[i] += value * x[j]


def _guards(dispatcher):
    (runs,) = lodestore.numba.optimizations(dispatcher).values()
    remarks = runs[0].report.applied
    assert "lodestore." not in runs[0].after.partition("define")[2].partition("\n")[0]
    return [each.detail for each in remarks if (each.pass_name, each.reason) == ("version-loops", "guarded")]


def _outcome(function, n, matrix, vectors):
    arena = np.random.default_rng(0).random(4000)

    def view(start, shape, steps):
        return np.ndarray(shape, arena.dtype, arena, 8 * start, [8 * step for step in steps])

    function(view(1000, (n, n), matrix), *[view(start, (n,), (step,)) for start, step in vectors])
    return arena.tobytes()


def test_declared_views_get_a_second_copy_and_keep_their_bits():
    ours, stock = (module.njit("(f8[:, :], f8[:], f8[:])")(product) for module in (lodestore.numba, numba))
    assert ["unit strides" in detail for detail in _guards(ours)] == [True, False]
    for n in (0, 1, 3, 19):
        matrices = [(n + 2, 1), (2 * n, 2), (1, n + 1), (-n, 1), (n, -1), (0, 1), (1, 0)]
        # Apart, meeting in the last element from either side, and within the matrix.
        vectors = list(itertools.product([3000, 3000 + 2 * (n - 1), 3000 - 2 * (n - 1), 1001], [1, 2, -1, -2, 0]))
        for case in itertools.product(matrices, itertools.product(vectors, repeat=2)):
            assert _outcome(ours, n, *case) == _outcome(stock, n, *case), (n, case)


@pytest.mark.parametrize("step", [2, -1])
def test_a_vector_that_cannot_be_contiguous_is_not_tested_for_that(step):
    ours = lodestore.numba.njit(product)
    ours(np.ones((4, 4)), np.ones(8)[::step][:4], np.ones(4))
    assert ["unit strides" in detail for detail in _guards(ours)] == [False]


@pytest.mark.parametrize(("kind", "axis", "size"), [("f8[::1, :]", 0, 8), ("f4[:, :]", 1, 4), ("c16[:, :]", 1, 16)])
def test_the_stride_that_is_tested_follows_the_type(kind, axis, size):
    item = kind.partition("[")[0]
    ours = lodestore.numba.njit(f"({kind}, {item}[::1], {item}[::1])")(by_columns)
    (runs,) = lodestore.numba.optimizations(ours).values()
    assert f"icmp eq i64 %arg.A.6.{axis}, {size}" in runs[0].after
    assert f"icmp eq i64 %arg.A.6.{1 - axis}," not in runs[0].after

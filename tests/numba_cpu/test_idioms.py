"""Array expressions and iterators over rows: they are rewritten, and no bit changes for any shape or overlap."""

import itertools

import pytest

pytest.importorskip("numba")

import numba
import numpy as np
from numba.core.unsafe.refcount import get_refcount
from numba.typed import List

import lodestore.numba
from tests.support import applied, outcome_in_arena


def expression(A, B, out):
    out[:, 1:] = 0.5 * (A[:, :-1] + B[:, 1:])


def assignment(A, B, out):
    out[1:, 1:] = A[:-1, :-1]


def rows(A, B, out):
    for i, row in enumerate(A[: len(out)]):
        for j, value in enumerate(row[: B.shape[1]]):
            out[i, 0] += value * B[0, j]


@pytest.mark.parametrize(
    ("kernel", "passes"),
    [
        (expression, {"version-array-expressions", "version-loops"}),
        (assignment, {"version-array-expressions", "version-loops"}),
        (rows, {"rotate-loops", "jam-loops"}),
    ],
    ids=["expression", "assignment", "rows"],
)
def test_same_bits_with_broadcasting_and_overlap(kernel, passes):
    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    shapes = [(1, 1), (1, 21), (2, 21), (19, 2), (19, 1), (19, 21), (3, 3)]
    for case in itertools.product(itertools.product(shapes, repeat=3), [(0, 400, 800), (0, 400, 1), (22, 0, 0)]):
        assert outcome_in_arena(ours, *case, 1200) == outcome_in_arena(stock, *case, 1200), case
    assert passes <= {remark.pass_name for remark in applied(ours)}


def test_a_caught_exception_releases_no_reference_twice():
    @lodestore.numba.njit
    def count_mismatches(a, held, out):
        b, mismatches = held[0], 0
        for start in range(3):
            try:
                out[start:] = a[start:] * b[: len(b) - start]
            except Exception:
                mismatches += 1
        return mismatches

    references = numba.njit(lambda held: get_refcount(held[0]))
    held = List([np.ones(2)])
    numba.njit(lambda held: held.extend([held[0]] * 8))(held)  # so that a lost reference is no crash
    before = references(held)
    assert count_mismatches(np.ones(9), held, np.ones(9)) == 2
    assert references(held) == before


def test_helpers_that_stock_code_compiled_first_are_inlined_too():
    @numba.njit
    def largest(row):
        found = -1
        for value in row:
            found = max(found, value)
        return found

    def kernel(A, out):
        for i in range(len(A)):
            out[i] = np.sum(A[i]) + A[i].mean() + largest(A[i])

    A = np.random.default_rng(0).integers(0, 99, (21, 9), np.int16)
    expected, out = np.zeros((2, 21))
    numba.njit(kernel)(A, expected)
    ours = lodestore.numba.njit(kernel)
    ours(A, out)
    assert out.tobytes() == expected.tobytes()
    (runs,) = lodestore.numba.optimizations(ours).values()
    assert "call i32 @_ZN" not in runs[0].before

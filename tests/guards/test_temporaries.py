"""Temporary arrays that are removed or put on the stack: no bit changes for any size, broadcast or overlap."""

import functools
import itertools

import numba
import numpy as np
import pytest

import lodestore
import lodestore.numba
from tests.support import applied, outcome_in_arena


def distances(A, B, out):
    for i in range(len(A)):
        for j in range(len(B)):
            out[i, j] = np.sum((A[i] - B[j]) ** 2)


def operand_changed(A, B, out):
    for i in range(len(A)):
        product = A[i] * B[0]
        out[0, 0] = 5
        out[i, 1] = product.sum()


def operand_freed(A, B, out):
    for i in range(len(A)):
        out[i, 0] = (A[i].cumsum() * B[0]).sum() + (np.exp(A[i]) + 1).mean()


def rows_updated(A, B, out):
    for i in range(len(A)):
        A[i, :] -= 0.5 * B[0, :]


def previous_kept(A, B, out):
    old = A[0] + 1
    for i in range(len(A)):
        new = A[i] * 2
        out[i, 0] = new[0] - old[-1]
        old = new


@pytest.mark.parametrize(
    ("kernel", "made", "refused"),
    [
        (distances, {"computed-where-read", "lanes"}, {"on-stack"}),
        (operand_changed, {"on-stack"}, {"computed-where-read"}),
        (operand_freed, {"on-stack"}, set()),
        (rows_updated, {"on-stack"}, {"computed-where-read"}),
        (previous_kept, set(), {"on-stack", "computed-where-read"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_same_bits_and_exceptions(kernel, made, refused, monkeypatch):
    monkeypatch.setattr(lodestore, "optimize", functools.partial(lodestore.optimize, verify=True))
    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    # 256 elements just fit on the stack.
    shapes = [(1, 1), (11, 1), (1, 7), (11, 7), (11, 256), (11, 257)] + [(3, 0)] * (kernel is distances)
    for a, b, starts in itertools.product(shapes, shapes, [(0, 3000, 6000), (0, 3, 0)]):
        if kernel is rows_updated and 1 < b[1] < a[1]:
            continue  # Numba checks no shapes there, and reads past the operand
        case = (a, b, (11, 11)), starts
        assert outcome_in_arena(ours, *case, 9000) == outcome_in_arena(stock, *case, 9000), case
    reasons = {remark.reason for remark in applied(ours)}
    assert made <= reasons and not refused & reasons


def test_mutual_recursion_gets_no_stack_slots():
    @lodestore.numba.njit
    def ping(a, depth):
        if depth == 0:
            return 0.0
        total = 0.0
        for i in range(len(a)):
            total += (a / (i + 1))[0]
        return total + pong(a, depth - 1)

    @lodestore.numba.njit
    def pong(a, depth):
        return 0.0 if depth == 0 else ping(a, depth)

    assert ping(np.ones(2), 4) == 6
    assert "on-stack" not in {remark.reason for remark in applied(ping)}
    assert ping(np.ones(2), 10_000) == 15_000


def test_a_call_through_a_pointer_gets_no_stack_slots():
    """It may lead back to the caller."""

    @lodestore.numba.njit
    def kernel(a, callback):
        total = 0.0
        for i in range(len(a)):
            total += (a / (i + 1))[0]
        return callback(total)

    assert kernel(np.ones(2), numba.cfunc("f8(f8)")(lambda x: -x)) == -1.5
    assert "on-stack" not in {remark.reason for remark in applied(kernel)}

"""Each way of jamming, at every size around its block's, with an exception in each place that one can be."""

import ctypes
import itertools
import mmap

import pytest

pytest.importorskip("numba")

import numba
import numpy as np

import lodestore.numba
from tests.support import applied


def product(A, B, out):
    for i in range(len(out)):
        for j in range(len(out)):
            for k in range(len(out)):
                out[i, j] += A[i, k] * B[k, j]


def scaled_columns(A, B, out):
    for j in range(len(out)):
        out[0, j] += 1
        total = 0.0
        for i in range(len(out)):
            total += A[i, j]
        out[0, j] += total / B[0, j]


def triangle(A, B, out):
    for i in range(len(out)):
        total = 0.0
        for j in range(i):
            total += A[i, j] * out[0, j]
        out[0, i] += total / B[0, i]


def restarted_triangle(A, B, out):
    for i in range(len(out)):
        out[0, i] = A[0, i]
        for j in range(i):
            out[0, i] -= A[i, j] * out[0, j]
        out[0, i] /= B[0, i]


def many_solves(A, B, out):
    for j in range(len(out)):
        for i in range(len(out)):
            total = out[i, j]
            for k in range(i):
                total -= A[i, k] * out[k, j]
            out[i, j] = total / B[0, i]


def cholesky(A, B, out):
    for i in range(len(out)):
        for j in range(i + 1):
            total = 0.0
            for k in range(j):
                total += out[i, k] * out[j, k]
            if i == j:
                out[i, j] = B[0, i]
            else:
                out[i, j] = (A[i, j] - total) / out[j, j]


def best_column(A, B, out):
    best = 0.0
    for j in range(len(out)):
        total = 0.0
        for i in range(len(out)):
            total += A[i, j]
        best = max(best, total / B[0, j])
        out[0, j] = best


def sometimes_again(A, B, out):
    for j in range(len(out)):
        out[0, j] = A[0, j]
        for i in range(len(out)):
            if A[i, j] > 0.5:
                out[0, j] += B[i, j]


def relax(A, B, out):
    for i in range(1, len(out)):
        for j in range(1, len(out)):
            out[i, j] = A[i, j] + 0.5 * (out[i - 1, j] + out[i, j - 1])


def _outcome(function, A, B, start=1):
    out = np.full_like(A, start)
    try:
        function(A, B, out)
    except ZeroDivisionError:
        return "raised", out.tobytes()
    return "returned", out.tobytes()


def _ways(dispatcher):
    return {remark.reason for remark in applied(dispatcher) if remark.pass_name == "jam-loops"}


@pytest.mark.parametrize(
    ("kernel", "way"),
    [
        (product, "tile"),
        (scaled_columns, "lanes"),
        (triangle, "rows"),
        (restarted_triangle, "rows"),
        (many_solves, "lanes"),
        (cholesky, "rows"),
        (best_column, "lanes"),
        (sometimes_again, "lanes"),
        (relax, "rows"),
    ],
)
def test_same_bits_and_exceptions(kernel, way):
    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    generator = np.random.default_rng(0)
    for size, zero in itertools.product(range(1, 40), range(40)):
        A, B = generator.random((2, size, size))
        B[0, zero:][:1] = 0
        assert _outcome(ours, A, B) == _outcome(stock, A, B), (size, zero)
    assert way in _ways(ours)


def _before_a_hole():
    """An array of ones that ends where memory does."""
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    x = np.frombuffer(memory, np.float64, mmap.PAGESIZE // 8)
    x[:] = 1
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(x.ctypes.data + x.nbytes), mmap.PAGESIZE, 0) == 0
    return x


def exit_on_a_sum(x, out):
    total = 0.0
    for i in range(len(out)):
        if (total > 1e9) | (i >= len(x)):
            raise IndexError
        total += np.sqrt(np.sqrt(np.sqrt(x[i])))


def exit_before_a_dry_run(x, out):
    for j in range(out.shape[1]):
        if j >= len(x) - len(out):
            raise IndexError
        for i in range(len(out)):
            out[i, j] = 1 / x[i + j]


@pytest.mark.parametrize(("kernel", "shape"), [(exit_on_a_sum, (9999, 1)), (exit_before_a_dry_run, (2, 9999))])
def test_a_load_does_not_overtake_the_test_of_its_index(kernel, shape):
    with pytest.raises(IndexError):
        lodestore.numba.njit(kernel)(_before_a_hole()[1:], np.zeros(shape))


def test_nothing_is_read_beyond_an_exception():
    """The loop's bound is wrong, and only the exception keeps it inside the array, which ends before a hole."""

    @lodestore.numba.njit
    def kernel(x, count):
        result = 0.0
        for i in range(count):
            total = 0.0
            for k in range(len(x) // 8):
                total += x[i + k]
            result += 1 / total
        return result

    x = _before_a_hole()
    x[-len(x) // 8 :] = 0
    with pytest.raises(ZeroDivisionError):
        kernel(x, 1 << 20)
    assert _ways(kernel) == {"lanes"}


def test_a_swapped_array_is_read_ahead_only_within_its_own_size():
    """The bound suits the longer array, and only the exception keeps the loop inside the shorter."""

    @lodestore.numba.njit
    def kernel(a, b, steps, count):
        total = 0.0
        for _ in range(steps):
            for i in range(count):
                total += np.sqrt(np.sqrt(1 / a[i]))
            a, b = b, a
        return total

    long, short = np.ones(400), _before_a_hole()[-41:]
    short[-1] = 0
    for arrays in ((long, short), (short, long)):
        assert kernel(*arrays, 3, 40) == 120
        with pytest.raises(ZeroDivisionError):
            kernel(*arrays, 3, 400)
    assert _ways(kernel) == {"lanes"}


@pytest.mark.parametrize(("kernel", "way"), [(scaled_columns, "lanes"), (restarted_triangle, "rows")])
@pytest.mark.parametrize("reached", [1, 2, 3, 9])
def test_nothing_is_written_beyond_an_exception(kernel, way, reached):
    """Another thread may own those elements. Here they are read-only, so that even storing the old value faults."""
    memory = mmap.mmap(-1, 8 * mmap.PAGESIZE)
    out = np.frombuffer(memory, np.float64, 40 * 40, mmap.PAGESIZE - 8 * reached).reshape(40, 40)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(out.ctypes.data + 8 * reached), mmap.PAGESIZE, 1) == 0
    A, B = np.ones((2, 40, 40))
    B[0, reached - 1] = 0
    ours = lodestore.numba.njit(kernel)
    with pytest.raises(ZeroDivisionError):
        ours(A, B, out)
    assert out.tobytes() == _outcome(numba.njit(kernel), A, B, start=0)[1]
    assert _ways(ours) == {way}

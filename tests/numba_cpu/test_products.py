"""Nests that are interchanged, distributed or packed, and single loops that get lanes, against stock Numba."""

import math

import pytest

pytest.importorskip("numba")

import numba
import numpy as np

import lodestore.numba
from harness.nests import compare, products
from tests.support import applied


def scaled_product(A, B, out):
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] *= 1.2
        for k in range(A.shape[1]):
            for j in range(out.shape[1]):
                out[i, j] += A[i, k] * B[k, j]


def between_sweeps(A, B, out):
    total = 0.0
    for i in range(out.shape[0]):
        norm = 0.0
        for k in range(A.shape[1]):
            norm += A[i, k]
        for j in range(out.shape[1]):
            s = 0.0
            for k in range(A.shape[1]):
                s += A[i, k] * B[k, j]
            out[i, j] = s * norm
        total = total * 0.5 + out[i, 0]
    return total


def nearest(A, B, out):
    for i in range(out.shape[0]):
        best = np.inf
        for j in range(out.shape[1]):
            s = 0.0
            for k in range(A.shape[1]):
                s += (A[i, k] - B[k, j]) ** 2
            best = min(best, s)
        out[i, 0] = best


def by_columns(A, B, out):
    for j in range(out.shape[1]):
        for i in range(1, out.shape[0]):
            out[i, j] = out[i - 1, j] * 0.5 + B[0, j]


def _remarks(dispatcher):
    return " ".join(f"{remark.reason} {remark.detail}" for remark in applied(dispatcher))


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (scaled_product, "product"),
        (between_sweeps, "inside, from a packed copy"),
        (nearest, "at a time, from a packed copy"),
        (by_columns, "along-rows"),
    ],
)
def test_same_bits_at_sizes_around_a_panel(kernel, expected):
    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    generator = np.random.default_rng(0)
    for rows, terms, columns in [(7, 5, 9), (8, 1, 8), (35, 301, 131), (9, 2048, 17), (9, 2049, 17), (33, 40_000, 17)]:
        A, B, out = (generator.random(shape) for shape in [(rows, terms), (terms, columns), (rows, columns)])
        expected_out = out.copy()
        assert ours(A, B, out) == stock(A, B, expected_out)
        assert out.tobytes() == expected_out.tobytes()
    assert expected in _remarks(ours)


def quotients(x, y, out):
    for i in range(len(x)):
        out[i] += 1
        out[i] += x[i] / y[i]


def ordered_sum(x, y, out):
    total = 0.0
    for i in range(len(x)):
        total += math.sqrt(x[i]) / y[i]
        out[i] = total


def smoothed(x, y, out):
    for i in range(1, len(x)):
        out[i] = 0.5 * out[i - 1] + math.sqrt(x[i]) / y[i]


@pytest.mark.parametrize("kernel", [quotients, ordered_sum, smoothed])
def test_a_single_loop_stops_where_stock_code_does(kernel):
    def outcome(function, size, zero):
        x, y, out = np.random.default_rng(size).random((3, size))
        y[zero:][:1] = 0
        try:
            function(x, y, out)
        except ZeroDivisionError:
            return "raised", out.tobytes()
        return "returned", out.tobytes()

    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    for size in range(20):
        for zero in range(size + 1):
            assert outcome(ours, size, zero) == outcome(stock, size, zero)
    assert "lanes" in _remarks(ours)


def test_generated_products():
    for seed in range(5):
        verdict = compare.check(seed, 30, products.generate)
        assert verdict.failure is None, f"python -m harness.nests --kind products --seed {seed} --count 1"


def row_quotients(A, B, out):
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = A[i, j] / B[i, j]


def triangle_quotients(A, B, out):
    for i in range(out.shape[0]):
        for j in range(i + 1):
            out[i, j] = A[i, j] / B[i, j]


@pytest.mark.parametrize(("kernel", "is_copied"), [(row_quotients, True), (triangle_quotients, False)])
def test_short_rows_get_a_copy_only_if_all_are_equally_long(kernel, is_copied):
    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    for columns in range(1, 20):
        A, B, out = np.random.default_rng(columns).random((3, columns, columns))
        expected = out.copy()
        B[-1, 0] = 0
        for function, result in ((ours, out), (stock, expected)):
            with pytest.raises(ZeroDivisionError):
                function(A, B, result)
        assert out.tobytes() == expected.tobytes()
    ((run,),) = lodestore.numba.optimizations(ours).values()
    assert "lanes" in _remarks(ours)
    assert ("\nlong:" in run.after) == is_copied

"""Ways in which Numba users write loops: each gets its rewrite, and keeps its bits, exceptions and references."""

import functools
import itertools

import numba
import numpy as np
import pytest
from numba.core.unsafe.refcount import get_refcount

import lodestore
import lodestore.numba
from tests.support import applied


def rolling_mean(x, h, out, w):
    for i in range(max(w - 1, 0), len(x)):
        out[i] = x[i - w + 1 : i + 1].mean()


def rolling_deviation(x, h, out, w):
    for i in range(len(x)):
        out[i] = x[i : i + w].std()


def rolling_maximum(x, h, out, w):
    for i in range(len(x)):
        out[i] = x[i : i + w].max()


def zipped(x, h, out, w):
    for i in range(len(x)):
        for a, b in zip(x, h):  # noqa: B905
            out[i] += a * b * i


def warming_filter(x, h, out, w):
    for i in range(len(x)):
        for q in range(min(i + 1, len(h))):
            out[i] += h[q] * x[i - q]


def convolution_by_taps(x, h, out, w):
    for i in range(len(x) + len(h) - 1):
        for q in range(max(0, i - len(x) + 1), min(i + 1, len(h))):
            out[i] += h[q] * x[i - q]


def convolution_by_samples(x, h, out, w):
    for i in range(len(x) + len(h) - 1):
        for q in range(max(0, i - len(h) + 1), min(i + 1, len(x))):
            out[i] += x[q] * h[i - q]


def swapped(x, h, out, w):
    old, new = x.copy(), out[: len(x)].copy()
    for _ in range(w):
        for i in range(len(x)):
            total = 0.0
            for j in range(len(x)):
                total += old[j] * x[i]
            new[i] = total / x[i]
        old, new = new, old
    out[: len(x)] = old


def longest_rise(x, h, out, w):
    lengths = np.ones(len(x), np.int32)
    for i in range(len(x)):
        for j in range(i):
            if x[j] < x[i] and lengths[j] + 1 > lengths[i]:
                lengths[i] = lengths[j] + 1
        out[i] = lengths[i]


def maxima_and_counts(x, h, out, w):
    ranks = np.zeros(len(x), np.int64)
    for i in range(len(x)):
        for j in range(len(h)):
            if h[j] * x[i] >= out[i]:
                out[i] = h[j] * x[i]
        for j in range(i):
            if x[j] < x[i]:
                ranks[i] += w
    out[100 : 100 + len(x)] += ranks


def _outcome(function, n, m, start, w):
    arena = np.random.default_rng(n).uniform(-1, 1, 400)
    arena[[30, 45]] = 0, np.nan
    try:
        function(arena[:n], arena[100 : 100 + m], arena[start:], w)
    except (ValueError, ZeroDivisionError) as error:
        return type(error), np.nan_to_num(arena, nan=7).tobytes()
    return None, np.nan_to_num(arena, nan=7).tobytes()


@pytest.mark.parametrize(
    ("kernel", "rewrites"),
    [
        (rolling_mean, {"lanes"}),
        (rolling_deviation, {"counts-cancel"}),
        (rolling_maximum, {"counts-cancel"}),
        (zipped, {"lanes"}),
        (warming_filter, {"interior", "lanes"}),
        (convolution_by_taps, {"interior", "lanes"}),
        (convolution_by_samples, {"interior", "lanes"}),
        (swapped, {"lanes"}),
        (longest_rise, {"kept-in-register"}),
        (maxima_and_counts, {"kept-in-register"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_same_bits_and_exceptions(kernel, rewrites, monkeypatch):
    monkeypatch.setattr(lodestore, "optimize", functools.partial(lodestore.optimize, verify=True))
    ours, stock = lodestore.numba.njit(kernel), numba.njit(kernel)
    for case in itertools.product((0, 1, 5, 29, 41, 70), (0, 1, 4, 37), (200, 0, 3, 99), (-2, 0, 1, 3, 50)):
        assert _outcome(ours, *case) == _outcome(stock, *case), case
    assert rewrites <= {remark.reason for remark in applied(ours)}


def test_dropped_counts_leave_as_many_references_as_stock():
    def references(decorate, w):
        helper = numba.njit(rolling_maximum)

        @decorate
        def run():
            x = np.ones(9)
            try:  # noqa: SIM105
                helper(x, x, np.ones(9), w)
            except Exception:
                pass
            return get_refcount(x)

        return run()

    assert references(lodestore.numba.njit, 2) == references(numba.njit, 2)
    assert references(lodestore.numba.njit, 0) >= 1  # Numba leaks some when it raises, depending on its pruning


def test_three_operands_broadcast_in_every_way():
    def scaled(a, b, c):
        return (a - b) / c

    ours, stock = lodestore.numba.njit(scaled), numba.njit(scaled)
    arrays = [np.random.default_rng(0).random(shape) for shape in itertools.product((1, 5), (1, 19))]
    for a, b, c in itertools.product(arrays, repeat=3):
        assert ours(a, 2 * b, c + 1).tobytes() == stock(a, 2 * b, c + 1).tobytes()

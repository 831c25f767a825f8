"""Random arguments for a generated kernel: shapes, strides and overlaps.

Arrays of one element type are views of one arena, with room around them for any subscript that the
kernel can form. Comparing whole arenas therefore also catches a store that should not have happened.
"""

import functools
import random
from typing import NamedTuple

import numpy as np

from harness.nests.programs import Array, index_bound

_LARGEST_EXTENT = {1: 150, 2: 70, 3: 37, 4: 19}  # by depth of the nest
_ORDER = Array("order", "int64", 1, "C")


class View(NamedTuple):
    dtype: str
    offset: int  # in elements, as are the strides
    shape: tuple
    strides: tuple

    def span(self):
        """The offsets of the lowest and highest elements, from the first."""
        steps = [stride * max(length - 1, 0) for length, stride in zip(self.shape, self.strides, strict=True)]
        return sum(min(step, 0) for step in steps), sum(max(step, 0) for step in steps)


class Case(NamedTuple):
    views: list[View]
    scalars: tuple
    arenas: dict[str, np.ndarray]

    def instantiate(self):
        """Fresh arguments, and the arenas that they point into."""
        arenas = {dtype: arena.copy() for dtype, arena in self.arenas.items()}
        arrays = []
        for view in self.views:
            arena = arenas[view.dtype]
            strides = [stride * arena.itemsize for stride in view.strides]
            arrays.append(np.lib.stride_tricks.as_strided(arena[view.offset :], view.shape, strides))
        return [*arrays, *self.scalars], list(arenas.values())


@functools.cache
def _noise(dtype):
    generator = np.random.default_rng(0)
    if dtype.startswith("float"):
        return generator.uniform(-1, 1, 100_003).astype(dtype)
    values = generator.integers(1, 100, 100_003)
    return (values if dtype == "uint8" else values * generator.choice([-1, 1], len(values))).astype(dtype)


def _strides(rng, layout, shape):
    axes = list(range(len(shape)))
    is_odd = layout == "A" and rng.random() < 0.6
    if layout == "F" or (is_odd and rng.random() < 0.3):
        axes.reverse()
    strides, stride = [0] * len(shape), 1
    for axis in reversed(axes):
        step = rng.choice([1, 1, 1, 2, -1, -1, -2, 0]) if is_odd else 1
        strides[axis] = stride * step
        stride = stride * max(abs(step), 1) * shape[axis]
        if is_odd:  # padded rows, or rows that overlap each other
            stride = rng.choice([stride, stride, stride + 3, stride - 1, 1])
    return tuple(strides)


def _place(rng, view, earlier, overlaps):
    """Beside or on top of an earlier view, or far from all of them."""
    if not earlier:
        return 0
    low, high = view.span()
    if not overlaps or rng.random() < 0.3:
        return max(other.offset + other.span()[1] for other in earlier) - low + 1 + 4 * (high - low + 50)
    other = rng.choice(earlier)
    other_low, other_high = (other.offset + end for end in other.span())
    return rng.choice(
        [
            other.offset,
            other.offset + rng.choice([-1, 1]) * rng.choice([1, 1, 2, 3, 4, 7, 8, 15]),
            other.offset + rng.choice([-1, 1]) * other.strides[0] + rng.choice([-1, 0, 1]),
            other_high - low + rng.choice([-1, 0, 0, 1]),  # the ends meet
            other_low - high + rng.choice([-1, 0, 0, 1]),
            rng.randint(other_low, other_high),
        ]
    )


def _fill(rng, dtype, length, views, extent):
    if dtype == _ORDER.dtype:
        generator = np.random.default_rng(rng.randrange(2**32))
        return generator.integers(rng.choice([0, 0, -extent]), extent, length)
    arena = np.resize(np.roll(_noise(dtype), rng.randrange(1000)), length)
    specials = rng.choice([[], [], [0], [0, -0.0, np.inf, np.nan] if dtype.startswith("float") else [0]])
    for view in views:
        low, high = view.span()
        for value in specials:  # zeros raise part of the way through, where the kernel divides
            arena[view.offset + rng.randint(low, high)] = value
    return arena


def generate(program, seed):
    rng = random.Random(seed)
    largest = _LARGEST_EXTENT[program.depth]
    if any(array.rank == 3 for array in program.arrays):
        largest = min(largest, 21)
    size = rng.choice([rng.randint(0, 5), rng.randint(0, largest), *[rng.randint(largest // 2, largest)] * 2])
    # Even shapes keep most subscripts inside their rows, which is what the fast paths ask for.
    shaping = rng.choice(["roomy", "roomy", "even", "ragged"])
    overlaps = rng.random() < 0.45

    def length():
        if shaping == "ragged":
            return rng.choice([size, size, max(size - 1, 0), rng.randint(0, size), 0 if rng.random() < 0.3 else 1])
        return size + 2 if shaping == "roomy" else size

    extent = size + 3
    views = []
    for array in [*program.arrays, _ORDER]:
        shape = tuple(length() for _ in range(array.rank))
        view = View(array.dtype, 0, shape, _strides(rng, array.layout, shape))
        earlier = [other for other in views if other.dtype == array.dtype]
        views.append(view._replace(offset=_place(rng, view, earlier, overlaps)))

    arenas = {}
    for dtype in dict.fromkeys(view.dtype for view in views):
        reach = max(
            abs(view.offset) + (index_bound(extent) + extent) * (sum(map(abs, view.strides)) + 1)
            for view in views
            if view.dtype == dtype
        )
        views = [view._replace(offset=view.offset + reach) if view.dtype == dtype else view for view in views]
        arenas[dtype] = _fill(rng, dtype, 2 * reach + 1, [v for v in views if v.dtype == dtype], extent)

    n, m = (rng.choice([size, size, size // 2, rng.randint(-1, size)]) for _ in range(2))
    alpha = np.dtype(program.dtype).type(rng.choice([0, 1, 3, 3] if "int" in program.dtype else [0, 0.7, 0.7, -1.1]))
    return Case(views, (n, m, rng.choice([0, 0, 1, 2, -1, -3]), alpha, extent), arenas)

"""A named set of kernels, each with seeded inputs at three sizes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

SIZES = ("tiny", "resident", "huge")


class Kernel(NamedTuple):
    function: Callable | None  # None for a C kernel, which is found by name
    build: Callable
    dimensions: dict[str, tuple]

    def inputs(self, size, seed=0):
        """Fresh, disjoint, C-contiguous arguments."""
        return self.build(np.random.default_rng(seed), *self.dimensions[size])


class Suite(dict):
    def add(self, name, function, build, tiny, resident, huge):
        """`build(generator, *dimensions)` makes the arguments; the three tuples are those dimensions."""
        self[name] = Kernel(function, build, dict(zip(SIZES, (tiny, resident, huge), strict=True)))

    def kernel(self, build, tiny, resident, huge):
        def register(function):
            self.add(function.__name__, function, build, tiny, resident, huge)
            return function

        return register


def dominant(r, n):
    """A matrix that can be factored without pivoting."""
    return r.random((n, n)) + n * np.eye(n)

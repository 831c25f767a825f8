"""Arrays as a kernel receives them, and the test at launch of whether they overlap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple


class ArrayParameter(NamedTuple):
    """From position `first`: two unused pointers, the size, the item size, the data, the shape and the strides."""

    first: int
    dimensions: int
    is_contiguous: bool

    @property
    def data(self) -> int:
        return self.first + 4

    @property
    def shape(self) -> range:
        return range(self.first + 5, self.first + 5 + self.dimensions)

    @property
    def axes(self) -> tuple[tuple[int, int], ...]:
        """The positions of each extent and its stride; none if the size says how far the array reaches."""
        return () if self.is_contiguous else tuple([(extent, extent + self.dimensions) for extent in self.shape])

    @property
    def end(self) -> int:
        return self.first + 5 + 2 * self.dimensions


class Disjointness(NamedTuple):
    """What a no-alias build assumes: no byte of a `written` array is in another of these arrays."""

    written: tuple[ArrayParameter, ...]
    read: tuple[ArrayParameter, ...]

    def checker(self) -> Callable[[Sequence[int]], bool]:
        """Whether it holds for a launch's parameters. That runs at every launch, hence plain tuples and no calls."""
        plan = [
            (array.data, array.first + 2, array.first + 3, array.axes, array in self.written)
            for array in self.written + self.read
        ]

        def holds(parameters: Sequence[int]) -> bool:
            written: list[tuple[int, int]] = []
            for data, size, item_size, axes, is_written in plan:
                low = parameters[data] or 0  # an empty array's is None
                if axes:
                    high = low + parameters[item_size]
                    for extent, stride in axes:
                        reach = (parameters[extent] - 1) * parameters[stride]
                        if reach > 0:
                            high += reach
                        else:
                            low += reach
                else:
                    high = low + parameters[size] * parameters[item_size]
                for start, end in written:
                    if low < end and start < high:
                        return False
                if is_written:
                    written.append((low, high))
            return True

        return holds

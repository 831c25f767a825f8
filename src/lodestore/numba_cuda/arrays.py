"""Arrays as a kernel receives them, and the test at launch of whether they overlap."""

from __future__ import annotations

from collections.abc import Sequence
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
    def end(self) -> int:
        return self.first + 5 + 2 * self.dimensions


class Disjointness(NamedTuple):
    """What a no-alias build assumes: no byte of a `written` array is in another of these arrays."""

    written: tuple[ArrayParameter, ...]
    read: tuple[ArrayParameter, ...]

    def holds(self, parameters: Sequence[int]) -> bool:
        """Runs at every launch, hence one loop without calls."""
        written: list[tuple[int, int]] = []
        for arrays in self:
            for first, dimensions, is_contiguous in arrays:
                low = parameters[first + 4] or 0  # an empty array's is None
                if is_contiguous:
                    high = low + parameters[first + 2] * parameters[first + 3]
                else:
                    high = low + parameters[first + 3]
                    for axis in range(first + 5, first + 5 + dimensions):
                        reach = (parameters[axis] - 1) * parameters[axis + dimensions]
                        if reach > 0:
                            high += reach
                        else:
                            low += reach
                for start, end in written:
                    if low < end and start < high:
                        return False
                if arrays is self.written:
                    written.append((low, high))
        return True

"""What each region of memory may hold, at any time during a launch."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd
from typing import Final

from lodestore.analysis.spaces.origins import (
    HOST,
    HOST_WORD,
    NOTHING,
    OUTSIDE,
    UNKNOWN,
    Origin,
    Place,
    join,
    space_bit,
)
from lodestore.ir import Instruction
from lodestore.targets import Target

#: A place, and the number of bytes from it.
Span = tuple[int, int, int]
# A region with more spans than this no longer tells further ones apart.
_MAX_SPANS: Final = 64


class _Region:
    __slots__ = ("anywhere", "escaped", "is_named", "is_read_only", "readers", "spans")

    def __init__(self, anywhere: Origin, is_named: bool, is_read_only: bool) -> None:
        #: What any of its bytes may be part of.
        self.anywhere = anywhere
        self.spans: dict[Span, Origin] = {}
        self.readers: dict[Instruction, None] = {}
        self.escaped = False
        self.is_named: Final = is_named
        self.is_read_only: Final = is_read_only


def _overlap(first: Span, second: Span) -> bool:
    if (not first[1] and first[0] + first[2] <= second[0]) or (not second[1] and second[0] + second[2] <= first[0]):
        return False
    period = gcd(first[1], second[1])
    if not period:
        return True
    distance = (second[0] - first[0]) % period
    return distance < first[2] or period - distance < second[2]


def _span(place: Place, offset: int, size: int | None) -> Span:
    return (place[0] + offset, 1, 1) if size is None else (place[0] + offset, place[1], size)


class Memory:
    """Contents only grow. `wake` is told of each reader whose answer may have changed."""

    def __init__(self, target: Target, wake: Callable[[Instruction], None]) -> None:
        self._wake = wake
        self._regions = [_Region(UNKNOWN, False, True), _Region(HOST_WORD, True, False)]
        self._global = space_bit(target.global_space)
        self._constant = space_bit(target.constant_space) if target.host_fills_constants else 0
        self._names_escaped = False
        #: The spaces of the addresses that were stored in global memory or given to other code.
        self.leaked_spaces = 0
        #: How many regions have been gone through, in the origins that were read and written.
        self.work = 0

    def new_region(self, anywhere: Origin = NOTHING, is_named: bool = False, is_read_only: bool = False) -> int:
        """`is_named` says that other code can reach it without being given its address."""
        self._regions.append(_Region(anywhere, is_named, is_read_only))
        if is_named and self._names_escaped:
            self._escape_regions([len(self._regions) - 1])
        return len(self._regions) - 1

    def spoil(self) -> None:
        """Allow for code that we cannot see, which may store any pointer wherever it can reach."""
        self._fill(self._regions[HOST], UNKNOWN)
        self._escape_names()

    def _escape_names(self) -> None:
        if not self._names_escaped:
            self._names_escaped = True
            self._escape_regions([number for number, region in enumerate(self._regions) if region.is_named])

    def escape(self, origin: Origin) -> None:
        """Let pointers of unknown origin reach all that `origin` leads to."""
        self.leaked_spaces |= origin.spaces
        self._escape_regions(list(origin.places))

    def _escape_regions(self, pending: list[int]) -> None:
        while pending:
            number = pending.pop()
            region = self._regions[number]
            if number > HOST and not region.escaped:
                region.escaped = True
                for held in [region.anywhere, *region.spans.values()]:
                    self.leaked_spaces |= held.spaces
                    pending.extend(held.places)
                if not region.is_read_only:
                    self._fill(region, UNKNOWN)

    def _fill(self, region: _Region, origin: Origin) -> None:
        merged = join(region.anywhere, origin)
        if merged is not region.anywhere:
            region.anywhere = merged
            for reader in region.readers:
                self._wake(reader)

    def _source(self, number: int, pointer: Origin, reader: Instruction) -> _Region:
        if number == OUTSIDE and pointer.spaces == self._global:
            number = HOST
        elif number == OUTSIDE and pointer.spaces == self._constant:
            return _Region(HOST_WORD, False, True)
        region = self._regions[number]
        region.readers[reader] = None
        return region

    def read(self, pointer: Origin, offset: int, size: int | None, reader: Instruction) -> Origin:
        """What the `size` bytes at `offset` from `pointer` may be part of."""
        found = NOTHING
        for number, place in pointer.places.items():
            region = self._source(number, pointer, reader)
            found = join(found, region.anywhere)
            wanted = _span(place, offset, size)
            for span, held in region.spans.items():
                if held is not found and _overlap(span, wanted):
                    found = join(found, held)
            self.work += len(found.places)
        return found

    def write(self, pointer: Origin, offset: int, size: int | None, origin: Origin) -> None:
        for number, place in pointer.places.items():
            if number == OUTSIDE and pointer.spaces != self._global:
                self._escape_names()  # assembly, or a call that writes nothing, may have found a variable by name
            if number <= HOST:
                self._publish(origin)
            elif not self._regions[number].is_read_only:
                self.store(number, _span(place, offset, size), origin)

    def _publish(self, origin: Origin) -> None:
        # Numbers and global addresses are what global memory is taken to hold anyway.
        if any(number != HOST for number in origin.places):
            self.escape(origin)
            self._fill(self._regions[HOST], origin)

    def store(self, number: int, span: Span, origin: Origin) -> None:
        """Write into one region, even a read-only one."""
        region = self._regions[number]
        self.work += len(origin.places)
        if region.escaped:
            self.escape(origin)
        if span not in region.spans and len(region.spans) >= _MAX_SPANS:
            self._fill(region, origin)
            return
        old = region.spans.get(span, NOTHING)
        merged = join(old, origin)
        if merged is not old:
            region.spans[span] = merged
            for reader in region.readers:
                self._wake(reader)

    def copy(self, destination: Origin, source: Origin, size: int | None, reader: Instruction) -> None:
        """Keep fields apart, where the source's place is exact."""
        for number, place in source.places.items():
            region = self._source(number, source, reader)
            self.write(destination, 0, size, region.anywhere)
            wanted = _span(place, 0, size)
            for span, held in list(region.spans.items()):
                if not _overlap(span, wanted):
                    continue
                if place[1] or span[1]:
                    self.write(destination, 0, size, held)
                else:
                    self.write(destination, span[0] - place[0], span[2], held)

    def pointers_held(self, pointer: Origin) -> list[tuple[int, Origin]]:
        """The offset and the origin of each address that is stored in what `pointer` points into."""
        return [
            (span[0], held)
            for number in pointer.places
            for span, held in self._regions[number].spans.items()
            if held.spaces
        ]

    @property
    def is_host_clean(self) -> bool:
        """Whether global memory holds global addresses alone."""
        return not self._regions[HOST].anywhere.places

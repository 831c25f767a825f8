"""A region's accesses grouped by array, and which of the arrays are kept apart."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import is_meminfo
from lodestore.analysis.alias import ANYWHERE, AliasAnalysis, Location
from lodestore.analysis.guards.guard import Guard, Span
from lodestore.ir import Access, Instruction, Value
from lodestore.ir import effects as fx

_MOST_ARRAYS: Final = 40


class Array:
    """Accesses from one base. Either `span` covers them all, or none has known bounds."""

    __slots__ = ("accesses", "apart", "locations", "span", "writes")

    def __init__(self, span: Span | None) -> None:
        self.span: Final = span
        self.accesses: Final[list[Access]] = []
        self.writes = False
        #: Enough to ask alias analysis about all of the accesses.
        self.locations: Final[dict[object, Location]] = {}
        #: The arrays that share no byte with it where the guard passes.
        self.apart: Final[list[Array]] = []


class Arrays:
    def __init__(
        self, guard: Guard, alias: AliasAnalysis, accesses: list[Access], use_tags: bool = True, by_row: bool = False
    ) -> None:
        """With `by_row`, accesses are of one array only if they are a constant distance apart."""
        self._guard = guard
        self._alias = alias
        self._homes: dict[Access, Array] = {}
        arrays: dict[object, Array] = {}
        for access in accesses:
            span, anchor = guard.span(access), alias.location(access).anchor
            key: object = (anchor.base, False) if span is None else (span.base, True)
            if by_row:
                address = guard.projection.recurrences.of(access.pointer)
                key = (key, address - address.constant_term)
            array = arrays.get(key)
            if array is None:
                array = arrays[key] = Array(span)
            elif array.span is not None and span is not None:
                array.span.include(span)
            array.accesses.append(access)
            array.writes |= access.writes
            tags = (anchor.base, access.space, *access.inst.attached.items())
            array.locations[tags] = Location(access.pointer, anchor, 0, ANYWHERE, access.inst if use_tags else None)
            self._homes[access] = array
        self.all: Final = list(arrays.values())

    def of(self, access: Access) -> Array:
        return self._homes[access]

    def may_overlap(self, one: Array, other: Array) -> bool:
        """As things stand, with what has been separated."""
        return other not in one.apart and any(
            self._alias.may_alias(first, second, True)
            for first in one.locations.values()
            for second in other.locations.values()
        )

    def overlapping_pairs(self) -> list[tuple[Array, Array]]:
        """Those of which one is written, among the first few arrays."""
        return [
            (one, other)
            for index, one in enumerate(self.all[:_MOST_ARRAYS])
            for other in self.all[:index]
            if (one.writes or other.writes) and self.may_overlap(one, other)
        ]

    def can_separate(self, one: Array, other: Array) -> bool:
        first, second = one.span, other.span
        if first is None or second is None or first is second:
            return False
        return first.base.type.space == second.base.type.space

    def separate(self, one: Array, other: Array) -> None:
        """Have the guard test that they are apart, unless that is known."""
        if self.may_overlap(one, other):
            assert one.span is not None and other.span is not None
            self._guard.separate(one.span, other.span)
            _note_apart(one, other)

    def note_fresh(self) -> None:
        """Record, with no test, what is apart because it was newly allocated in a way that LLVM cannot see."""
        objects = {array: self._objects(array) for array in self.all}
        for one in self.all:
            if not all(map(is_meminfo, objects[one])):
                continue
            for other in self.all:
                matters = (one.writes or other.writes) and other not in one.apart
                if matters and all(self._alias.are_distinct(a, b) for a in objects[one] for b in objects[other]):
                    _note_apart(one, other)

    def _objects(self, array: Array) -> list[Value]:
        return [each for location in array.locations.values() for each in self._alias.objects(location.pointer)]


def _note_apart(one: Array, other: Array) -> None:
    one.apart.append(other)
    other.apart.append(one)


def taggable_accesses(instructions: list[Instruction]) -> list[Access]:
    """Those that are all that their instruction does to memory, so that its alias scopes can speak of them."""
    found: list[Access] = []
    for inst in instructions:
        effects = inst.effects
        if effects & (fx.READS | fx.WRITES) and not effects & fx.UNLISTED:
            accesses = inst.accesses
            if len(accesses) == 1 and accesses[0].is_simple:
                found.append(accesses[0])
    return found

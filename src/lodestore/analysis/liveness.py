"""Whether anything can see what a write leaves in memory.

The search follows every path from the write, with the bytes that are not yet overwritten. A path ends well when
none are left, or when the memory dies. Once a path has passed the definition of a value in the write's address,
the same spelling is another address, and nothing counts as overwriting any more.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import is_allocation, library_function
from lodestore.analysis.alias import AliasAnalysis, Footprint, Location
from lodestore.analysis.masks import is_lanewise, overwrites
from lodestore.ir import FALSE, TRUE, Access, Alloca, Argument, Block, Call, Constant, Instruction, Value, VectorType
from lodestore.ir import effects as fx
from lodestore.ir.accesses import COPY, FILL, LIFETIME_END, LIFETIME_START, MASKED

_BUDGET: Final = 160
# For an object about which a search has used up the whole budget, since the next would most likely do so too.
_SECOND_BUDGET: Final = 32
_MOST_BYTES: Final = 1024
_RELEVANT: Final = fx.READS | fx.WRITES | fx.SYNCHRONIZES | fx.MAY_THROW
_MAY_JUMP: Final = fx.MAY_NOT_RETURN | fx.WRITES | fx.UNLISTED
_READ_NOTHING: Final = frozenset(["malloc", "calloc", "free"])
# In place of a set of bytes, for a write that only one whole overwrite can cover.
_ALL: Final = -1


class Event:
    """An instruction that matters to memory, and the next such in its block."""

    __slots__ = ("effects", "footprint", "inst", "next")

    def __init__(self, inst: Instruction, effects: int, next: Event | None) -> None:
        self.inst: Final = inst
        self.effects: Final = effects
        self.next = next
        self.footprint: Footprint | None = None


def _first_present(event: Event | None) -> Event | None:
    """Skips the events of erased instructions, and shortens the way for the next search."""
    found = event
    while found is not None and found.inst.parent is None:
        found = found.next
    while event is not None and event is not found:
        following = event.next
        event.next = found
        event = following
    return found


def _bytes_of(access: Access, size: int, certain: bool) -> int:
    """A bit for each byte that a small access is certain to write, or else that it may write."""
    type, mask = access.type, access.mask
    if access.kind == MASKED and isinstance(mask, Constant) and isinstance(type, VectorType):
        lane = size // type.count
        if access.inst.function.module.layout.bit_size(type.element) == 8 * lane and not (certain and access.length):
            found = 0
            for index in range(type.count):
                state = mask.element(index)
                if state is TRUE or (not certain and state is not FALSE):
                    found |= ((1 << lane) - 1) << (index * lane)
            return found
    return (1 << size) - 1 if access.is_dense or not certain else 0


def _dies_with_call(argument: Argument, exit: Instruction | None) -> bool:
    attributes = argument.attributes
    if attributes.has("byval"):
        return True
    if (exit is None or exit.opcode == "ret") and attributes.argument("dead_on_return") == "":
        return True
    return (exit is None or exit.opcode != "ret") and attributes.has("dead_on_unwind")


def _may_reach_caller(effects: int) -> bool:
    """Whether a caller may go on from here: by catching an exception, or after a `longjmp`."""
    return bool(effects & fx.MAY_THROW) or effects & _MAY_JUMP == _MAY_JUMP


def is_free(call: Call) -> bool:
    return len(call.argument_attributes) == 1 and library_function(call) == "free"


class Liveness:
    def __init__(self, alias: AliasAnalysis) -> None:
        self.alias: Final = alias
        self._first: dict[Block, Event | None] = {}
        self._events: dict[Instruction, Event] = {}
        self.costly: Final[set[Value]] = set()

    def events(self, block: Block) -> Event | None:
        if block not in self._first:
            event: Event | None = None
            inst = block.last
            while inst is not None:
                effects = inst.effects
                if effects & _RELEVANT:
                    event = Event(inst, effects, event)
                    if effects & fx.WRITES:
                        self._events[inst] = event
                inst = inst.previous
            self._first[block] = event
        return self._first[block]

    def event_of(self, write: Instruction) -> Event:
        self.events(write.block)
        return self._events[write]

    def dies_at(self, location: Location, exit: Instruction | None) -> bool:
        """Whether the memory is out of everyone's reach if the function is left at `exit`; for None, maybe at some."""
        for source in self.alias.addresses.objects(location.anchor):
            if isinstance(source, Argument):
                if not _dies_with_call(source, exit):
                    return False
            elif is_allocation(source):
                if exit is not None and self.alias.escapes.escapes(source, exit):
                    return False
            elif not isinstance(source, Alloca):
                return False
        return True

    def footprint(self, event: Event) -> Footprint:
        footprint = event.footprint
        if footprint is None:
            footprint = event.footprint = self.alias.footprint(event.inst)
        return footprint


class Search:
    """One question. After a no, `observer` is what may see the write; None if the budget ran out."""

    def __init__(self, liveness: Liveness, write: Instruction, location: Location) -> None:
        self._liveness = liveness
        self._alias = liveness.alias
        self._write = liveness.event_of(write)
        self._location = location
        accesses = write.accesses
        self._access = accesses[0] if accesses and accesses[0].writes else None
        self._budget = _SECOND_BUDGET if location.anchor.base in liveness.costly else _BUDGET
        self._has_ended = False
        self.observer: Instruction | None = None

    def is_dead(self) -> bool:
        found = self._search()
        if self._budget < 0:
            self._liveness.costly.add(self._location.anchor.base)
        return found

    def _search(self) -> bool:
        size, access = self._location.size, self._access
        live = _ALL
        if 0 <= size <= _MOST_BYTES:
            live = (1 << size) - 1 if access is None else _bytes_of(access, size, False)
        start = self._write.inst.block
        pending: list[tuple[Block, int, bool]] = []
        if live and not self._follow(start, self._write.next, live, False, pending):
            return False
        homes = self._defining_blocks() if pending else []
        seen: set[tuple[Block, int, bool]] = set()
        while pending:
            block, live, moved = pending.pop()
            moved = moved or block in homes
            if (block, live, moved) not in seen:
                seen.add((block, live, moved))
                if not self._follow(block, self._liveness.events(block), live, moved, pending):
                    return False
        # A write just before an endless loop is left for a signal handler or a debugger.
        return self._has_ended or not live

    def _defining_blocks(self) -> list[Block]:
        anchor, access = self._location.anchor, self._access
        values: list[Value | None] = [anchor.base, *[index for index, _ in anchor.terms]]
        if access is not None:
            values += [access.mask, access.length]
        return [value.block for value in values if isinstance(value, Instruction) and value.parent is not None]

    def _follow(
        self, block: Block, event: Event | None, live: int, moved: bool, pending: list[tuple[Block, int, bool]]
    ) -> bool:
        event = _first_present(event)
        while event is not None:
            self._budget -= 1
            if self._budget < 0:
                return False
            if self._observes(event, live, moved):
                self.observer = event.inst
                return False
            if event.effects & fx.WRITES:
                live = self._left_after(event, live, moved)
                if not live:
                    self._has_ended |= event is not self._write
                    return True
            event = _first_present(event.next)
        end = block.terminator
        self._budget -= len(end.operands)
        if self._budget < 0:
            return False
        successors = block.successors
        for successor in successors:
            pending.append((successor, live, moved))
        if not successors:
            self._has_ended = True
            if not self._liveness.dies_at(self._location, end):
                self.observer = end
                return False
        return True

    def _observes(self, event: Event, live: int, moved: bool) -> bool:
        inst, location = event.inst, self._location
        if isinstance(inst, Call) and library_function(inst) in _READ_NOTHING:
            return False
        if _may_reach_caller(event.effects) and not self._liveness.dies_at(location, inst):
            return True
        if live > 0 and (not live & 1 or live.bit_length() < location.size):
            low = (live & -live).bit_length() - 1
            location = Location(
                location.pointer, location.anchor, location.offset + low, live.bit_length() - low, location.inst
            )
        return self._alias.reads(self._liveness.footprint(event), location, moved)

    def _left_after(self, event: Event, live: int, moved: bool) -> int:
        inst, location = event.inst, self._location
        if isinstance(inst, Call) and not inst.accesses:
            return 0 if self._ends_life(inst, moved) else live
        for later in self._liveness.footprint(event).writes:
            if later.anchor.base is not location.anchor.base or moved:
                continue
            access = inst.accesses[0] if inst.accesses else None
            if access is None or not access.writes:
                break
            if access.is_dense and (later.contains(location) or self._is_whole_object(later)):
                return 0
            if later.anchor is not location.anchor:
                break
            if later.offset == location.offset and later.size == location.size and self._repeats(access):
                return 0
            distance = later.offset - location.offset
            if live > 0 and 0 <= later.size <= _MOST_BYTES and -later.size < distance < location.size:
                covered = _bytes_of(access, later.size, True)
                live &= ~(covered << distance if distance >= 0 else covered >> -distance)
        return live

    def _repeats(self, later: Access) -> bool:
        """Whether `later` has the write's own length or mask."""
        earlier = self._access
        if earlier is None:
            return False
        if is_lanewise(later) and is_lanewise(earlier):
            return later.type is earlier.type and overwrites(later, earlier)
        are_bulk = later.kind in (COPY, FILL) and earlier.kind in (COPY, FILL)
        return are_bulk and later.length is not None and later.length is earlier.length

    def _is_whole_object(self, later: Location) -> bool:
        slot = later.anchor.base
        if not isinstance(slot, Alloca) or later.anchor.terms or later.offset:
            return False
        size = slot.size
        return size is not None and later.size >= size

    def _ends_life(self, call: Call, moved: bool) -> bool:
        marker = call.marker
        if marker is not None and marker.kind in (LIFETIME_START, LIFETIME_END):
            ended = self._alias.location(marker)
            slot = ended.anchor.base
            if not isinstance(slot, Alloca) or (moved and slot.parent is not slot.function.entry):
                return False
            if ended.size >= 0 and not self._is_whole_object(ended):
                return not moved and ended.contains(self._location)
        elif not moved and is_free(call):
            ended = self._alias.at(call.operands[0])
        else:
            return False
        if ended.anchor.terms or ended.offset:
            return False
        base = ended.anchor.base
        if self._location.anchor.base is base:
            return True
        is_static = isinstance(base, Alloca) and base.parent is call.function.entry
        return is_static and self._alias.addresses.objects(self._location.anchor) == [base]

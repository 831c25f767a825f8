"""Where each load of a wavefront gets its vector from, and the least skew that keeps every dependence.

A *table* is what the inner loop stores to: one element for each row and column. Every load that may touch it must lie
a constant number of rows and columns from the store. Given that a row is longer than the loop plus that number of
columns, which the guard tests, the load then meets the store of exactly one other iteration.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import ZERO, Expr
from lodestore.analysis.guards.facts import tilt
from lodestore.analysis.nests.body import Refusal
from lodestore.analysis.waves.wave import Wave
from lodestore.ir import Access, Block, Instruction, Store

_MOST_ROWS: Final = 2
_MOST_COLUMNS: Final = 4
#: With a skew of one, each step would wait for the shuffle that hands the last one's results to the next lanes.
_LEAST_SKEW: Final = 2
#: So that the rows of a block cannot wrap round the address space.
_LONGEST_ROW: Final = 1 << 48


class Stream:
    """One vector for each step: what the lanes have at the address of `access`. The last `depth` are kept.

    It is either stored, or shifted by `rows` lanes from what `source` was `delay` steps ago, or read.
    """

    def __init__(self, access: Access) -> None:
        self.access: Final = access
        self.depth = 0
        self.source: Stream | None = None
        self.rows = 0
        self.delay = 0
        #: Whether all rows read the same elements, so that one load has those of all lanes.
        self.is_shared = False

    @property
    def table(self) -> Stream:
        """Where its values come from."""
        return self.source or self


class Streams:
    """Raises `Refusal`. Sets the wave's skew, and adds to its guard."""

    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self.all: Final[list[Stream]] = []
        #: The table of each store.
        self.stored: Final[dict[Instruction, Stream]] = {}
        #: For a load, its stream and how many steps old its vector is. All other loads are made lane by lane.
        self.taps: Final[dict[Instruction, tuple[Stream, int]]] = {}
        #: The loads of what the inner loop has stored: its table, and how many rows and columns ago.
        self.flows: Final[dict[Instruction, tuple[Stream, int, int]]] = {}
        wave.skew = _LEAST_SKEW
        self._find_tables()
        for store, other in wave.conflicts:
            if wave.is_inside(store.inst) and other.inst in wave.needed and wave.is_inside(other.inst):
                self._relate(self.stored[store.inst], other)
        for inst in wave.cell:
            if inst in wave.swapped and inst not in self.stored and inst not in self.flows:
                raise Refusal("carried-dependence", inst)
        self._tap_tables()
        self._tap_inputs()
        for stream, age in self.taps.values():
            stream.depth = max(stream.depth, age)
        for stream in self.all:
            stream.table.depth = max(stream.table.depth, stream.delay)

    def _find_tables(self) -> None:
        wave = self._wave
        tables: dict[Expr, Stream] = {}
        for inst in wave.cell:
            if isinstance(inst, Store):
                access = wave.accesses[inst]
                if not wave.step(access):
                    raise Refusal("irregular-table", inst)
                table = self.stored[inst] = tables.setdefault(wave.addresses[inst], Stream(access))
                if table.access.type is not access.type or wave.swapped.get(inst) != wave.swapped.get(
                    table.access.inst
                ):
                    raise Refusal("irregular-table", inst)
        self.all.extend(tables.values())
        for table in self.all:
            if not self._is_always_reached([inst.block for inst in self.stores(table)]):
                raise Refusal("irregular-table", table.access.inst, "not every element is stored")

    def stores(self, table: Stream) -> list[Instruction]:
        return [inst for inst, stream in self.stored.items() if stream is table]

    def served(self, stream: Stream) -> list[Instruction]:
        """The loads or stores for which the stream's own access stands."""
        return self.stores(stream) or [inst for inst, tap in self.taps.items() if tap[0] is stream]

    def _is_always_reached(self, blocks: list[Block]) -> bool:
        """Whether each iteration passes through one of `blocks`."""
        missed: set[Block] = set()
        for index, step in enumerate(self._wave.inner.steps):
            if step.block not in blocks and (index == 0 or any(one in missed for one in step.block.predecessors)):
                missed.add(step.block)
        return self._wave.inner.latch not in missed

    def _relate(self, table: Stream, other: Access) -> None:
        wave, store = self._wave, table.access.inst
        address, row, step = wave.addresses.get(other.inst), wave.across(store), wave.step(table.access)
        if address is None or address.base is not wave.addresses[store].base:
            raise Refusal("may-overlap", store)
        if row is None or other.type is not table.access.type or wave.stride(other.inst) != wave.stride(store):
            raise Refusal("carried-dependence", store)
        if store in wave.swapped and row.terms:
            raise Refusal("carried-dependence", store)
        rows, columns = _distance(wave.addresses[store] - address, row, step, store)
        if other.writes and (rows or columns):
            raise Refusal("carried-dependence", store)
        self._separate_rows(row, (wave.last_column + 1 + abs(columns)) * abs(step), store)
        if other.writes:
            return
        earlier = [wave.cell.index(one) < wave.cell.index(other.inst) for one in self.stores(table)]
        is_swapped = store in wave.swapped
        if is_swapped and wave.swapped[store] != wave.swapped[other.inst]:
            rows = 1
        is_own = not rows and not columns
        if is_own and any(earlier) != all(earlier):
            raise Refusal("irregular-table", other.inst, "an element is read between two stores to it")
        is_flow = (rows, columns) > (0, 0) or (is_own and earlier[0])
        if not row.terms and not is_flow:
            # What this row has not yet stored is left from the last one that used its array.
            rows, is_flow = 2 if is_swapped else 1, True
        if is_flow:
            self.flows[other.inst] = table, rows, columns
        if is_flow and rows:
            wave.skew = max(wave.skew, _LEAST_SKEW - columns)
        if (rows and not is_flow) or not row.terms:
            # A later row must not get there first.
            wave.skew = max(wave.skew, columns)

    def _separate_rows(self, row: Expr, used: Expr, store: Instruction) -> None:
        wave, length = self._wave, row * tilt(row)
        bounds = [length - used, -length + _LONGEST_ROW] if row.terms else []
        if row.varies_in(wave.loop) or not all(wave.require(each, wave.columns.header) for each in bounds):
            raise Refusal("carried-dependence", store)

    def _tap_tables(self) -> None:
        skew = self._wave.skew
        shifted: dict[tuple[Stream, int], Stream] = {}
        # The load that is farthest ahead leads, and those beside it get the same vectors later.
        for inst in sorted(self.flows, key=lambda load: self.flows[load][2]):
            table, rows, columns = self.flows[inst]
            stream = shifted.get((table, rows)) if rows else table
            if stream is None:
                stream = shifted[table, rows] = self._add(inst, table, rows, skew * rows + columns)
            self.taps[inst] = stream, skew * rows + columns - stream.delay

    def _tap_inputs(self) -> None:
        """Loads that walk along a row, and that every iteration could make."""
        wave = self._wave
        accesses = [wave.accesses[inst] for inst in wave.cell if inst in wave.accesses and inst not in self.taps]
        valid = {
            (wave.addresses.get(one.inst), one.size) for one in accesses if one.writes or wave.is_certain(one.inst)
        }
        loads = [
            one for one in accesses if one.reads and wave.step(one) and (wave.addresses[one.inst], one.size) in valid
        ]
        leaders: list[Stream] = []
        for load in sorted(loads, key=lambda one: -wave.addresses[one.inst].constant_term * wave.step(one)):
            address, step = wave.addresses[load.inst], wave.step(load)
            for stream in leaders:
                gap = (wave.addresses[stream.access.inst] - address).constant
                if gap in range(0, (_MOST_COLUMNS + 1) * step, step) and stream.access.type is load.type:
                    self.taps[load.inst] = stream, (gap or 0) // step
                    break
            else:
                leaders.append(self._add(load.inst, None, 0, 0))
                self.taps[load.inst] = leaders[-1], 0
                leaders[-1].is_shared = wave.across(load.inst) == ZERO and load.inst not in wave.rereads

    def _add(self, load: Instruction, source: Stream | None, rows: int, delay: int) -> Stream:
        stream = Stream(self._wave.accesses[load])
        stream.source, stream.rows, stream.delay = source, rows, delay
        self.all.append(stream)
        return stream


def _distance(gap: Expr, row: Expr, step: int, store: Instruction) -> tuple[int, int]:
    """`gap` in rows and columns."""
    for rows in sorted(range(-_MOST_ROWS, _MOST_ROWS + 1), key=abs):
        rest = (gap - row * rows).constant
        if rest is not None and rest % step == 0 and abs(rest // step) <= _MOST_COLUMNS:
            return rows, rest // step
    raise Refusal("carried-dependence", store)

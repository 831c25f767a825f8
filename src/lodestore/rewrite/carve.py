"""Carving a stack slot into cells, each a slot of its own that is only loaded and stored whole.

Scalar accesses that overlap form a run. A run that a vector access touches becomes one vector cell, with lanes
as fine as its finest access. Any other run is cut wherever an access begins or ends, so that a store never has
to merge with old contents, whose poison would spread. Bytes that only memcpy and memset touch, and runs that
cannot be held in registers, stay in the old slot.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from math import gcd
from typing import Final

from lodestore.analysis.masks import is_lanewise
from lodestore.analysis.slots import UNKNOWN_OFFSET, SlotUses
from lodestore.ir import (
    Access,
    Alloca,
    Builder,
    Call,
    DataLayout,
    FloatType,
    Instruction,
    Type,
    Value,
    VectorType,
    int_type,
    vector_type,
)
from lodestore.ir.accesses import COPY, FILL, MASKED, PLAIN
from lodestore.ir.flags import INBOUNDS
from lodestore.ir.layout import alignment_at
from lodestore.rewrite.aggregates import Leaf, assembled, leaf_value, leaves_of
from lodestore.rewrite.bulk import narrowed
from lodestore.rewrite.reinterpret import bytes_of, filled, is_plain_bytes, joined, lanes_from, reinterpret, with_lanes

_MOST_LANES: Final = 128
_WIDEST_SCALAR: Final = 128
# How many loads and stores the copies and fills of one slot may turn into, beyond a few for each access.
_EXPANSION_ALLOWANCE: Final = 512


class _Span:
    """The bytes of one access, or of one leaf of it. `type` is None where they must stay in memory."""

    __slots__ = ("access", "end", "start", "type")

    def __init__(self, access: Access, start: int, end: int, type: Type | None) -> None:
        self.access: Final = access
        self.start: Final = start
        self.end: Final = end
        self.type: Final = type


def _start_of(span: _Span) -> int:
    return span.start


class Cell:
    __slots__ = ("accesses", "end", "lane", "slot", "start", "type")

    def __init__(self, start: int, end: int, type: Type, lane: int = 0) -> None:
        self.start: Final = start
        self.end: Final = end
        self.type: Final = type
        #: The bytes in a lane, if parts of the cell are accessed.
        self.lane: Final = lane
        self.slot: Alloca | None = None
        #: Those that move the whole cell: new ones of `slot`, and those of the old slot that fit as they are.
        self.accesses: Final[list[Access]] = []

    def lanes_type(self, size: int) -> Type:
        """The type in which the cell holds `size` of its bytes."""
        if size == self.end - self.start:
            return self.type
        return self.type.scalar if size == self.lane else vector_type(size // self.lane, self.type.scalar)

    def _load(self, builder: Builder) -> Value:
        assert self.slot is not None
        load = builder.load(self.type, self.slot)
        self.accesses.append(load.accesses[0])
        return load

    def read(self, builder: Builder, start: int, end: int) -> Value:
        whole = self._load(builder)
        if end - start == self.end - self.start:
            return whole
        return lanes_from(builder, whole, (start - self.start) // self.lane, (end - start) // self.lane)

    def write(self, builder: Builder, start: int, end: int, value: Value) -> None:
        assert self.slot is not None
        value = reinterpret(builder, value, self.lanes_type(end - start))
        if value.type is not self.type:
            value = with_lanes(builder, self._load(builder), (start - self.start) // self.lane, value)
        self.accesses.append(builder.store(value, self.slot).accesses[0])


def _common_type(types: list[Type], size: int) -> Type | None:
    """A type that can hold any of `types`. Pointers stay pointers, to keep what they may reach."""
    pointers = [type for type in types if type.space >= 0]
    if pointers:
        return pointers[0] if all(type.space == pointers[0].space for type in pointers) else None
    return types[0] if types and all(type is types[0] for type in types) else int_type(8 * size)


def _without_floats(cell: Cell) -> Cell:
    scalar = cell.type.scalar
    if not isinstance(scalar, FloatType):
        return cell
    return Cell(cell.start, cell.end, cell.type.with_scalar(int_type(scalar.bits)), cell.lane)


class Carving:
    """A plan. It is worth applying if it has `cells`; `obstacle` is an access that keeps bytes in memory."""

    def __init__(self, uses: SlotUses, layout: DataLayout, keeps_float_bits: bool) -> None:
        self._slot = uses.slot
        self._layout = layout
        self._keeps_float_bits = keeps_float_bits
        self.cells: list[Cell] = []
        self.obstacle: Access | None = None
        #: Whether the obstacle moves more parts than are worth keeping in registers.
        self.is_too_large = False
        self._cell_ends: list[int] = []
        self._typed: list[tuple[Access, int, list[Leaf]]] = []
        self._bulk: list[_Span] = []
        spans = self._spans(uses)
        self._bulk_edges = sorted([span.start for span in self._bulk] + [span.end for span in self._bulk])
        self._bulk_starts = sorted([span.start for span in self._bulk])
        self._bulk_ends = sorted([span.end for span in self._bulk])
        spans.sort(key=_start_of)
        run: list[_Span] = []
        end = 0
        for span in spans:
            if run and span.start >= end:
                self._add_run(run, end)
                run = []
            run.append(span)
            end = max(end, span.end)
        if run:
            self._add_run(run, end)
        self._cell_ends = [cell.end for cell in self.cells]
        budget = _EXPANSION_ALLOWANCE + 4 * len(uses.accesses)
        for span in self._bulk:
            budget -= len(self._cells_in(span.start, span.end))
            if budget < 0:
                self.obstacle, self.cells, self.is_too_large = span.access, [], True
                break

    def _spans(self, uses: SlotUses) -> list[_Span]:
        spans: list[_Span] = []
        limit = uses.slot.size
        sides: dict[Instruction, int] = {}
        for access in uses.accesses:
            if access.kind != PLAIN:
                sides[access.inst] = sides.get(access.inst, 0) + 1
        for index, access in enumerate(uses.accesses):
            start = uses.offsets[index]
            size, type, kind = access.size, access.type, access.kind
            if start == UNKNOWN_OFFSET or size is None or limit is None or start + size > limit:
                self.obstacle = access
                return []
            # The lanes that a load gives past its length are poison, so it may as well give them all.
            is_typed = is_lanewise(access) and (access.length is None or access.reads)
            leaves = leaves_of(type, self._layout) if type is not None and is_typed else None
            if access.volatile or (kind != PLAIN and sides[access.inst] > 1):
                spans.append(_Span(access, start, start + size, None))
            elif leaves is not None:
                self._typed.append((access, start, leaves))
                for leaf in leaves:
                    at = start + leaf.offset
                    spans.append(_Span(access, at, at + self._layout.store_size(leaf.type), leaf.type))
            elif kind in (COPY, FILL) and access.is_simple:
                self._bulk.append(_Span(access, start, start + size, None))
            else:
                spans.append(_Span(access, start, start + size, None))
        return spans

    def _add_run(self, run: list[_Span], end: int) -> None:
        cells = self._cells_for(run, run[0].start, end)
        if cells is not None:
            self.cells.extend(cells)
        elif self.obstacle is None:
            self.obstacle = ([span for span in run if span.type is None] or run)[0].access

    def _cells_for(self, run: list[_Span], start: int, end: int) -> list[Cell] | None:
        types = [span.type for span in run if span.type is not None]
        if len(types) < len(run):
            return None
        in_bulk = bisect_left(self._bulk_starts, end) > bisect_right(self._bulk_ends, start)
        if not in_bulk and all(span.start == start and span.type is types[0] for span in run):
            return [Cell(start, end, types[0])]
        if not all(is_plain_bytes(type, self._layout) for type in types):
            return None
        edges = self._bulk_edges
        inner = edges[bisect_right(edges, start) : bisect_left(edges, end)]
        cuts = sorted({*inner, *[span.start for span in run], *[span.end for span in run]})
        has_vectors = any(isinstance(type, VectorType) for type in types)
        cells = self._vector_cell(run, types, cuts) if has_vectors else self._scalar_cells(run, cuts)
        return cells if cells is None or self._keeps_float_bits else [_without_floats(cell) for cell in cells]

    def _vector_cell(self, run: list[_Span], types: list[Type], cuts: list[int]) -> list[Cell] | None:
        start, end = cuts[0], cuts[-1]
        sizes = [self._layout.store_size(type.scalar) for type in types]
        lane = gcd(*sizes, *[cut - start for cut in cuts])
        for span, type, size in zip(run, types, sizes, strict=True):
            if size != lane and (type.space >= 0 or span.access.kind == MASKED):
                return None
        element = _common_type([type.scalar for type, size in zip(types, sizes, strict=True) if size == lane], lane)
        if element is None or (end - start) // lane > _MOST_LANES:
            return None
        if element.space >= 0 and any(type.scalar is not element for type in types):
            return None
        return [Cell(start, end, element if end - start == lane else vector_type((end - start) // lane, element), lane)]

    def _scalar_cells(self, run: list[_Span], cuts: list[int]) -> list[Cell] | None:
        exact: dict[int, list[Type]] = {}
        for span in run:
            assert span.type is not None
            if cuts[bisect_right(cuts, span.start)] == span.end:
                exact.setdefault(span.start, []).append(span.type)
            elif span.type.space >= 0 or span.end - span.start > _WIDEST_SCALAR:
                return None
        cells: list[Cell] = []
        for index in range(len(cuts) - 1):
            start, end = cuts[index], cuts[index + 1]
            type = _common_type(exact.get(start, []), end - start)
            if type is None:
                return None
            cells.append(Cell(start, end, type))
        return cells

    def _cells_in(self, start: int, end: int) -> list[Cell]:
        first = last = bisect_right(self._cell_ends, start)
        while start < end and last < len(self.cells) and self.cells[last].start < end:
            last += 1
        return self.cells[first:last]

    def apply(self) -> list[Value]:
        """Give each cell its slot and its accesses, to be promoted. Returns the values whose uses have changed."""
        builder = Builder(self._slot)
        name = self._slot.name
        for cell in self.cells:
            cell.slot = builder.alloca(cell.type, name=f"{name}.{cell.start}" if name and not name.isdigit() else "")
        touched: list[Value] = []
        for access, start, leaves in self._typed:
            self._rewrite_typed(access, start, leaves, touched)
        for span in self._bulk:
            self._rewrite_bulk(span, touched)
        return touched

    def _rewrite_typed(self, access: Access, start: int, leaves: list[Leaf], touched: list[Value]) -> None:
        size, inst, data = access.size, access.inst, access.data
        assert size is not None
        cells = self._cells_in(start, start + size)
        if leaves and not cells:
            return
        if len(cells) == 1 and cells[0].type is access.type and access.kind == PLAIN:
            cells[0].accesses.append(access)
            return
        builder = Builder(inst)
        access = inst.accesses[0]  # its mask may have been a load from this slot
        values: list[Value] = []
        for leaf in leaves:
            if data is None:
                values.append(self._read(builder, access, start, leaf))
                continue
            value = leaf_value(builder, data.value, leaf)
            if access.mask is not None:
                value = builder.select(access.mask, value, self._read(builder, access, start, leaf))
            self._write(builder, access, start, leaf, value)
        if data is None:
            result = assembled(builder, inst.type, leaves, values)
            if access.mask is not None and access.passthrough is not None:
                result = builder.select(access.mask, result, access.passthrough)
            inst.replace_all_uses_with(result)
        touched.extend(inst.operands)
        inst.erase()

    def _read(self, builder: Builder, access: Access, base: int, leaf: Leaf) -> Value:
        start = base + leaf.offset
        end = start + self._layout.store_size(leaf.type)
        cells = self._cells_in(start, end)
        if not cells:
            return _load_at(builder, access, leaf.offset, leaf.type)
        return joined(
            builder, [cell.read(builder, max(start, cell.start), min(end, cell.end)) for cell in cells], leaf.type
        )

    def _write(self, builder: Builder, access: Access, base: int, leaf: Leaf, value: Value) -> None:
        start = base + leaf.offset
        end = start + self._layout.store_size(leaf.type)
        cells = self._cells_in(start, end)
        if not cells:
            _store_at(builder, access, leaf.offset, value)
        elif len(cells) == 1:
            cells[0].write(builder, start, end, value)
        else:
            for cell in cells:
                cell.write(builder, cell.start, cell.end, bytes_of(builder, value, cell.start - start, cell.type))

    def _rewrite_bulk(self, span: _Span, touched: list[Value]) -> None:
        cells = self._cells_in(span.start, span.end)
        access, inst = span.access, span.access.inst
        if not cells:
            return
        assert isinstance(inst, Call)
        other = [side for side in inst.accesses if side.reads != access.reads]
        builder = Builder(inst)
        done = span.start
        for cell in cells:
            start, end = max(span.start, cell.start), min(span.end, cell.end)
            if done < start:
                narrowed(builder, inst, done - span.start, start - done)
            type = cell.lanes_type(end - start)
            if access.data is not None:
                cell.write(builder, start, end, filled(builder, access.data.value, type))
            elif access.writes:
                cell.write(builder, start, end, _load_at(builder, other[0], start - span.start, type))
            else:
                _store_at(builder, other[0], start - span.start, cell.read(builder, start, end))
            done = end
        if done < span.end:
            narrowed(builder, inst, done - span.start, span.end - done)
        touched.extend(inst.operands)
        inst.erase()


def _load_at(builder: Builder, access: Access, offset: int, type: Type) -> Value:
    return builder.load(type, builder.add_bytes(access.pointer, offset, INBOUNDS), alignment_at(access.align, offset))


def _store_at(builder: Builder, access: Access, offset: int, value: Value) -> None:
    builder.store(value, builder.add_bytes(access.pointer, offset, INBOUNDS), alignment_at(access.align, offset))

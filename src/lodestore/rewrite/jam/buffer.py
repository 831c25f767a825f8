"""The size of a panel, and the buffer that its data is packed into."""

from __future__ import annotations

from functools import partial
from typing import Final

from lodestore.analysis.nests.body import Step
from lodestore.analysis.nests.panels import Panels, SharedLoad
from lodestore.ir import I64, PTR, TRUE, VOID, Function, Instruction, Module, Value, const_int, vector_type, zero
from lodestore.ir.types import function_type
from lodestore.rewrite.jam.frame import FIRST, Frame

#: Half of a small second-level cache, and less than what makes the C library ask the kernel for memory.
_PANEL_BYTES: Final = 120 << 10
#: Of the innermost loop. With more, even one strip would take megabytes.
_MOST_PACKED_TRIPS: Final = 1 << 15
_LINE_BYTES: Final = 64
_SIGNATURES: Final = {"malloc": function_type(PTR, [I64]), "free": function_type(VOID, [PTR])}


def has_allocator(module: Module) -> bool:
    """Whether `malloc` and `free` can only mean the C library's."""
    for name, signature in _SIGNATURES.items():
        known = module.symbols.get("@" + name)
        if known is not None and not (
            isinstance(known, Function) and known.is_declaration and known.signature is signature
        ):
            return False
    return True


class Buffer:
    """Making one emits the computation of the sizes, so it is done before the loops."""

    def __init__(self, frame: Frame, panels: Panels, lanes: Step, width: int) -> None:
        state, builder = frame.state, frame.state.builder
        self._frame = frame
        self._state = state
        self._lanes = lanes
        self._width = width
        self.loads: Final = {load.inst: load for load in panels.loads}
        self._conditions = panels.conditions
        self._trips: dict[SharedLoad, Value] = {}
        self._offsets: dict[SharedLoad, Value] = {}
        self._fits: Value = TRUE
        self._lane_bytes: Value = FIRST
        for load in panels.loads:
            last = builder.unary("freeze", state.expand(load.last, I64, 0))
            self._fits = builder.binary("and", self._fits, builder.compare("ult", last, _MOST_PACKED_TRIPS))
            self._trips[load] = builder.binary("add", state.least(last, const_int(I64, _MOST_PACKED_TRIPS)), 1)
            self._offsets[load] = builder.binary("mul", self._lane_bytes, width)
            self._lane_bytes = builder.binary(
                "add", self._lane_bytes, builder.binary("mul", self._trips[load], load.size)
            )
        self._memory: Value = zero(PTR)
        self._start: Value = zero(PTR)
        self._strip: Value = zero(PTR)

    def panel_lanes(self) -> Value:
        """How many iterations make a panel: a whole number of strips, and at least one."""
        builder = self._state.builder
        strips = builder.binary("udiv", const_int(I64, _PANEL_BYTES // self._width), self._lane_bytes)
        return builder.binary(
            "mul", builder.select(builder.compare("eq", strips, 0), const_int(I64, 1), strips), self._width
        )

    def is_reached(self) -> Value:
        """Whether the loops run at all. If not, their sizes mean nothing."""
        reached: Value = TRUE
        for path in self._conditions:
            reached = self._state.both(reached, self._state.path(path, 0))
        return reached

    def allocate(self, lanes: Value, is_wanted: Value) -> Value:
        """Get room for that many iterations. Returns whether packing can be done; if so, `free` must follow."""
        state, builder = self._state, self._state.builder
        key = (self._lane_bytes, -1)
        state.values[key] = zero(PTR)

        def call() -> None:
            size = builder.binary("add", builder.binary("mul", lanes, self._lane_bytes), _LINE_BYTES)
            state.values[key] = builder.call(builder.module.declare("malloc", _SIGNATURES["malloc"]), [size])

        state.either(builder.binary("and", is_wanted, self._fits), call)
        self._memory = state.values.pop(key)
        below = builder.binary("sub", FIRST, builder.cast("ptrtoint", self._memory, I64))
        self._start = builder.add_bytes(self._memory, builder.binary("and", below, _LINE_BYTES - 1))
        return builder.compare("ne", self._memory, zero(PTR))

    def free(self) -> None:
        builder = self._state.builder
        builder.call(builder.module.declare("free", _SIGNATURES["free"]), [self._memory])

    def seek(self, lane: Value) -> None:
        """Go to the strip that starts that many iterations into the panel."""
        builder = self._state.builder
        self._strip = builder.add_bytes(self._start, builder.binary("mul", lane, self._lane_bytes))

    def fill(self, first: Value) -> None:
        """Copy the data of the iterations from `first` to the current strip."""
        assert self._lanes.loop is not None
        self._state.counters[self._lanes.loop] = first
        for load, trips in self._trips.items():
            self._frame.blocks(trips, [FIRST], 1, False, partial(self._copy, load))

    def _copy(self, load: SharedLoad, iteration: Value, progress: list[Value]) -> list[Value]:
        state, builder, type = self._state, self._state.builder, load.inst.type
        assert load.loop.loop is not None
        state.counters[load.loop.loop] = iteration
        state.follow(load.inst)
        source, align = state.expand(load.address, PTR, 0), load.inst.accesses[0].align
        if load.stride.constant == load.size:
            data: Value = builder.load(vector_type(self._width, type), source, align)
        else:
            places = state.strided(source, state.expand(load.stride, I64, 0), self._width)
            data = state.pack([builder.load(type, place, align) for place in places])
        builder.store(data, self._place(load), 1)
        return []

    def read(self, inst: Instruction) -> Value:
        """The lanes of a load in the current iteration of its loop."""
        return self._state.builder.load(vector_type(self._width, inst.type), self._place(self.loads[inst]), 1)

    def _place(self, load: SharedLoad) -> Value:
        builder = self._state.builder
        assert load.loop.loop is not None
        offset = builder.binary("mul", self._state.counters[load.loop.loop], load.size * self._width)
        return builder.add_bytes(builder.add_bytes(self._strip, self._offsets[load]), offset)

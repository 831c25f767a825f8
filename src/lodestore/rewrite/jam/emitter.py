"""The loops that run a plan: over panels, over blocks of rows, and over strips of lanes."""

from __future__ import annotations

from functools import partial
from typing import Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.nests.body import Step
from lodestore.analysis.nests.panels import LEAST_REUSE, Panels
from lodestore.analysis.nests.plan import Lanes, Plan
from lodestore.analysis.nests.stages import Stage
from lodestore.ir import I64, Builder, Value, const_int
from lodestore.rewrite.jam.buffer import Buffer
from lodestore.rewrite.jam.frame import FIRST
from lodestore.rewrite.jam.operations import set_inductions
from lodestore.rewrite.jam.steps import StepEmitter

_LONG_ROW_BYTES: Final = 1 << 13
_CACHED_BYTES: Final = 1 << 20


def jam(plan: Plan) -> None:
    """The loop must be able to have a preheader."""
    _Emitter(plan).emit()


class _Emitter(StepEmitter):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        #: In a tile, the iterations of the loop of lanes that the current panel starts and ends at.
        self._panel: tuple[Value, Value] | None = None

    def emit(self) -> None:
        plan, frame, state = self._plan, self._frame, self._state
        count = frame.open(plan.least_count)
        if plan.stream is not None:
            frame.resume_unless(self._is_fed(*plan.stream))
        state.runs_in_vain = bool(self._nest.exits) or plan.lanes is not None
        state.row_loop = None if plan.rows is None else self._nest.loop
        if plan.rows is None and plan.lanes is not None:
            frame.progress = self._lanes(plan.lanes, count)
        elif plan.panels is not None and plan.lanes is not None:
            frame.progress = self._panels(plan.panels, plan.lanes, count)
        else:
            frame.progress = self._all_rows(plan.stages.together, plan.stages.alone, count)
        frame.close(count)

    def _is_fed(self, stride: Expr, end: Expr) -> Value:
        """Whether memory keeps up with several rows at once. Short ones share pages, and the prefetcher loses them."""
        state, builder = self._state, self._state.builder
        is_long = builder.compare("sge", state.expand(stride, I64, 0), _LONG_ROW_BYTES)
        is_cached = builder.compare("sle", state.expand(end, I64, 0), _CACHED_BYTES)
        return builder.unary("freeze", builder.binary("or", is_long, is_cached))

    def _lanes(self, lanes: Lanes, count: Value) -> list[Value]:
        plan, builder, root = self._plan, self._state.builder, self._nest.root
        progress, widths = self._frame.progress, plan.widths
        if plan.panels is not None:
            buffer = self._memory.buffer = Buffer(self._frame, plan.panels, root, widths[0])
            is_wanted = self._state.both(buffer.is_reached(), builder.compare("uge", count, LEAST_REUSE * widths[0]))
            packed = builder.select(buffer.allocate(const_int(I64, widths[0]), is_wanted), count, FIRST)
            emit = partial(self._lane_block, lanes, root, widths[0], False)
            progress = self._frame.blocks(packed, progress, widths[0], False, emit)
            buffer.free()
            self._memory.buffer, widths = None, widths[1:]
        return self._strips(lanes, widths, count, progress, root)

    def _panels(self, panels: Panels, lanes: Lanes, count: Value) -> list[Value]:
        nest, frame, state, builder = self._nest, self._frame, self._state, self._state.builder
        width, loop = self._plan.widths[0], nest.step_for(lanes.nest.loop)
        before, main, after = panels.sweeps
        buffer = Buffer(frame, panels, loop, width)
        total, span = builder.unary("freeze", state.expand(nest.lasts[loop] + 1, I64, 0)), buffer.panel_lanes()
        if panels.is_packed:
            room = state.least(span, builder.binary("add", total, width))
            frame.resume_unless(buffer.allocate(room, buffer.is_reached()))
            self._memory.buffer = buffer
        else:
            frame.resume_unless(buffer.is_reached())
        self._sweep(before, count)
        start, _ = state.begin_loop(FIRST)
        end = builder.binary("add", start, state.least(span, builder.binary("sub", total, start)))
        self._panel = start, end

        def fill(first: Value, progress: list[Value]) -> list[Value]:
            buffer.seek(builder.binary("sub", progress[0], start))
            buffer.fill(first)
            return []

        if panels.is_packed:
            frame.blocks(end, [start], width, True, fill)
        self._sweep(main, count)
        start.add_incoming(end, state.block)
        finished = state.new_block("after")
        frame.close_loop(builder.branch(builder.compare("ne", end, total), start.block, finished))
        state.enter(finished)
        if panels.is_packed:
            buffer.free()
        shared = Stage([step for step in after.steps if step not in nest.root.tail], after.part)
        return self._all_rows([shared], [Stage(after.steps[len(shared.steps) :], after.part)], count)

    def _sweep(self, stage: Stage, count: Value) -> None:
        """A stage that hands nothing on, for all blocks of rows."""

        def emit(first: Value, progress: list[Value]) -> list[Value]:
            self._begin_rows(first)
            self._stage(stage, self._rows)
            return []

        if stage.steps:
            self._frame.blocks(count, [FIRST], len(self._rows), False, emit)

    def _all_rows(self, together: list[Stage], alone: list[Stage], count: Value) -> list[Value]:
        emit = partial(self._row_block, together, alone)
        return self._frame.blocks(count, self._frame.progress, len(self._rows), False, emit)

    def _begin_rows(self, first: Value) -> None:
        self._state.counters[self._nest.loop] = first
        set_inductions(self._state, self._nest, self._rows)

    def _row_block(self, together: list[Stage], alone: list[Stage], first: Value, progress: list[Value]) -> list[Value]:
        state = self._state
        self._frame.progress = progress
        self._begin_rows(first)
        unfinished: Step | None = None
        for stage in together:
            for row in self._rows:
                self._finish(unfinished, row)
            unfinished = self._stage(stage, self._rows)
        handed, part = progress[1:], self._part
        for row in self._rows:
            self._frame.progress = [state.builder.binary("add", first, row), *handed]
            self._part = part
            self._finish(unfinished, row)
            handed = self._alone(alone, row, handed)
        return handed

    def _alone(self, stages: list[Stage], row: int, carried: list[Value]) -> list[Value]:
        for phi, value in zip(self._nest.carried, carried, strict=True):
            self._state.values[phi, row] = value
        for stage in stages:
            self._stage(stage, [row])
        return [self._state.get(self._body.following(phi), row) for phi in self._nest.carried]

    def _shared_loop(self, step: Step, rows: list[int], mask: Value | None) -> None:
        lanes = self._plan.lanes
        if lanes is not None and lanes.nest.loop is step.loop:
            start, end = self._panel or (FIRST, self._state.expand(lanes.nest.lasts[lanes.nest.root] + 1, I64, 0))
            self._strips(lanes, self._plan.widths, end, [start], step)
        else:
            super()._shared_loop(step, rows, mask)

    def _strips(self, lanes: Lanes, widths: list[int], count: Value, progress: list[Value], loop: Step) -> list[Value]:
        """All of a loop that vectors can do: the nest's own, or in a tile one inside."""
        # Reaching back costs a little in each round of a loop, which counts where the rounds are short.
        is_brief = lanes.may_overlap and not loop.has_loops
        for width in widths:
            overlaps = lanes.may_overlap and width == widths[-1] and not is_brief
            emit = partial(self._lane_block, lanes, loop, width, overlaps)
            progress = self._frame.blocks(count, progress, width, overlaps, emit)
        if is_brief:
            self._last_vector(lanes, count, progress, loop)
            return [count]
        return progress

    def _last_vector(self, lanes: Lanes, count: Value, progress: list[Value], loop: Step) -> None:
        state, width = self._state, self._plan.widths[-1]

        def emit() -> None:
            outside = state.values.copy()
            self._lane_block(lanes, loop, width, True, state.builder.binary("sub", count, width), progress)
            state.values = outside

        state.either(state.builder.compare("ne", progress[0], count), emit)

    def _lane_block(
        self, lanes: Lanes, loop: Step, width: int, overlaps: bool, first: Value, progress: list[Value]
    ) -> list[Value]:
        state, builder, memory = self._state, self._state.builder, self._memory
        memory.lanes, state.width = lanes.nest, width
        if memory.buffer is not None and self._panel is not None:
            memory.buffer.seek(builder.binary("sub", progress[0], self._panel[0]))
        elif memory.buffer is not None:
            memory.buffer.seek(FIRST)
            memory.buffer.fill(first)
        state.counters[lanes.nest.loop] = first
        repeated = builder.binary("sub", progress[0], first)
        if overlaps and (lanes.nest.rereads or lanes.serial):  # otherwise finished lanes just store the same again
            memory.fresh = builder.compare("uge", state.numbers(I64, list(range(width))), state.widen(repeated))
        set_inductions(state, lanes.nest, self._rows)
        if loop is self._nest.root:
            self._frame.progress = progress
            if lanes.stages.probe is not None:
                before = state.values.copy()
                self._stage(lanes.stages.probe, self._rows)
                state.values = before
            for stage in lanes.stages.together:
                self._stage(stage, self._rows)
        else:
            self._steps(loop.steps, self._rows, None)
        memory.lanes, memory.fresh, state.width = None, None, 1
        return self._lane_by_lane(width, first, repeated, progress[1:]) if lanes.serial else []

    def _lane_by_lane(self, width: int, first: Value, start: Value, carried: list[Value]) -> list[Value]:
        state, entering = self._state, self._state.block

        def emit(lane: Value, handed: list[Value]) -> list[Value]:
            state.lane = lane, Builder(entering.terminator)
            current = state.counters[self._nest.loop] = state.builder.binary("add", first, lane)
            self._frame.progress = [current, *handed]
            set_inductions(state, self._nest, self._rows)
            handed = self._alone(self._plan.stages.alone, 0, handed)
            state.lane = None
            return handed

        return self._frame.counted(start, const_int(I64, width), carried, emit)

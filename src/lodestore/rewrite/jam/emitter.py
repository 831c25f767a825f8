"""The loops that run a plan: over blocks of rows, and over strips of lanes."""

from __future__ import annotations

from functools import partial

from lodestore.analysis.nests.body import Step
from lodestore.analysis.nests.plan import Lanes, Plan
from lodestore.ir import I64, Builder, Value
from lodestore.rewrite.jam.frame import FIRST
from lodestore.rewrite.jam.operations import set_inductions
from lodestore.rewrite.jam.steps import StepEmitter


def jam(plan: Plan) -> None:
    """The loop must be able to have a preheader."""
    _Emitter(plan).emit()


class _Emitter(StepEmitter):
    def emit(self) -> None:
        plan, frame, state = self._plan, self._frame, self._state
        count = frame.open(plan.row_count if plan.rows is not None else plan.widths[-1])
        state.runs_in_vain = bool(self._nest.exits) or plan.lanes is not None
        if plan.rows is not None:
            state.row_loop = self._nest.loop
            frame.progress = frame.blocks(count, frame.progress, plan.row_count, False, self._row_block)
        elif plan.lanes is not None:
            frame.progress = self._strips(plan.lanes, count, frame.progress, self._nest.root)
        frame.close(count)

    def _row_block(self, first: Value, progress: list[Value]) -> list[Value]:
        nest, state = self._nest, self._state
        self._frame.progress = progress
        state.counters[nest.loop] = first
        set_inductions(state, nest, self._rows)
        unfinished: Step | None = None
        for stage in self._plan.stages.together:
            for row in self._rows:
                self._finish(unfinished, row)
            unfinished = self._stage(stage, self._rows)
        handed, part = progress[1:], self._part
        for row in self._rows:
            self._frame.progress = [state.builder.binary("add", first, row), *handed]
            self._part = part
            self._finish(unfinished, row)
            handed = self._alone(row, handed)
        return handed

    def _alone(self, row: int, carried: list[Value]) -> list[Value]:
        for phi, value in zip(self._nest.carried, carried, strict=True):
            self._state.values[phi, row] = value
        for stage in self._plan.stages.alone:
            self._stage(stage, [row])
        return [self._state.get(self._body.following(phi), row) for phi in self._nest.carried]

    def _shared_loop(self, step: Step, rows: list[int], mask: Value | None) -> None:
        lanes = self._plan.lanes
        if lanes is not None and lanes.nest.loop is step.loop:
            self._strips(lanes, self._state.expand(lanes.nest.lasts[lanes.nest.root] + 1, I64, 0), [FIRST], step)
        else:
            super()._shared_loop(step, rows, mask)

    def _strips(self, lanes: Lanes, count: Value, progress: list[Value], loop: Step) -> list[Value]:
        """All of a loop that vectors can do: the nest's own, or in a tile one inside."""
        widths = self._plan.widths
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
        state.counters[lanes.nest.loop] = first
        repeated = builder.binary("sub", progress[0], first)
        if overlaps and (lanes.nest.rereads or lanes.serial):  # otherwise finished lanes just store the same again
            memory.fresh = builder.compare("uge", state.numbers(I64, list(range(width))), state.widen(repeated))
        set_inductions(state, lanes.nest, self._rows)
        if loop is self._nest.root:
            self._frame.progress = progress
            for stage in lanes.stages.together:
                self._stage(stage, self._rows)
        else:
            self._steps(loop.steps, self._rows, None)
        memory.lanes, memory.fresh, state.width = None, None, 1
        return self._lane_by_lane(width, first, repeated, progress[1:]) if lanes.serial else []

    def _lane_by_lane(self, width: int, first: Value, start: Value, carried: list[Value]) -> list[Value]:
        state, builder = self._state, self._state.builder
        lane, entering = state.begin_loop(start)
        phis = [builder.phi(value.type) for value in carried]
        state.lane = lane, Builder(entering.terminator)
        current = state.counters[self._nest.loop] = builder.binary("add", first, lane)
        self._frame.progress = [current, *phis]
        set_inductions(state, self._nest, self._rows)
        handed = self._alone(0, list(phis))
        state.lane = None
        following = builder.binary("add", lane, 1)
        lane.add_incoming(following, state.block)
        for phi, initial, value in zip(phis, carried, handed, strict=True):
            phi.add_incoming(initial, entering)
            phi.add_incoming(value, state.block)
        after = state.new_block("after")
        self._frame.close_loop(builder.branch(builder.compare("ult", following, width), lane.block, after))
        state.enter(after)
        return handed

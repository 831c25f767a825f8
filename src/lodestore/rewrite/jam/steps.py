"""The code for a loop's steps, for several rows and in all lanes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from lodestore.analysis.expressions import as_expr
from lodestore.analysis.nests.body import Step, Turn
from lodestore.analysis.nests.nest import is_hint
from lodestore.analysis.nests.plan import PIECE_BYTES, Plan, may_trap
from lodestore.analysis.nests.stages import Stage
from lodestore.ir import I1, I64, TRUE, Instruction, Phi, Value
from lodestore.rewrite.jam.frame import FIRST, Frame
from lodestore.rewrite.jam.memory import Memory
from lodestore.rewrite.jam.operations import choose, compute


class StepEmitter:
    def __init__(self, plan: Plan) -> None:
        self._plan: Final = plan
        self._nest: Final = plan.nest
        self._body: Final = plan.nest.body
        self._frame: Final = Frame(plan.nest, plan.leaves_last)
        self._state: Final = self._frame.state
        self._memory: Final = Memory(self._state, plan.nest)
        self._rows: Final = list(range(plan.row_count))
        self._part: set[Value] = set()

    def _stage(self, stage: Stage, rows: list[int]) -> Step | None:
        self._part = stage.part
        return self._steps(stage.steps, rows, None)

    def _own(self, step: Step) -> list[Instruction]:
        return [inst for inst in step.instructions if inst in self._part]

    def _has_work(self, step: Step) -> bool:
        return bool(self._own(step)) or step.exit in self._part or any(map(self._has_work, step.steps))

    def _steps(self, steps: list[Step], rows: list[int], mask: Value | None) -> Step | None:
        """Returns the last step if that is a ragged loop, which each row has yet to finish."""
        plan = self._plan
        unfinished: Step | None = None
        blocks: list[Step] = []
        for step in [*filter(self._has_work, steps), None]:
            if step is not None and step.loop is None:
                blocks.append(step)
                continue
            if step is None and not blocks:
                break
            for row in rows:
                self._finish(unfinished, row)
                self._straight(blocks, row, mask)
            blocks, unfinished = [], None
            if step is not None and plan.rows is not None and step in plan.rows.ragged:
                self._begin_ragged(step)
                unfinished = step
            elif step is not None:
                self._conditional(step, rows[0], mask, partial(self._shared_loop, step, rows))
        return unfinished

    def _straight(self, blocks: list[Step], row: int, mask: Value | None) -> None:
        """The two arms of an `if` stay one branch, which LLVM can then turn into selects."""
        pending = blocks[::-1]
        while pending:
            step = pending.pop()
            path, other = step.path, pending[-1].path if pending else None
            is_fork = isinstance(path, Turn) and path.before is None and path.is_opposite(other)
            if is_fork and isinstance(path, Turn) and self._is_at_hand(path.condition, row):
                arms = [partial(self._block, arm, row, mask) for arm in (step, pending.pop())]
                self._state.either(self._state.turn(path, row), arms[0], arms[1])
            else:
                self._conditional(step, row, mask, partial(self._block, step, row))

    def _is_at_hand(self, condition: Value, row: int) -> bool:
        """Whether `condition` is the same in all lanes, and is not left to a later stage."""
        is_computed = (condition, row) in self._state.values or not self._nest.loop.defines(condition)
        return is_computed and not self._is_wide(condition)

    def _conditional(self, step: Step, row: int, mask: Value | None, emit: Callable[[Value | None], None]) -> None:
        state = self._state
        if step.path is None:
            emit(mask)
            return
        instructions = self._own(step)
        is_plain = step.loop is None and step.exit not in self._part
        taken = state.path(step.path, row)
        if taken.type is I1:
            state.either(taken, partial(emit, mask))
            return
        mask = state.both(mask, taken)
        accesses = self._nest.accesses
        if is_plain and not any(one in accesses or may_trap(one) for one in instructions):
            emit(mask)
            return

        def in_some() -> None:
            state.either(state.in_any(mask), partial(emit, mask))

        # A test of subscripts, as at an image's border, is mostly true in all lanes; a test of data is not.
        deciding = self._body.slice_of([step.path])
        if (step.loop is not None and step.has_loops) or any(load in deciding for load in accesses):
            in_some()
        else:
            state.either(state.in_all(mask), partial(emit, None), in_some)

    def _block(self, step: Step, row: int, mask: Value | None) -> None:
        state = self._state
        for inst in self._own(step):
            state.follow(inst)
            if inst in self._nest.accesses:
                self._memory.emit(inst, row, mask)
                for store in self._plan.stages.forwarded.get(inst, []):
                    self._forward(store, inst, row)
            elif not is_hint(inst):
                if isinstance(inst, Phi):
                    value = self._like(inst, choose(state, self._body.choices(inst), row))
                else:
                    value = compute(state, inst, row, self._is_wide(inst))
                state.values[inst, row] = value
        if step.exit is not None and step.exit in self._part:
            leaves = state.in_any(state.both(mask, state.turn(step.exit, row)))
            self._frame.resume_unless(state.builder.binary("xor", leaves, TRUE))

    def _forward(self, store: Instruction, load: Instruction, row: int) -> None:
        """Give a load what a delayed store has yet to write."""
        state, path = self._state, self._body.step_of[store].path
        value = self._like(load, state.get(store.operands[0], row))
        if path is not None:
            value = state.select(state.path(path, row), value, state.values[load, row])
        state.values[load, row] = value

    def _is_wide(self, inst: Value) -> bool:
        lanes = self._memory.lanes
        return lanes is not None and inst in lanes.varying

    def _shared_loop(self, step: Step, rows: list[int], mask: Value | None) -> None:
        state, lanes = self._state, self._plan.lanes
        for phi in self._own(step):
            for row in rows:
                state.values[phi, ~row] = state.get(self._body.initial(phi), row)
        is_widest = mask is None and state.width == max(self._plan.widths, default=0)
        loads = lanes.transposed(step.loop) if lanes is not None and step.loop is not None and is_widest else []
        loads = [load for load in loads if load in self._part and not self._memory.is_packed(load)]
        self._loop(step, rows, self._transposing(step, rows, loads) if loads else FIRST, mask, rows[:1])

    def _transposing(self, step: Step, rows: list[int], loads: list[Instruction]) -> Value:
        """Run an innermost loop a few iterations at a time, short of its last. Returns how many that was."""
        state, loop, lanes = self._state, step.loop, self._memory.lanes
        assert loop is not None and lanes is not None
        count = min(PIECE_BYTES // (self._nest.accesses[loads[0]].size or 1), state.width)
        keys = [(phi, row) for phi in self._own(step) for row in rows]

        def unrolled(first: Value, progress: list[Value]) -> list[Value]:
            state.counters[loop] = first
            for load in loads:
                for row in rows:
                    self._memory.load_ahead(load, row, count)
            values = progress[1:]
            for ahead in range(count):
                state.counters[loop] = state.builder.binary("add", first, ahead)
                state.values.update(zip(keys, values, strict=True))
                self._steps(step.steps, rows, None)
                values = [self._like(phi, state.get(self._body.following(phi), row)) for phi, row in keys]
            return values

        last = state.expand(lanes.lasts[lanes.step_for(loop)], I64, 0)
        starts = [self._like(phi, state.values[phi, ~row]) for phi, row in keys]
        done, *values = self._frame.blocks(last, [FIRST, *starts], count, False, unrolled)
        state.values.update(zip([(phi, ~row) for phi, row in keys], values, strict=True))
        return done

    def _loop(self, step: Step, rows: list[int], start: Value, mask: Value | None, deciding: list[int]) -> Value:
        """Run a loop while all the `deciding` rows go on. Its phis' next values are under the complement of the row."""
        state, builder = self._state, self._state.builder
        assert step.loop is not None and step.repeats is not None
        keys = [(phi, row) for phi in self._own(step) for row in rows]
        starts = [self._like(phi, state.values[phi, ~row]) for phi, row in keys]
        counter, entering = state.begin_loop(start)
        state.counters[step.loop] = counter
        phis = [builder.phi(value.type, phi.name) for (phi, _), value in zip(keys, starts, strict=True)]
        state.values.update(zip(keys, phis, strict=True))
        self._steps(step.steps, rows, mask)
        state.follow(step.latch.terminator)
        following = builder.binary("add", counter, 1)
        counter.add_incoming(following, state.block)
        for (original, row), phi, initial in zip(keys, phis, starts, strict=True):
            value = state.values[original, ~row] = self._like(original, state.get(self._body.following(original), row))
            phi.add_incoming(initial, entering)
            phi.add_incoming(value, state.block)
        again: Value | None = None
        for row in deciding:
            again = state.both(again, self._repeats(step, row, counter))
        assert again is not None
        after = state.new_block("after")
        is_leftover = len(rows) < len(self._rows)
        self._frame.close_loop(builder.branch(again, counter.block, after), state.width == 1 and not is_leftover)
        state.enter(after)
        return following

    def _like(self, phi: Instruction, value: Value) -> Value:
        return self._state.widen(value) if self._is_wide(phi) else value

    def _repeats(self, step: Step, row: int, counter: Value) -> Value:
        state, nest = self._state, self._memory.lanes or self._nest
        assert step.repeats is not None
        own = nest.step_for(step.loop)
        last = nest.lasts.get(own)
        if last is None:
            return state.turn(step.repeats, row)
        if state.width == 1 or own.repeats in nest.varying:
            return state.builder.compare("ne", counter, state.expand(last, I64, row))
        condition = state.get(step.repeats.condition, row)
        return condition if step.repeats.taken else state.builder.binary("xor", condition, TRUE)

    def _begin_ragged(self, step: Step) -> None:
        """If all rows enter the loop, run it for as long as they all need it."""
        state, nest, rows = self._state, self._nest, self._rows
        assert step.repeats is not None
        more = step.repeats
        everyone: Value | None = None
        for row in rows:
            state.values[more, row] = TRUE if step.path is None else state.path(step.path, row)
            everyone = state.both(everyone, state.values[more, row])
            for phi in self._own(step):
                state.values[phi, ~row] = state.get(self._body.initial(phi), row)
        state.values[more, -1] = FIRST
        slope = (nest.slope(nest.lasts.get(step), nest.loop, self._row_varying()) or as_expr(0)).constant

        def together() -> None:
            deciding = rows if not slope else rows[:1] if slope > 0 else rows[-1:]
            state.values[more, -1] = self._loop(step, rows, FIRST, None, deciding)
            assert step.loop is not None
            for row in rows:
                state.values[more, row] = self._repeats(step, row, state.counters[step.loop])

        assert everyone is not None
        state.either(everyone, together)

    def _row_varying(self) -> set[Value]:
        return set() if self._plan.rows is None else self._plan.rows.varying

    def _finish(self, step: Step | None, row: int) -> None:
        if step is not None and step.repeats is not None:
            state, start = self._state, self._state.values[step.repeats, -1]

            def alone() -> None:
                self._loop(step, [row], start, None, [row])

            state.either(state.values[step.repeats, row], alone)

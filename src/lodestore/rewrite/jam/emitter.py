"""The loop that runs a plan. It goes before the original, which finishes whatever is left."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from lodestore.analysis.expressions import as_expr
from lodestore.analysis.guards import Tests
from lodestore.analysis.nests.body import Step, Turn
from lodestore.analysis.nests.nest import is_hint
from lodestore.analysis.nests.plan import PIECE_BYTES, Lanes, Plan, may_trap
from lodestore.ir import I1, I64, TRUE, Block, Builder, Instruction, Phi, Value, const_int, phis_of
from lodestore.rewrite.cfg import ensure_preheader
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.jam.memory import Memory
from lodestore.rewrite.jam.operations import choose, compute, set_inductions
from lodestore.rewrite.jam.state import State

_NO_UNROLLING: Final = '!{!"llvm.loop.unroll.runtime.disable"}'
_NO_VECTORS: Final = '!{!"llvm.loop.isvectorized", i32 1}'
_ZERO: Final = const_int(I64, 0)


def jam(plan: Plan) -> None:
    """The loop must be able to have a preheader."""
    preheader = ensure_preheader(plan.nest.loop)
    assert preheader is not None
    _Emitter(plan, preheader).emit()


class _Emitter:
    def __init__(self, plan: Plan, preheader: Block) -> None:
        self._plan = plan
        self._nest = plan.nest
        self._body = plan.nest.body
        self._preheader = preheader
        self._state = State(preheader, plan.nest.loop.header)
        self._memory = Memory(self._state, plan.nest)
        self._rows = list(range(plan.row_count))
        self._resume = self._state.new_block("resume")
        #: How many iterations are finished, and then the values that they hand to the next.
        self._progress: list[Value] = [_ZERO, *[self._body.initial(phi) for phi in plan.nest.carried]]
        self._resumed = [Builder(self._resume).phi(value.type, "jam.done") for value in self._progress]

    def emit(self) -> None:
        plan, nest, state, builder = self._plan, self._nest, self._state, self._state.builder
        jump = self._preheader.terminator
        records = jump.take_debug_records()
        jump.erase()
        last = state.expand(nest.lasts[nest.root], I64, 0)
        count = builder.unary("freeze", last if plan.leaves_last else builder.binary("add", last, 1))
        for record in records:
            count.add_debug_record(record)
        least = plan.row_count if plan.rows is not None else plan.widths[-1]
        self._resume_unless(builder.compare("uge", count, least))
        if nest.guard.needs:
            self._resume_unless(emit_tests(Tests(nest.guard), builder))
        state.runs_in_vain = bool(nest.exits) or plan.lanes is not None
        if plan.rows is not None:
            state.row_loop = nest.loop
            self._progress = self._blocks(count, self._progress, plan.row_count, False, self._row_block)
        elif plan.lanes is not None:
            self._progress = self._strips(plan.lanes, count, self._progress, None)
        if not plan.leaves_last:
            self._skip_original(builder.compare("eq", self._progress[0], count))
        self._go_to_resume()
        state.enter(self._resume)
        state.values = {}
        state.counters[nest.loop] = self._resumed[0]
        starts = {phi: state.expand(expr, phi.type, 0) for phi, expr in nest.inductions.items()}
        starts.update(zip(nest.carried, self._resumed[1:], strict=True))
        builder.jump(nest.loop.header)
        for phi in phis_of(nest.loop.header):
            phi.replace_block(self._preheader, self._resume)
            phi.set_value_from(self._resume, starts[phi])

    def _skip_original(self, is_finished: Value) -> None:
        state, latch = self._state, self._nest.root.latch
        after = next(block for block in latch.successors if block is not self._nest.loop.header)
        for phi in phis_of(after):
            phi.add_incoming(phi.value_from(latch), state.block)
        rest = state.new_block("rest")
        state.builder.branch(is_finished, after, rest)
        state.enter(rest)

    def _go_to_resume(self) -> None:
        for phi, value in zip(self._resumed, self._progress, strict=True):
            phi.add_incoming(value, self._state.block)
        self._state.builder.jump(self._resume)

    def _resume_unless(self, condition: Value) -> None:
        state = self._state
        onwards, back = state.new_block("on"), state.new_block("back")
        metadata = state.builder.module.metadata
        branch = state.builder.branch(condition, onwards, back)
        if state.values:
            branch.metadata["prof"] = metadata.add('!{!"branch_weights", i32 2000, i32 1}')
        state.enter(back)
        self._memory.undo()
        self._go_to_resume()
        state.enter(onwards)

    def _close_loop(self, branch: Instruction, hints: list[str]) -> None:
        metadata = self._state.builder.module.metadata
        branch.metadata["llvm.loop"] = metadata.add_distinct([metadata.add(hint) for hint in hints])

    def _blocks(
        self,
        count: Value,
        progress: list[Value],
        size: int,
        overlaps: bool,
        emit: Callable[[Value, list[Value]], list[Value]],
    ) -> list[Value]:
        """A loop over blocks of `size` iterations. `emit` is given the first of them, and returns what they hand on."""
        state, builder = self._state, self._state.builder
        done, entering = state.begin_loop(progress[0])
        phis = [done, *[builder.phi(value.type) for value in progress[1:]]]
        for phi, value in zip(phis[1:], progress[1:], strict=True):
            phi.add_incoming(value, entering)
        inside, after = state.new_block("block"), state.new_block("after")
        builder.branch(
            builder.compare("uge", builder.binary("sub", count, done), 1 if overlaps else size), inside, after
        )
        state.enter(inside)
        first: Value = done
        if overlaps:
            latest = builder.binary("sub", count, size)
            first = builder.select(builder.compare("ult", done, latest), done, latest)
        outside = state.values.copy()
        handed = emit(first, list(phis))
        state.values = outside
        for phi, value in zip(phis, [builder.binary("add", first, size), *handed], strict=True):
            phi.add_incoming(value, state.block)
        self._close_loop(builder.jump(done.block), [_NO_UNROLLING, _NO_VECTORS])
        state.enter(after)
        return list(phis)

    def _row_block(self, first: Value, progress: list[Value]) -> list[Value]:
        nest, state = self._nest, self._state
        self._progress = progress
        state.counters[nest.loop] = first
        self._memory.save(self._plan.undone, self._rows)
        set_inductions(state, nest, self._rows)
        handed = progress[1:]
        tail = nest.root.tail
        unfinished = self._steps(nest.root.steps[: len(nest.root.steps) - len(tail)], self._rows, None)
        for row in self._rows:
            self._finish(unfinished, row)
            handed = self._tail(tail, row, handed)
        return handed

    def _tail(self, steps: list[Step], row: int, carried: list[Value]) -> list[Value]:
        for phi, value in zip(self._nest.carried, carried, strict=True):
            self._state.values[phi, row] = value
        self._steps(steps, [row], None)
        return [self._state.get(self._body.following(phi), row) for phi in self._nest.carried]

    def _strips(self, lanes: Lanes, count: Value, progress: list[Value], step: Step | None) -> list[Value]:
        """All of a loop that vectors can do: the nest's own, or in a tile `step`."""
        for width in self._plan.widths:
            overlaps = lanes.may_overlap and width == self._plan.widths[-1]
            emit = partial(self._lane_block, lanes, step or self._nest.root, width, overlaps)
            progress = self._blocks(count, progress, width, overlaps, emit)
        return progress

    def _lane_block(
        self, lanes: Lanes, loop: Step, width: int, overlaps: bool, first: Value, progress: list[Value]
    ) -> list[Value]:
        state, builder, memory = self._state, self._state.builder, self._memory
        if loop is self._nest.root:
            self._progress = progress
        memory.lanes, state.width = lanes.nest, width
        state.counters[lanes.nest.loop] = first
        memory.save(self._plan.undone, self._rows)
        repeated = builder.binary("sub", progress[0], first)
        if overlaps:
            memory.fresh = builder.compare("uge", state.numbers(I64, list(range(width))), state.widen(repeated))
        set_inductions(state, lanes.nest, self._rows)
        tail = loop.tail if lanes.is_serial else []
        self._steps(loop.steps[: len(loop.steps) - len(tail)], self._rows, None)
        memory.lanes, memory.fresh, state.width = None, None, 1
        return self._serial_tail(tail, width, first, repeated, progress[1:]) if lanes.is_serial else []

    def _serial_tail(
        self, steps: list[Step], width: int, first: Value, start: Value, carried: list[Value]
    ) -> list[Value]:
        state, builder = self._state, self._state.builder
        lane, entering = state.begin_loop(start)
        phis = [builder.phi(value.type) for value in carried]
        state.lane = lane, Builder(entering.terminator)
        current = state.counters[self._nest.loop] = builder.binary("add", first, lane)
        self._progress = [current, *phis]
        set_inductions(state, self._nest, self._rows)
        handed = self._tail(steps, 0, list(phis))
        state.lane = None
        following = builder.binary("add", lane, 1)
        lane.add_incoming(following, state.block)
        for phi, initial, value in zip(phis, carried, handed, strict=True):
            phi.add_incoming(initial, entering)
            phi.add_incoming(value, state.block)
        after = state.new_block("after")
        self._close_loop(
            builder.branch(builder.compare("ult", following, width), lane.block, after), [_NO_UNROLLING, _NO_VECTORS]
        )
        state.enter(after)
        return handed

    def _steps(self, steps: list[Step], rows: list[int], mask: Value | None) -> Step | None:
        """Returns the last step if that is a ragged loop, which each row has yet to finish."""
        plan = self._plan
        unfinished: Step | None = None
        blocks: list[Step] = []
        for step in [*steps, None]:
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
            if is_fork and isinstance(path, Turn) and not self._is_wide(path.condition):
                arms = [partial(self._block, arm, row, mask) for arm in (step, pending.pop())]
                self._state.either(self._state.turn(path, row), arms[0], arms[1])
            else:
                self._conditional(step, row, mask, partial(self._block, step, row))

    def _conditional(self, step: Step, row: int, mask: Value | None, emit: Callable[[Value | None], None]) -> None:
        state = self._state
        if step.path is None:
            emit(mask)
            return
        if step.loop is None and not step.instructions and step.exit is None:
            return
        taken = state.path(step.path, row)
        if taken.type is I1:
            state.either(taken, partial(emit, mask))
            return
        mask = state.both(mask, taken)
        accesses = self._nest.accesses
        if (
            step.loop is None
            and step.exit is None
            and not any(one in accesses or may_trap(one) for one in step.instructions)
        ):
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
        for inst in step.instructions:
            state.follow(inst)
            if inst in self._nest.accesses:
                self._memory.emit(inst, row, mask)
            elif not is_hint(inst):
                if isinstance(inst, Phi):
                    value = self._like(inst, choose(state, self._body.choices(inst), row))
                else:
                    value = compute(state, inst, row, self._is_wide(inst))
                state.values[inst, row] = value
        if step.exit is not None:
            leaves = state.in_any(state.both(mask, state.turn(step.exit, row)))
            self._resume_unless(state.builder.binary("xor", leaves, TRUE))

    def _is_wide(self, inst: Value) -> bool:
        lanes = self._memory.lanes
        return lanes is not None and inst in lanes.varying

    def _shared_loop(self, step: Step, rows: list[int], mask: Value | None) -> None:
        state, lanes = self._state, self._plan.lanes
        if lanes is not None and lanes.nest.loop is step.loop:
            count = state.expand(lanes.nest.lasts[lanes.nest.root] + 1, I64, 0)
            self._strips(lanes, count, [_ZERO], step)
            return
        for phi in step.instructions:
            for row in rows:
                state.values[phi, ~row] = state.get(self._body.initial(phi), row)
        is_widest = mask is None and state.width == max(self._plan.widths, default=0)
        loads = lanes.transposed(step.loop) if lanes is not None and step.loop is not None and is_widest else []
        self._loop(step, rows, self._transposing(step, rows, loads) if loads else _ZERO, mask, rows[:1])

    def _transposing(self, step: Step, rows: list[int], loads: list[Instruction]) -> Value:
        """Run an innermost loop a few iterations at a time, short of its last. Returns how many that was."""
        state, loop, lanes = self._state, step.loop, self._memory.lanes
        assert loop is not None and lanes is not None
        count = min(PIECE_BYTES // (self._nest.accesses[loads[0]].size or 1), state.width)
        keys = [(phi, row) for phi in step.instructions for row in rows]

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
        done, *values = self._blocks(last, [_ZERO, *starts], count, False, unrolled)
        state.values.update(zip([(phi, ~row) for phi, row in keys], values, strict=True))
        return done

    def _loop(self, step: Step, rows: list[int], start: Value, mask: Value | None, deciding: list[int]) -> Value:
        """Run a loop while all the `deciding` rows go on. Its phis' next values are under the complement of the row."""
        state, builder = self._state, self._state.builder
        assert step.loop is not None and step.repeats is not None
        keys = [(phi, row) for phi in step.instructions for row in rows]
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
        branch = builder.branch(again, counter.block, after)
        if state.width > 1 or is_leftover:
            self._close_loop(branch, [_NO_UNROLLING, _NO_VECTORS])
        else:
            self._close_loop(branch, [_NO_UNROLLING])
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
            for phi in step.instructions:
                state.values[phi, ~row] = state.get(self._body.initial(phi), row)
        state.values[more, -1] = _ZERO
        slope = (nest.slope(nest.lasts.get(step), nest.loop, self._row_varying()) or as_expr(0)).constant

        def together() -> None:
            deciding = rows if not slope else rows[:1] if slope > 0 else rows[-1:]
            state.values[more, -1] = self._loop(step, rows, _ZERO, None, deciding)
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

"""The loop that runs a wavefront. For each block of rows: a triangle of scalar code, vectors, and another triangle."""

from __future__ import annotations

from functools import partial
from typing import Final

from lodestore.analysis.guards.hints import FALLBACK
from lodestore.analysis.nests.body import Step
from lodestore.analysis.waves.plan import WavePlan
from lodestore.ir import I64, Instruction, IntType, Phi, Select, Value, const_int
from lodestore.rewrite.jam.frame import FIRST, Frame
from lodestore.rewrite.jam.operations import choose, compute, set_inductions
from lodestore.rewrite.jam.wave_lanes import Front, inputs_of, regroup
from lodestore.rewrite.jam.wave_memory import Slots, WaveMemory
from lodestore.rewrite.versions import add_hints

_AS_FALLBACK: Final = f'!{{!"{FALLBACK}"}}'
#: The triangles are short, so neither LLVM nor a later pass should spend code on them.
_HINTS: Final = ['!{!"llvm.loop.unroll.disable"}', _AS_FALLBACK]


def skew(plan: WavePlan) -> None:
    """The loop must be able to have a preheader."""
    _Emitter(plan).emit()
    if all(isinstance(store.operands[0].type, IntType) for store in plan.streams.stored):
        # The original is left with short rows, where jamming pays only if it hides floating-point latency.
        for loop in plan.wave.loop.nest:
            add_hints(loop.latches, [_AS_FALLBACK])


class _Emitter:
    def __init__(self, plan: WavePlan) -> None:
        self._plan = plan
        self._wave = plan.wave
        self._frame = Frame(plan.wave, plan.leaves_last)
        self._frame.hints.extend(_HINTS)
        self._state = self._frame.state
        self._memory = WaveMemory(self._state, plan.wave, plan.streams)
        self._slots = Slots(self._state, plan.width)
        #: The loads that the scalar loop at hand takes from its previous iteration.
        self._recent: list[Instruction] = []

    def emit(self) -> None:
        plan, wave, frame, state = self._plan, self._wave, self._frame, self._state
        count = frame.open(plan.lead + plan.width)
        if wave.inner.path is not None:
            frame.resume_unless(state.path(wave.inner.path, 0))
        last = state.builder.unary("freeze", state.expand(wave.last_column, I64, 0))
        frame.resume_unless(state.builder.compare("uge", last, plan.least_columns))
        # The leading rows are the end of a block that begins before the loop does, and that has no vectors.
        progress = [const_int(I64, plan.lead - plan.width) if plan.lead else FIRST, *frame.progress[1:]]
        frame.progress = frame.blocks(count, progress, plan.width, False, partial(self._block, count, last))
        frame.close(count)

    def _block(self, count: Value, last: Value, first: Value, progress: list[Value]) -> list[Value]:
        plan, wave, state, builder = self._plan, self._wave, self._state, self._state.builder
        is_whole = builder.compare("sge", first, 0) if plan.lead else None
        top = FIRST if is_whole is None else builder.select(is_whole, FIRST, const_int(I64, plan.width - plan.lead))
        for phi, value in zip(wave.carried, progress[1:], strict=True):
            if phi in wave.totals:
                state.values[phi, 0] = const_int(phi.type, 0) if wave.totals[phi].update.opcode == "add" else value
        rows = const_int(I64, plan.width)
        outside = state.values.copy()
        self._frame.counted(top, rows, [], partial(self._begin_row, first, is_whole))
        state.values = outside.copy()
        state.counters[wave.loop] = first
        column = Front(plan, self._frame, self._memory, self._slots).emit(last, is_whole)
        state.values = outside
        handed = self._frame.counted(top, rows, progress[1:], partial(self._finish_row, first, column, last))
        if plan.narrowing.values:
            # Values too large for the lanes are likely to stay so, unless they came from the table's border.
            is_through = builder.compare("ugt", builder.binary("add", column, plan.piece + plan.margin), last)
            done = builder.binary("add", first, plan.width)
            is_end = builder.binary("or", builder.compare("slt", first, plan.width), builder.compare("eq", done, count))
            self._frame.progress = [done, *handed]
            self._frame.resume_unless(builder.binary("or", is_through, is_end))
        return handed

    def _enter_row(self, first: Value, lane: Value, column: Value) -> Value:
        """Returns the column at which the row is when the first lane is at `column`."""
        builder = self._state.builder
        self._state.counters[self._wave.loop] = builder.binary("add", first, lane)
        return builder.binary("sub", column, builder.binary("mul", lane, self._wave.skew))

    def _begin_row(self, first: Value, is_whole: Value | None, lane: Value, _: list[Value]) -> list[Value]:
        wave, state = self._wave, self._state
        end = self._enter_row(first, lane, const_int(I64, self._plan.start))
        set_inductions(state, wave, [0])
        self._steps(wave.head)
        for inst in wave.kept:
            self._slots.write((inst, 0), lane, state.get(inst, 0))
        initial = [state.get(wave.body.initial(phi), 0) for phi in wave.phis]
        for phi, value in zip(wave.phis, self._columns(FIRST, end, initial), strict=True):
            self._slots.write((phi, 0), lane, value)
        if is_whole is None:
            self._note_history(lane, end)
        else:
            state.either(is_whole, partial(self._note_history, lane, end))
        return []

    def _note_history(self, lane: Value, column: Value) -> None:
        """What the streams would have held, had the columns before this one been run as vectors."""
        state = self._state
        for stream in self._plan.streams.all:
            for age in range(1, stream.depth + 1):
                state.counters[self._wave.columns] = state.builder.binary("sub", column, age)
                self._slots.write((stream.access.inst, age), lane, self._memory.element(stream.access, 0))

    def _finish_row(self, first: Value, column: Value, last: Value, lane: Value, carried: list[Value]) -> list[Value]:
        wave, state = self._wave, self._state
        start = self._enter_row(first, lane, column)
        for inst in wave.kept:
            state.values[inst, 0] = self._slots.read((inst, 0), lane)
        for phi, value in zip(wave.carried, carried, strict=True):
            if phi not in wave.totals:
                state.values[phi, 0] = value
        initial = [self._slots.read((phi, 0), lane) for phi in wave.phis]
        self._columns(start, state.builder.binary("add", last, 1), initial)
        self._steps(wave.tail)
        handed = [state.get(wave.body.following(phi), 0) for phi in wave.carried]
        return self._combine(dict(zip(wave.carried, zip(carried, handed, strict=True), strict=True)))

    def _combine(self, values: dict[Value, tuple[Value, Value]]) -> list[Value]:
        """What the rows so far hand on, given for each phi what the earlier ones did and this one's own result."""
        totals, state = self._wave.totals, self._state
        verdicts: dict[Value, Value] = {}
        for total in totals.values():
            test, (before, own) = total.test, values[total.phi]
            if test is not None and total.running in test.operands:
                verdicts[test] = regroup(
                    state, test, [before if one is total.running else own for one in test.operands]
                )
        handed: list[Value] = []
        for phi, (before, own) in values.items():
            if phi in totals:
                update, pair = totals[phi].update, [before, own]
                if isinstance(update, Select):
                    pair = [
                        verdicts[update.operands[0]],
                        *(pair if update.operands[1] is totals[phi].running else pair[::-1]),
                    ]
                own = regroup(state, update, pair)
            handed.append(own)
        return handed

    def _columns(self, start: Value, end: Value, initial: list[Value]) -> list[Value]:
        """Some of a row, given the values of the phis. What it reads of the column before stays in a register."""
        wave, state, flows = self._wave, self._state, self._plan.streams.flows
        self._recent = [
            load for load, flow in flows.items() if flow[1:] == (0, 1) and (start is not FIRST or wave.is_certain(load))
        ]
        state.counters[wave.columns] = start
        loaded = [self._memory.element(wave.accesses[load], 0) for load in self._recent]
        return self._frame.counted(start, end, initial + loaded, self._cell)[: len(initial)]

    def _cell(self, column: Value, carried: list[Value]) -> list[Value]:
        wave, state, flows = self._wave, self._state, self._plan.streams.flows
        state.counters[wave.columns] = column
        state.values.update(zip([(inst, 0) for inst in [*wave.phis, *self._recent]], carried, strict=True))
        self._steps(wave.inner.steps)
        stored = [state.values[flows[load][0].access.inst, 0] for load in self._recent]
        return [state.get(wave.body.following(phi), 0) for phi in wave.phis] + stored

    def _steps(self, steps: list[Step]) -> None:
        for step in steps:
            if step.path is None:
                self._step(step)
            elif any(inst in self._wave.needed for inst in step.instructions):
                self._state.either(self._state.path(step.path, 0), partial(self._step, step))

    def _step(self, step: Step) -> None:
        wave, state = self._wave, self._state
        for inst in [inst for inst in step.instructions if inst in wave.needed and inst not in self._recent]:
            state.follow(inst)
            table = self._plan.streams.stored.get(inst)
            if table is not None:
                state.values[table.access.inst, 0] = state.get(inst.operands[0], 0)
            if inst in wave.accesses:
                self._memory.emit(inst, 0, None)
            elif isinstance(inst, Phi):
                state.values[inst, 0] = choose(state, wave.body.choices(inst), 0)
            elif inst in wave.regrouped:
                state.values[inst, 0] = regroup(state, inst, [state.get(one, 0) for one in inputs_of(inst)])
            else:
                state.values[inst, 0] = compute(state, inst, 0, False)

"""The vector loop of a wavefront. Each iteration computes a few steps in registers, and only then stores them."""

from __future__ import annotations

from lodestore.analysis.waves.narrow import extended_again
from lodestore.analysis.waves.plan import WavePlan
from lodestore.analysis.waves.streams import Stream
from lodestore.ir import (
    FALSE,
    I32,
    I64,
    Block,
    Builder,
    Call,
    Cast,
    Compare,
    Instruction,
    Load,
    Phi,
    Select,
    Store,
    Type,
    Value,
    const_int,
    splat,
)
from lodestore.rewrite.jam.frame import FIRST, Frame
from lodestore.rewrite.jam.operations import choose, compute
from lodestore.rewrite.jam.state import Key, State
from lodestore.rewrite.jam.wave_memory import Slots, WaveMemory


def inputs_of(inst: Instruction) -> list[Value]:
    return inst.arguments if isinstance(inst, Call) else inst.operands


def regroup(state: State, model: Instruction, operands: list[Value]) -> Value:
    """An operation like `model` on other operands, without the promises that held for its own."""
    if isinstance(model, Select):
        return state.builder.select(operands[0], operands[1], operands[2])
    if isinstance(model, Compare):
        return state.builder.compare(model.predicate, operands[0], operands[1])
    if not isinstance(model, Call):
        return state.builder.binary(model.opcode, operands[0], operands[1])
    type = operands[0].type
    return state.builder.intrinsic(model.intrinsic, [type], type, operands if len(operands) > 1 else [*operands, FALSE])


class Front:
    def __init__(self, plan: WavePlan, frame: Frame, memory: WaveMemory, slots: Slots) -> None:
        self._plan = plan
        self._wave = plan.wave
        self._narrowing = plan.narrowing
        self._frame = frame
        self._state = frame.state
        self._memory = memory
        self._slots = slots
        #: The vectors of each stream in this iteration, under the number of their step. Earlier steps are negative.
        self._vectors: dict[tuple[Stream, int], Value] = {}
        #: What has been tested against the limit, and for each type the bits of all that plus the limit.
        self._tested: set[Value] = set()
        self._sums: dict[Type, Value] = {}

    def emit(self, last: Value, is_wanted: Value | None) -> Value:
        """Returns the column at which the first lane has stopped, which is not past the `last`."""
        plan, wave, state, builder = self._plan, self._wave, self._state, self._state.builder
        start, done = const_int(I64, plan.start), state.new_block("done")
        stopped = Builder(done).phi(I64, "jam.column")
        state.width, self._memory.lanes = plan.width, wave
        for block in self._leave_unless(is_wanted, done):
            stopped.add_incoming(start, block)
        keys: list[Key] = [(phi, 0) for phi in wave.phis]
        keys += [(one.access.inst, age) for one in plan.streams.all for age in range(1, one.depth + 1)]
        initial = [self._entering(key) for key in keys]
        for inst in wave.kept:
            state.values[inst, 0] = self._slots.read((inst, 0), None if inst in wave.varying else FIRST)
        for value in self._narrowing.invariants:
            self._test(state.get(value, 0))
        for block in self._leave_unless(self._verdict(), done):
            stopped.add_incoming(start, block)
        end = builder.binary("sub", last, plan.piece + plan.margin)
        column, entering = state.begin_loop(start)
        phis = [builder.phi(value.type) for value in initial]
        after = state.new_block("after")
        self._leave_unless(builder.compare("ule", column, end), after)
        following = self._iteration(column, list(phis), after)
        column.add_incoming(builder.binary("add", column, plan.piece), state.block)
        for phi, first, value in zip(phis, initial, following, strict=True):
            phi.add_incoming(first, entering)
            phi.add_incoming(value, state.block)
        self._frame.close_loop(builder.jump(column.block))
        state.enter(after)
        for original, phi in zip(wave.phis, phis, strict=False):
            self._slots.write((original, 0), None, self._extended(phi, original.type))
        stopped.add_incoming(column, state.block)
        builder.jump(done)
        state.enter(done)
        state.width, self._memory.lanes = 1, None
        return stopped

    def _leave_unless(self, condition: Value | None, target: Block) -> list[Block]:
        """Returns the block that leaves, if there is a condition."""
        if condition is None:
            return []
        state, block = self._state, self._state.block
        onwards = state.new_block("on")
        branch = state.builder.branch(condition, onwards, target)
        branch.metadata["prof"] = state.builder.module.metadata.add('!{!"branch_weights", i32 100, i32 1}')
        state.enter(onwards)
        return [block]

    def _entering(self, key: Key) -> Value:
        inst, value = key[0], self._slots.read(key, None)
        assert isinstance(inst, Instruction)
        tap = self._plan.streams.taps.get(inst)
        table = self._plan.streams.stored.get(inst) or (None if tap is None else tap[0].table)
        return (
            self._cut(value)
            if table in self._narrowing.tables or (not table and inst in self._narrowing.values)
            else value
        )

    def _iteration(self, column: Value, carried: list[Value], after: Block) -> list[Value]:
        plan, wave, state = self._plan, self._wave, self._state
        steps = range(plan.piece)
        ages = [(stream, age) for stream in plan.streams.all for age in range(1, stream.depth + 1)]
        values, history = carried[: len(wave.phis)], carried[len(wave.phis) :]
        self._vectors = {(stream, -age): value for (stream, age), value in zip(ages, history, strict=True)}
        state.counters[wave.columns] = column
        for stream in plan.streams.all:
            if stream.source is None and stream.access.reads and not stream.is_shared:
                state.follow(stream.access.inst)
                vectors = self._memory.read_columns(stream.access, plan.piece)
                self._vectors.update({(stream, step): vectors[step] for step in steps})
        for step in steps:
            state.counters[wave.columns] = state.builder.binary("add", column, step)
            values = self._step(step, values)
        self._leave_unless(self._verdict(), after)
        state.counters[wave.columns] = column
        for stream in plan.streams.all:
            if stream.access.writes:
                state.follow(stream.access.inst)
                self._memory.write_columns(stream.access, [self._vectors[stream, step] for step in steps])
        return values + [self._vectors[stream, plan.piece - age] for stream, age in ages]

    def _step(self, step: int, carried: list[Value]) -> list[Value]:
        """One element in each lane. Returns the next values of the phis."""
        wave, state, narrowing = self._wave, self._state, self._narrowing
        for phi, value in zip(wave.phis, carried, strict=True):
            self._define(phi, value)
        for stream in self._plan.streams.all:
            if stream.source is not None:
                self._vectors[stream, step] = self._shifted(stream, self._vectors[stream.source, step - stream.delay])
            elif stream.is_shared:
                self._vectors[stream, step] = self._memory.read_shared(stream.access)
        for inst in wave.cell:
            state.follow(inst)
            path = wave.body.step_of[inst].path
            if isinstance(inst, Store):
                table = self._plan.streams.stored[inst]
                data = state.widen(state.get(inst.operands[0], 0))
                data = self._low(data) if table in narrowing.tables else data
                if path is not None and (table, step) in self._vectors:
                    data = state.select(state.path(path, 0), data, self._vectors[table, step])
                self._vectors[table, step] = data
            elif inst in self._plan.streams.taps:
                stream, age = self._plan.streams.taps[inst]
                self._define(inst, self._vectors[stream, step - age])
            elif isinstance(inst, Load):
                self._memory.emit(inst, 0, None if path is None else state.widen(state.path(path, 0)))
                self._define(inst, state.get(inst, 0))
            else:
                self._define(inst, self._narrow(inst) if inst in narrowing.values else self._compute(inst))
        following = [state.widen(state.get(wave.body.following(phi), 0)) for phi in wave.phis]
        return [
            self._low(one) if phi in narrowing.values else one for phi, one in zip(wave.phis, following, strict=True)
        ]

    def _shifted(self, stream: Stream, source: Value) -> Value:
        """`source` moved on by some lanes. The first lanes' rows have theirs in memory."""
        state, builder, width = self._state, self._state.builder, self._plan.width
        state.follow(stream.access.inst)
        vector = builder.shuffle(
            source, source, state.numbers(I32, [(one - stream.rows) % width for one in range(width)])
        )
        for lane in range(stream.rows):
            element = self._memory.element(stream.access, lane)
            element = self._cut(element) if stream.table in self._narrowing.tables else element
            vector = builder.insert_element(vector, element, lane)
        return vector

    def _define(self, inst: Instruction, value: Value) -> None:
        if inst in self._narrowing.tested:
            self._test(value)
        self._state.values[inst, 0] = self._extended(value, inst.type)

    def _compute(self, inst: Instruction) -> Value:
        state, is_wide = self._state, inst in self._wave.varying
        if isinstance(inst, Phi):
            value = choose(state, self._wave.body.choices(inst), 0)
            return state.widen(value) if is_wide else value
        if inst in self._wave.regrouped:
            return regroup(state, inst, [state.widen(state.get(one, 0)) for one in inputs_of(inst)])
        return compute(state, inst, 0, is_wide)

    def _narrow(self, inst: Instruction) -> Value:
        state, again = self._state, extended_again(inst)

        def shaped(value: Value) -> Value:
            found = state.get(value, 0)
            return state.widen(found) if inst in self._wave.varying else found

        if isinstance(inst, Cast):
            source = shaped(inst.operands[0])
            return state.builder.cast(inst.opcode, source, source.type.with_scalar(I32))
        operands = [self._low(shaped(one)) for one in (inst.operands if again is None else [again]) if one.type is I64]
        if isinstance(inst, Select):
            return state.builder.select(state.get(inst.operands[0], 0), operands[0], operands[1])
        if isinstance(inst, Phi):
            paths = [path for _, path in self._wave.body.choices(inst)]
            return choose(state, list(zip(operands, paths, strict=True)), 0)
        return operands[0] if again is not None else regroup(state, inst, operands)

    def _extended(self, value: Value, type: Type) -> Value:
        return self._state.builder.cast("sext", value, value.type.with_scalar(type))

    def _low(self, value: Value) -> Value:
        """The 32-bit form of what is known to have one, or is tested."""
        if isinstance(value, Cast) and value.opcode == "sext" and value.operands[0].type.scalar is I32:
            return value.operands[0]
        return self._state.builder.cast("trunc", value, value.type.with_scalar(I32))

    def _cut(self, value: Value) -> Value:
        self._test(value)
        return self._low(value)

    def _test(self, value: Value) -> None:
        """Add to the next verdict. What follows a value past the limit may be poison, and must not hide it."""
        if value not in self._tested:
            self._tested.add(value)
            builder, type = self._state.builder, value.type
            limit = splat(type, const_int(type.scalar, self._narrowing.limit))
            total: Value = builder.binary("add", builder.unary("freeze", value), limit)
            self._sums[type] = builder.binary("or", self._sums[type], total) if type in self._sums else total

    def _verdict(self) -> Value | None:
        """Whether all that was tested since the last verdict lies within the limit."""
        state, builder = self._state, self._state.builder
        passes: Value | None = None
        for type, total in self._sums.items():
            bound = splat(type, const_int(type.scalar, 2 * self._narrowing.limit))
            passes = state.both(passes, state.in_all(builder.compare("ult", total, bound)))
        self._sums = {}
        return passes

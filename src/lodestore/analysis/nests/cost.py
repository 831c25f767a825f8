"""About how many cycles an iteration takes, left to LLVM or with several run together.

A loop's body takes as long as its scarcest resource: issue slots, load and store ports, the divider, the cache's
bandwidth, or the latency of what it carries from one iteration to the next. The figures are those that current
out-of-order cores have in common; the target gives the width and number of the vector registers.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.guards.hints import is_view_stride
from lodestore.analysis.nests.body import Path, Step
from lodestore.analysis.nests.nest import Nest, is_hint
from lodestore.analysis.nests.panels import Panels
from lodestore.analysis.nests.plan import ELEMENTWISE, PIECE_BYTES, Lanes, Rows, may_trap
from lodestore.ir import Call, FloatType, Instruction, IntType, Phi, Store, Value
from lodestore.ir.flags import REASSOC
from lodestore.ir.types import scalar_bits
from lodestore.targets import Target

#: How often a loop is taken to go round, where that is not a constant.
TRIPS: Final = 32
_ISSUE_WIDTH: Final = 4.0
_ARITHMETIC_PORTS: Final = 2.5
_LOOP_ENTRY: Final = 6.0
_FORWARDING: Final = 5.0
_MISPREDICTION: Final = 4.0
_CALL: Final = 20.0
_LINE_BYTES: Final = 64
_CYCLES_A_LINE: Final = 2.0
#: For a walk down a column, which the prefetcher follows less well.
_CYCLES_A_FAR_LINE: Final = 3.0
_SPARE_REGISTERS: Final = 4
_DIVISIONS: Final = frozenset(["fdiv", "llvm.sqrt"])
_LATENCIES: Final = {"fadd": 3.0, "fsub": 3.0, "fmul": 3.0, "llvm.fmuladd": 4.0, "llvm.fma": 4.0, "mul": 3.0}
_FREE: Final = frozenset(["phi", "freeze", "bitcast", "getelementptr", "trunc"])


def operation(inst: Instruction) -> str:
    return inst.intrinsic if isinstance(inst, Call) else inst.opcode


def _bits(inst: Instruction) -> int:
    return max([scalar_bits(value.type) for value in [inst, *inst.operands[:2]]]) or 64


class Usage:
    __slots__ = ("arithmetic", "loads", "other", "serial", "stores", "traffic")

    def __init__(self) -> None:
        self.arithmetic = self.loads = self.other = self.serial = self.stores = self.traffic = 0.0

    @property
    def cycles(self) -> float:
        issued = (self.arithmetic + self.loads + self.stores + self.other) / _ISSUE_WIDTH
        return max(issued, self.arithmetic / _ARITHMETIC_PORTS, self.loads / 2, self.stores, self.serial, self.traffic)


class _Axis:
    """The loop whose iterations are lanes, and how many."""

    __slots__ = ("packed", "serial", "step", "varying", "width")

    def __init__(self, step: Step, varying: set[Value], width: int) -> None:
        self.serial: set[Value] = set()
        self.packed: list[Instruction] = []
        self.step: Final = step
        self.varying: Final = varying
        self.width: Final = width


class Costs:
    def __init__(self, nest: Nest, target: Target) -> None:
        self._nest = nest
        self._target = target
        body = nest.body
        self._loops = {step.loop: step for step in body.order if step.loop is not None}
        self._spreads = {step: body.spread(step.instructions) for step in self._loops.values()}
        self._slopes: dict[tuple[Instruction, Step], Expr | None] = {}
        # Arithmetic on subscripts and counters mostly ends up in addressing modes.
        self._work: set[Value] = set()
        pending: list[Value] = [body.following(phi) for phi in nest.carried]
        pending += [inst for inst in nest.accesses if isinstance(inst, Store)]
        pending += [path for step in body.order for path in (step.path, step.exit) if path is not None]
        while pending:
            value = pending.pop()
            if value not in self._work:
                self._work.add(value)
                if not isinstance(value, Instruction) or value not in nest.accesses:
                    pending += body.inputs(value)
                else:
                    access = nest.accesses[value]
                    pending += [] if access.data is None else [access.data.value]
                    address = nest.addresses.get(value)
                    pending += (
                        [access.pointer] if address is None else [one.value for one in address.leaves if one.value]
                    )
        self._by_data = body.spread(nest.accesses)
        #: The innermost loops in which an iteration loads what the last one has stored.
        self._recurrent: set[Step] = set()
        self._latencies = {step: self._latency(step) for step in self._loops.values() if not step.has_loops}

    def trips(self, step: Step) -> int:
        last = self._nest.lasts.get(step)
        return TRIPS if last is None else max(min(last.bounds()[1] + 1, TRIPS), 1)

    def chases(self) -> bool:
        """Whether an innermost loop loads from where the data of its last iteration says, as `A[i, best]` does.

        Alone, a predicted branch hides the wait for such a load. Iterations that run together have to sit it out.
        """
        nest, body = self._nest, self._nest.body
        for step in self._latencies:
            led = body.spread(
                [phi for phi in step.instructions if body.following(phi) in self._by_data and not self._is_counter(phi)]
            )
            if any(
                one.reads and one.pointer in led
                for one in nest.accesses.values()
                if step.loop and step.loop.defines(one.inst)
            ):
                return True
        return False

    def plain(self) -> float:
        return self._iteration(self._nest.root, None, 1, None, None)

    def together(
        self, rows: Rows | None, row_count: int, lanes: Lanes | None, width: int, panels: Panels | None = None
    ) -> float:
        """For each of the iterations that are run together."""
        axis: _Axis | None = None
        if lanes is not None:
            axis = _Axis(self._loops[lanes.nest.loop], lanes.nest.varying, width)
            axis.serial, axis.packed = lanes.serial, [] if panels is None else panels.packed
        return self._iteration(self._nest.root, rows, row_count, None, axis) / row_count

    def element_bits(self, step: Step) -> int:
        """The widest values that the loops in `step` carry, or that the innermost of them load or store."""
        bits = 0
        for inst, place in self._nest.body.step_of.items():
            if inst not in self._work or inst not in self._spreads[step]:
                continue
            if inst in self._nest.accesses and place.parent is not None and not place.parent.has_loops:
                bits = max(bits, 8 * (self._nest.accesses[inst].size or 0))
            elif place.loop is not None and place.parent is not None and not self._is_counter(inst):
                bits = max(bits, scalar_bits(inst.type))
            elif not step.has_loops and isinstance(inst.type, FloatType):
                bits = max(bits, inst.type.bits)
        return min(max(bits or 64, 16), 64)

    def gathers(self, step: Step) -> list[Instruction]:
        """The accesses in its inner loops that are not contiguous from one iteration of `step` to the next."""
        return [
            inst
            for inst, access in self._nest.accesses.items()
            if self._nest.body.step_of[inst].parent is not step
            and (step.parent is None or step in self._nest.body.step_of[inst].loops)
            and self._step_of(inst, step) not in (0, access.size, -(access.size or 0))
        ]

    def writes_many_rows(self, step: Step, gathers: list[Instruction]) -> bool:
        """Whether lanes for `step` would walk along rows of two or more arrays, and write to one."""
        moving = [one for one in gathers if self._step_of(one, self._nest.body.step_of[one].loops[-1]) != 0]
        return len(moving) > 1 and any(isinstance(inst, Store) for inst in moving)

    def _is_counter(self, phi: Instruction) -> bool:
        recurrences = self._nest.guard.projection.recurrences
        return recurrences.bits(phi) > 0 and any(atom.loop is not None for atom in recurrences.of(phi).atoms)

    def _slope(self, inst: Instruction, step: Step) -> Expr | None:
        if (inst, step) not in self._slopes:
            assert step.loop is not None
            self._slopes[inst, step] = self._nest.slope(self._nest.addresses.get(inst), step.loop, self._spreads[step])
        return self._slopes[inst, step]

    def _step_of(self, inst: Instruction, step: Step) -> int | None:
        """The bytes that an access moves by in an iteration of `step`, if that is a constant."""
        slope = self._slope(inst, step)
        if is_view_stride(slope):
            return 2 * (self._nest.accesses[inst].size or 0)
        return None if slope is None else slope.constant

    def _iteration(self, loop: Step, rows: Rows | None, count: int, axis: _Axis | None, planned: _Axis | None) -> float:
        """One iteration of `loop` for `count` rows. Inside the `planned` loop, it becomes the `axis`."""
        if planned is not None and planned.step is loop:
            return self._iteration(loop, rows, count, planned, None) / planned.width
        latency = self._latencies.get(loop, 0.0)
        if axis is not None and axis.step is loop:
            latency *= axis.width
        cycles = max(self._body(loop, rows, count, axis), latency)
        if not loop.has_loops and axis is None and self._llvm_vectorizes(loop):
            bits = max([_bits(inst) for step in loop.steps for inst in step.instructions if inst in self._work] or [64])
            own = _Axis(loop, self._spreads[loop], 2 * max(self._target.vector_bits // bits, 1))
            vectorized = self._body(loop, rows, count, own) / own.width
            if rows is not None and self._stores_rows(loop):
                # LLVM would test the rows against each other on every entry, which takes back what they share.
                vectorized = count * self._body(loop, None, 1, own) / own.width
            cycles = min(cycles, vectorized)
        for step in loop.steps:
            if step.loop is not None:
                cycles += self.trips(step) * self._iteration(step, rows, count, axis, planned)
                cycles += _LOOP_ENTRY * (count if rows is not None and step in rows.ragged else 1)
        return cycles

    def _stores_rows(self, loop: Step) -> bool:
        stores = [inst for step in loop.steps for inst in step.instructions if isinstance(inst, Store)]
        return any(self._step_of(store, self._nest.root) != 0 for store in stores)

    def _llvm_vectorizes(self, loop: Step) -> bool:
        if (
            loop in self._recurrent
            or self._latencies[loop] >= _FORWARDING
            or any(step.exit is not None for step in loop.steps)
        ):
            return False
        for phi in loop.instructions:
            if not self._is_counter(phi):
                following = self._nest.body.following(phi)
                if not isinstance(phi.type, IntType):
                    if not isinstance(following, Instruction) or not following.flags & REASSOC:
                        return False
                elif self._chain(phi, following, loop) > 2:
                    return False
        return not any(may_trap(inst) for step in loop.steps for inst in step.instructions)

    def _body(self, loop: Step, rows: Rows | None, count: int, axis: _Axis | None) -> float:
        usage = Usage()
        usage.other = 2.0
        seen: set[tuple[Expr, bool]] = set()
        for step in loop.steps:
            usage.other += 2 * count * (step.loop is None and (step.path is not None) + (step.exit is not None))
            if count > 1 and axis is None and step.path in self._by_data and step.loop is None:
                # The rows' branches together make a pattern that is harder to predict than each alone.
                usage.serial += _MISPREDICTION * count * any(inst in self._nest.accesses for inst in step.instructions)
            for inst in step.instructions if step.loop is None else []:
                if inst in self._work and not is_hint(inst):
                    width = axis.width if axis is not None and inst in axis.varying else 1
                    copies = count if rows is not None and inst in rows.varying else 1
                    if axis is not None and inst in axis.serial:
                        self._lane_by_lane(inst, axis, usage)
                    elif inst in self._nest.accesses:
                        self._access(inst, loop, count, axis, seen, usage)
                    else:
                        self._compute(inst, copies, width, usage)
                    if axis is not None and axis.packed and width == 1 and inst not in self._nest.accesses:
                        usage.arithmetic += copies  # a loaded value is broadcast for nothing, but not a computed one
        # Each row of an array needs a pointer, and those that do not fit in registers are reloaded.
        pointers = {place - place.constant_term for place, _ in seen}
        usage.serial += 4 * max(len(pointers) + _SPARE_REGISTERS - self._target.registers, 0) if count > 1 else 0
        held = 0
        for phi in loop.instructions:
            if not self._is_counter(phi) and loop.parent is not None:
                width = axis.width if axis is not None and phi in axis.varying else 1
                held += count * self._registers(scalar_bits(phi.type), width)
        spilled = max(held + _SPARE_REGISTERS - self._target.vector_registers, 0)
        return usage.cycles + 2 * spilled

    def _lane_by_lane(self, inst: Instruction, axis: _Axis, usage: Usage) -> None:
        if inst not in self._nest.accesses:
            self._compute(inst, axis.width, 1, usage)
        elif isinstance(inst, Store):
            usage.stores += axis.width
        else:
            usage.loads += axis.width
        taken = [
            one for one in inst.operands if one in axis.varying and one in self._by_data and one not in axis.serial
        ]
        usage.arithmetic += axis.width * len(taken)

    def _registers(self, bits: int, width: int) -> int:
        return max(bits * width // self._target.vector_bits, 1)

    def _compute(self, inst: Instruction, copies: int, width: int, usage: Usage) -> None:
        name, bits = operation(inst), _bits(inst)
        pieces = copies * self._registers(bits, width)
        if name in _DIVISIONS:
            usage.serial += pieces * (bits / 16 + 1)
        elif may_trap(inst):
            usage.serial += (
                copies * width * (_CALL if isinstance(inst, Call) else _CALL / 2) * (1.1 if width > 1 else 1)
            )
        elif width > 1 and bits == 64 and name in ("sitofp", "uitofp", "fptosi", "fptoui") and inst.type.space < 0:
            is_wide = any(isinstance(one.type, IntType) and one.type.bits == 64 for one in (inst, inst.operands[0]))
            usage.arithmetic += copies * 2 * width if is_wide else pieces
        elif width > 1 and bits == 64 and (name == "mul" or (name in ELEMENTWISE and isinstance(inst.type, IntType))):
            usage.arithmetic += 2 * pieces
        elif name not in _FREE or (isinstance(inst, Phi) and len(inst.operands) > 1):
            usage.arithmetic += pieces

    def _access(
        self, inst: Instruction, loop: Step, count: int, axis: _Axis | None, seen: set[tuple[Expr, bool]], usage: Usage
    ) -> None:
        nest = self._nest
        access, address = nest.accesses[inst], nest.addresses.get(inst)
        size, copies = access.size or 0, count
        if axis is not None and inst in axis.packed:
            usage.loads += self._registers(8 * size, axis.width)
            usage.traffic += size * axis.width / _LINE_BYTES * _CYCLES_A_LINE / (2 if count == 1 else 1)
            return
        row_slope = self._slope(inst, nest.root)
        # As with the coordinates of one point.
        gaps = [(place - address).constant for place, _ in seen if address is not None and loop is nest.root]
        shares_line = any(gap is not None and abs(gap) < _LINE_BYTES // 2 for gap in gaps)
        if address is not None and row_slope is not None:
            copies = 0
            for row in range(count):
                place = address + row_slope * row
                copies += (place, access.writes) not in seen
                seen.update([(place, False), (place, access.writes)])
        along = self._step_of(inst, loop)
        across = 0 if axis is None else self._step_of(inst, axis.step)
        width = 1 if axis is None or across == 0 else axis.width
        is_dense = across is not None and abs(across) in (0, size)
        moves = self._registers(8 * size, width) if is_dense else width
        if not is_dense and access.reads and along == size and size >= 4 and len(loop.steps) == 1:
            moves = max(width * size // PIECE_BYTES, 1)  # transposed
            usage.arithmetic += copies * moves
        elif not is_dense:
            usage.arithmetic += copies * width * (1 if access.reads else 2)
        if access.reads:
            usage.loads += copies * moves
        else:
            usage.stores += copies * moves
        if along is not None and abs(along) < _LINE_BYTES:
            lines = (
                abs(along) * (width if not is_dense or (axis is not None and axis.step is loop) else 1) / _LINE_BYTES
            )
        elif width == 1 and row_slope is not None and abs(row_slope.constant or _LINE_BYTES) < _LINE_BYTES:
            lines = moves / count
        else:
            lines = float(width) if across is None else max(min(abs(across), _LINE_BYTES) * width / _LINE_BYTES, 1.0)
        if along is not None or not shares_line:
            usage.traffic += copies * lines * (_CYCLES_A_LINE if along is not None else _CYCLES_A_FAR_LINE)

    def _latency(self, loop: Step) -> float:
        """Of the longest chain from one iteration to the next, through a phi or through memory."""
        nest = self._nest
        longest = 0.0
        for phi in loop.instructions:
            if not self._is_counter(phi):
                longest = max(longest, self._chain(phi, nest.body.following(phi), loop))
        for store, load in nest.conflicts:
            written, read = nest.addresses.get(store.inst), nest.addresses.get(load.inst)
            if load.writes or store.data is None or written is None or read is None:
                continue
            is_inside = all(nest.body.step_of[access.inst].parent is loop for access in (store, load))
            if is_inside and written - read == self._slope(store.inst, loop):
                self._recurrent.add(loop)
                # In a single loop LLVM carries the value in a register.
                wait = 0.0 if loop is nest.root else _FORWARDING
                longest = max(longest, self._chain(load.inst, store.data.value, loop) + wait)
        return longest

    def _chain(self, source: Instruction, result: Value, loop: Step) -> float:
        ready: dict[Value, float] = {source: 0.0}
        for step in loop.steps:
            for inst in step.instructions:
                inputs = [ready[value] for value in inst.operands if value in ready and not isinstance(value, Path)]
                if inputs and inst is not source:
                    name = operation(inst)
                    usual = 0.0 if name in _FREE else 1.5 if isinstance(inst.operands[0].type, FloatType) else 1.0
                    ready[inst] = max(inputs) + (15.0 if name in _DIVISIONS else _LATENCIES.get(name, usual))
        return ready.get(result, 0.0)

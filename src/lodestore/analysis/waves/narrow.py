"""Which 64-bit integers of a wavefront can be computed in 32 bits, where vectors hold twice as many and have `min`.

Numba computes in 64 bits even for a table of 32, and whether `min(a + 1, b)` is the same in both depends on the data.
So the inputs are taken to lie within a limit, which the new code tests before it stores anything. An operation is
narrow if its inputs are, and if its result then fits in 32 bits.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.intervals import Range, binary, everything, resized, single, wrapping
from lodestore.analysis.nests.cost import operation
from lodestore.analysis.waves.streams import Stream, Streams
from lodestore.analysis.waves.wave import Wave
from lodestore.ir import I32, I64, Compare, ConstInt, Instruction, Load, Phi, Select, Store, Value
from lodestore.ir.flags import NNEG
from lodestore.ir.types import scalar_bits

_LIMITS: Final = (1 << 30, 1 << 29, 1 << 27)
EXTREMES: Final = frozenset(["llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin"])
_ARITHMETIC: Final = frozenset(["add", "sub", "mul", "and", "or", "xor"])


def extended_again(inst: Instruction) -> Value | None:
    """The `x` in LLVM's spelling of `sext(trunc(x))`."""
    first = inst.operands[0]
    if inst.opcode != "ashr" or not isinstance(first, Instruction) or first.opcode != "shl":
        return None
    is_half = all(isinstance(one, ConstInt) and one.value == 32 for one in (inst.operands[1], first.operands[1]))
    return first.operands[0] if is_half and first.block is inst.block else None


class Narrowing:
    """Its tested values must lie in [-`limit`, `limit`). With a limit of zero, nothing is narrow."""

    def __init__(self, wave: Wave, streams: Streams, limit: int) -> None:
        self._wave = wave
        self._streams = streams
        self.limit: Final = limit
        #: The phis and instructions that are computed in 32 bits, and the 64-bit tables whose streams have 32.
        self.values: Final[set[Value]] = set()
        self.tables: Final[set[Stream]] = set()
        #: Those of `values` to test in each step, and what to test on entry besides the phis and streams.
        self.tested: Final[set[Value]] = set()
        self.invariants: Final[list[Value]] = []
        self._ranges: dict[Value, Range] = {}
        self._wide: set[Value] = set()
        if limit:
            self._bound()
            self._demand()

    def _table(self, value: Value) -> Stream | None:
        flow = self._streams.flows.get(value) if isinstance(value, Load) else None
        return None if flow is None else flow[0]

    def _sources(self, inst: Instruction) -> list[Value]:
        """The 64-bit values that it is made of, in this step or an earlier one."""
        if inst in self._wave.phis:
            return [self._wave.body.following(inst)]
        if isinstance(inst, Load):
            table = self._table(inst)
            return [] if table is None else [store.operands[0] for store in self._streams.stores(table)]
        again = extended_again(inst)
        return [one for one in inst.operands if one.type is I64] if again is None else [again]

    def _range(self, value: Value) -> Range | None:
        if isinstance(value, ConstInt):
            return _fitting(single(64, value.signed))
        return self._ranges.get(value) if self._wave.is_inside(value) else self._limited

    @property
    def _limited(self) -> Range | None:
        return wrapping(64, (-self.limit, self.limit - 1))

    def _bound(self) -> None:
        """Take all that is carried to be narrow, and give up each part that turns out not to be."""
        wave = self._wave
        candidates = [inst for inst in [*wave.phis, *wave.cell] if inst.type is I64]
        carried = [inst for inst in candidates if inst in wave.phis or isinstance(inst, Load)]
        while True:
            self._ranges = {}
            for inst in candidates:
                found = None if inst in self._wide else self._limited if inst in carried else self._evaluate(inst)
                if found is not None:
                    self._ranges[inst] = found
            failed = [one for one in carried if one in self._ranges and None in map(self._range, self._sources(one))]
            if not failed:
                return
            self._wide.update(failed)

    def _evaluate(self, inst: Instruction) -> Range | None:
        name = operation(inst)
        if name in ("sext", "zext"):
            bits = scalar_bits(inst.operands[0].type)
            if bits < 32:
                return resized(name, everything(bits), 64, 0)
            return self._limited if name == "sext" or inst.flags & NNEG else None
        sources = self._sources(inst)
        ranges = [one for one in map(self._range, sources) if one is not None]
        if not ranges or len(ranges) < len(sources):
            return None
        if name in _ARITHMETIC or (name == "shl" and isinstance(sources[1], ConstInt) and sources[1].value < 32):
            return _fitting(binary(name, ranges[0], ranges[1], 0))
        if name == "llvm.abs":
            return _fitting(wrapping(64, (0, max(ranges[0].smax, -ranges[0].smin))))
        if name in EXTREMES or isinstance(inst, (Phi, Select)) or extended_again(inst) is not None:
            return wrapping(64, (min([one.smin for one in ranges]), max([one.smax for one in ranges])))
        return None

    def _demand(self) -> None:
        """Narrow only for the sake of comparisons in the recurrence: other data may well be hashes."""
        wave, streams = self._wave, self._streams
        recurring = wave.body.spread([*streams.flows, *wave.phis])
        able = [
            inst
            for inst in wave.cell
            if inst in recurring and inst.operands[0].type is I64 and None not in map(self._range, self._sources(inst))
        ]
        roots = [inst for inst in able if isinstance(inst, Compare) or operation(inst) in EXTREMES]
        roots += [inst for inst in able if roots and inst.opcode == "trunc"]
        roots += [one.update for one in wave.totals.values() if one.test in roots and one.update in self._ranges]
        pending: list[Value] = [one for inst in roots for one in ([inst] if inst.type is I64 else inst.operands)]
        while pending:
            value = pending.pop()
            if isinstance(value, Instruction) and wave.is_inside(value):
                if value not in self.values:
                    self._take(value)
                    pending += self._sources(value)
            elif not isinstance(value, ConstInt) and value not in self.invariants:
                self.invariants.append(value)
        # Until the test has failed, lanes compute nonsense, which must not decide what is loaded.
        loads = [inst for inst in wave.cell if isinstance(inst, Load) and inst not in streams.taps]
        deciding: list[Value] = [path for inst in loads for path in wave.body.controls(wave.body.step_of[inst])]
        deciding += [wave.accesses[inst].pointer for inst in loads if wave.stride(inst) is None]
        if any(one in self.values or one in streams.flows for one in wave.body.slice_of(deciding)):
            for each in (self.values, self.tested):
                each.clear()
            self.tables.clear()
            self.invariants.clear()

    def _take(self, inst: Instruction) -> None:
        self.values.add(inst)
        table = self._table(inst)
        if table is not None:
            self.tables.add(table)
        if isinstance(inst, Load) and table is None:
            self.tested.add(inst)
        elif isinstance(inst, Load) or inst in self._wave.phis:
            found = [one for one in map(self._range, self._sources(inst)) if one is not None]
            if any(one.smin < -self.limit or one.smax >= self.limit for one in found):
                self.tested.add(inst)
        elif inst.opcode in ("sext", "zext") and inst.operands[0].type is I32:
            self.tested.add(inst)

    def bits(self, inst: Instruction) -> int:
        """Of a lane of what `inst` computes or stores."""
        if isinstance(inst, Store):
            return 32 if self._streams.stored[inst] in self.tables else scalar_bits(inst.operands[0].type) or 64
        return 32 if inst in self.values or self._table(inst) in self.tables else scalar_bits(inst.type) or 64


def narrow(wave: Wave, streams: Streams) -> Narrowing:
    """With the widest limit that narrows as much as any."""
    best = Narrowing(wave, streams, 0)
    for limit in _LIMITS if any(inst.type is I64 for inst in wave.cell) else ():
        other = Narrowing(wave, streams, limit)
        best = other if len(other.values) > len(best.values) else best
    return best


def _fitting(found: Range | None) -> Range | None:
    return found if found is not None and found.smin >= -(1 << 31) and found.smax < 1 << 31 else None

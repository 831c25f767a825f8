"""Constant bounds on integers, through branches, selects and the phis of loops.

    ranges = cx.analysis(function, find_ranges)
    ranges.of(value, at).smin >= 0

A range holds wherever the value is not poison, so it rests on the wrap flags and `range` marks that are there now.
Each use of `undef` may see another number, so a select's test says nothing of an integer computed from one.
Cycles start empty and grow until nothing changes; by induction over a run, no value then lies outside its range.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis import intervals
from lodestore.analysis.conditions import Condition, Conditions, implied_by
from lodestore.analysis.intervals import Range, everything, satisfying, single, type_bounds
from lodestore.analysis.stated_ranges import stated_range
from lodestore.ir import (
    Binary,
    Block,
    Call,
    Compare,
    Constant,
    ConstInt,
    DominatorTree,
    Function,
    Instruction,
    IntType,
    Phi,
    Select,
    Undef,
    Value,
    inverse_predicate,
    swapped_predicate,
)

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_MOST_CONDITIONS: Final = 24
_MOST_INCOMING: Final = 16
_MOST_VALUES: Final = 200
_MOST_MERGES: Final = 8
# How often a range may grow before it jumps to the nearest compared value, and before it is given up.
_FREE_GROWTHS: Final = 2
_MOST_GROWTHS: Final = 12
_RESIZES: Final = frozenset(["trunc", "zext", "sext"])
EXTREMES: Final = {"llvm.smax": "sgt", "llvm.smin": "slt", "llvm.umax": "ugt", "llvm.umin": "ult"}


def find_ranges(function: Function, cx: Context) -> Ranges:
    """For `cx.analysis`. Everything is worked out when it is first asked for."""
    return Ranges(cx.dominators(function))


class _Input:
    """A value at a place, with the comparisons `subject predicate other` that hold there.

    The subject is the value, or a conversion of it. `source` is what the value is itself a conversion of, if
    comparisons bear on that.
    """

    __slots__ = ("known", "source", "tests", "value")

    def __init__(self, value: Value, known: Condition | None, looks_through: bool = True) -> None:
        self.value: Final = value
        self.known: Final = known
        self.tests: Final[list[tuple[Value, str, Value]]] = []
        self.source: _Input | None = None
        converted = _converted(value) if looks_through and known is not None else None
        if converted is not None:
            source = _Input(converted, known, False)
            self.source = source if source.tests else None
        for _ in range(0 if isinstance(value, Constant) else _MOST_CONDITIONS):
            if known is None:
                break
            if known.left is value or _converted(known.left) is value:
                self.tests.append((known.left, known.predicate, known.right))
            elif known.right is value or _converted(known.right) is value:
                self.tests.append((known.right, swapped_predicate(known.predicate), known.left))
            known = known.outer
        # A bound is worth most before the `ne` that trims it.
        self.tests.reverse()

    @property
    def needed(self) -> list[Value]:
        return [self.value, *[other for _, _, other in self.tests], *(self.source.needed if self.source else [])]


def _converted(value: Value) -> Value | None:
    """The operand of an extension, or of the addition of a constant: operations that can be undone."""
    if isinstance(value, Instruction):
        opcode = value.opcode
        if opcode in ("zext", "sext") or (opcode in ("add", "sub") and isinstance(value.operands[1], ConstInt)):
            return value.operands[0]
    return None


def _convert(conversion: Value, found: Range | None, undo: bool) -> Range | None:
    assert isinstance(conversion, Instruction)
    if found is None:
        return None
    last = conversion.operands[-1]
    if isinstance(conversion, Binary) and isinstance(last, ConstInt):
        opcode = "add" if (conversion.opcode == "add") != undo else "sub"
        return intervals.binary(opcode, found, single(found.bits, last.value), 0)
    if undo:
        return intervals.resized("trunc", found, _bits(last), 0)
    return intervals.resized(conversion.opcode, found, _bits(conversion), 0)


class Ranges:
    """Only for scalar integers. An answer for a place `at` holds wherever that place dominates.

    `proved` has ranges that were found by other means; they are taken as they are.
    """

    def __init__(self, dominators: DominatorTree, proved: dict[Value, Range] | None = None) -> None:
        self._dominators = dominators
        self.conditions: Final = Conditions(dominators)
        self._known: dict[Value, Range | None] = {} if proved is None else dict(proved.items())
        self._unsteady: set[Value] | None = None

    def of(self, value: Value, at: Instruction | Block | None = None) -> Range:
        return self.given(value, self.conditions.at(at))

    def on_edge(self, value: Value, source: Block, target: Block) -> Range:
        return self.given(value, self.conditions.on_edge(source, target))

    def share_no_bits(self, left: Value, right: Value) -> bool:
        return intervals.share_no_bits(self.of(left), self.of(right))

    def decide(self, predicate: str, left: Value, right: Value, at: Instruction | Block | None = None) -> bool | None:
        """The outcome of a comparison, if the ranges settle it."""
        return _decide(predicate, self.of(left, at), self.of(right, at))

    def given(self, value: Value, known: Condition | None) -> Range:
        """The range where a chain of conditions holds."""
        seen = _Input(value, known)
        for needed in seen.needed:
            if needed not in self._known:
                self._solve(needed)
        return self._read(seen) or self._known[value] or everything(_bits(value))

    def _read(self, seen: _Input) -> Range | None:
        found = self._known[seen.value]
        if found is not None and seen.source is not None:
            found = found.intersection(_convert(seen.value, self._read(seen.source), False))
        for subject, predicate, other in seen.tests:
            limit = self._known[other]
            tested = found if subject is seen.value else _convert(subject, found, False)
            if found is None or tested is None or limit is None:
                return None
            tested = satisfying(tested, predicate, limit)
            found = tested if subject is seen.value else found.intersection(_convert(subject, tested, True))
        return found

    def _inputs(self, value: Value) -> list[_Input]:
        if (
            not isinstance(value, Instruction)
            or value.parent is None
            or not self._dominators.is_reachable(value.parent)
        ):
            return []
        if isinstance(value, Phi):
            if len(value.operands) > _MOST_INCOMING:
                return []
            edges = [(one, block) for one, block in value.incoming if self._dominators.is_reachable(block)]
            return [_Input(one, self.conditions.on_edge(block, value.block)) for one, block in edges]
        if isinstance(value, Select):
            known = self.conditions.at(value)
            if self._is_unsteady(value.condition):
                return [_Input(value.if_true, known), _Input(value.if_false, known)]
            return [
                _Input(value.if_true, implied_by(value.condition, True, known)),
                _Input(value.if_false, implied_by(value.condition, False, known)),
            ]
        operands: list[Value] = []
        if isinstance(value, Call):
            operands = value.operands[: 2 if value.intrinsic in EXTREMES else int(value.intrinsic == "llvm.abs")]
        elif isinstance(value, (Binary, Compare)) or value.opcode in _RESIZES:
            operands = value.operands if isinstance(value.operands[0].type, IntType) else []
        return [_Input(operand, self.conditions.at(value)) for operand in operands]

    def _is_unsteady(self, value: Value) -> bool:
        if self._unsteady is None:
            self._unsteady = _computed_from_undef(self._dominators.order)
        return value in self._unsteady

    def _solve(self, root: Value) -> None:
        known = self._known
        inputs: dict[Value, list[_Input]] = {}
        readers: dict[Value, list[Value]] = {}
        order: list[Value] = []
        pending = [(root, False)]
        while pending:
            value, is_finished = pending.pop()
            if is_finished:
                order.append(value)
            elif value not in known:
                found = self._inputs(value) if len(inputs) < _MOST_VALUES else []
                known[value] = None if found else stated_range(value, _bits(value))
                if found:
                    inputs[value] = found
                    pending.append((value, True))
                    for needed in [needed for seen in found for needed in seen.needed]:
                        readers.setdefault(needed, []).append(value)
                        pending.append((needed, False))
        if self._grow(order, inputs, readers):
            # Every range is true now, so whatever follows from them is true too.
            for value in order + order:
                wide = known[value]
                known[value] = None if wide is None else wide.intersection(self._evaluate(value, inputs[value]))

    def _grow(self, order: list[Value], inputs: dict[Value, list[_Input]], readers: dict[Value, list[Value]]) -> bool:
        """Reach a fixed point, and say whether that took a guess."""
        known = self._known
        growths: dict[Value, int] = {}
        stale = set(order)
        has_guessed = False
        while stale:
            for value in order:
                if value not in stale:
                    continue
                stale.remove(value)
                old, new = known[value], self._evaluate(value, inputs[value])
                if new is None or (old is not None and old.includes(new)):
                    continue
                new = new.union(old)
                count = growths[value] = growths.get(value, 0) + 1
                if count > _MOST_GROWTHS * (1 if isinstance(value, Phi) else 3):
                    new, has_guessed = everything(new.bits), True
                elif old is not None and count > _FREE_GROWTHS and isinstance(value, Phi):
                    new, has_guessed = _widened(old, new, self._stops(value, inputs)), True
                known[value] = new
                stale.update(readers.get(value, []))
        return has_guessed

    def _stops(self, phi: Phi, inputs: dict[Value, list[_Input]]) -> list[Range]:
        """What a phi and the values that merge into it are compared with: where its growth is likely to end."""
        merges: list[Value] = [phi]
        tests: list[tuple[Value, str, Value]] = []
        for merge in merges:
            for seen in inputs.get(merge, []):
                tests += seen.tests + _Input(phi, seen.known).tests
                if isinstance(seen.value, (Phi, Select)) and seen.value not in merges and len(merges) < _MOST_MERGES:
                    merges.append(seen.value)
        return [stop for stop in [self._known.get(other) for _, _, other in tests] if stop is not None]

    def _evaluate(self, value: Value, inputs: list[_Input]) -> Range | None:
        assert isinstance(value, Instruction)
        found = [one for one in [self._read(seen) for seen in inputs] if one is not None]
        if not found:
            return None
        if isinstance(value, (Phi, Select)):
            return _union(found)
        if len(found) < len(inputs):
            return None
        if isinstance(value, Binary):
            return intervals.binary(value.opcode, found[0], found[1], value.flags)
        if isinstance(value, Compare):
            outcome = _decide(value.predicate, found[0], found[1])
            return everything(1) if outcome is None else single(1, int(outcome))
        if not isinstance(value, Call):
            return intervals.resized(value.opcode, found[0], _bits(value), value.flags)
        first = found[0]
        if value.intrinsic in EXTREMES:
            wins = EXTREMES[value.intrinsic][:2] + "e"
            either = [satisfying(first, wins, found[1]), satisfying(found[1], wins, first)]
            result = _union([one for one in either if one is not None])
        else:
            result = intervals.wrapping(first.bits, (max(first.smin, 0), max(first.smax, -first.smin)))
        return stated_range(value, first.bits).intersection(result)


def _computed_from_undef(blocks: list[Block]) -> set[Value]:
    pending: list[Instruction] = []
    for block in blocks:
        for inst in block.instructions():
            for operand in inst.operands if isinstance(inst.type, IntType) else []:
                if isinstance(operand, Undef) and not operand.is_poison:
                    pending.append(inst)
    found: set[Value] = set()
    while pending:
        inst = pending.pop()
        if inst not in found and isinstance(inst.type, IntType) and inst.opcode != "freeze":
            found.add(inst)
            pending.extend(inst.users)
    return found


def _bits(value: Value) -> int:
    type = value.type
    assert isinstance(type, IntType)
    return type.bits


def _union(ranges: list[Range]) -> Range | None:
    total: Range | None = None
    for one in ranges:
        total = one.union(total)
    return total


def _decide(predicate: str, left: Range, right: Range) -> bool | None:
    if satisfying(left, predicate, right) is None:
        return False
    return True if satisfying(left, inverse_predicate(predicate), right) is None else None


def _widened(old: Range, new: Range, stops: list[Range]) -> Range:
    """`new`, with each bound that has moved taken on to the next stop."""
    bounds: list[tuple[int, int]] = []
    for signed in (True, False):
        low, high = new.bounds(signed)
        marks = [*type_bounds(new.bits, signed), 0]
        for stop in stops:
            first, last = stop.bounds(signed)
            marks += [first, first + 1, last - 1, last]
        if low < old.bounds(signed)[0]:
            low = max([mark for mark in marks if mark <= low])
        if high > old.bounds(signed)[1]:
            high = min([mark for mark in marks if mark >= high])
        bounds.append((low, high))
    return new.union(intervals.bounded(new.bits, bounds[0], bounds[1], new.trailing_zeros))

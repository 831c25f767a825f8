"""Integers and pointers as polynomials in loop counters, what is known about them at a place, and trip counts.

    recurrences = cx.analysis(function, find_recurrences)
    address = recurrences.of(access.pointer, access.inst)   # %A + #i*%n*8 + #j*8
    rest, step = address.split(loop)

An expression stays true while the loops, and the values that it names, stay as they are. It describes a value only
where that is not poison; code that branches on an expansion must freeze it (see `rewrite.expand`).

An *assumption* is an expression that must not be negative. Where a method takes a list of them it may append to it,
and its answer holds only if they all do.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.conditions import Condition, implied_by_edge
from lodestore.analysis.expressions import WRAP, ZERO, Atom, Expr, as_expr
from lodestore.analysis.inequalities import Facts
from lodestore.analysis.loops import Loop, LoopForest
from lodestore.analysis.ranges import Ranges, find_ranges
from lodestore.analysis.translation import Translator
from lodestore.ir import Block, Branch, DataLayout, DominatorTree, Function, Instruction, Value
from lodestore.ir import effects as fx

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_MOST_CONDITIONS: Final = 24
_MOST_EXITS: Final = 8
# Counting one loop may mean counting the loops that its bounds mention.
_MOST_NESTED_COUNTS: Final = 6


def find_recurrences(function: Function, cx: Context) -> Recurrences:
    """For `cx.analysis`. Everything is worked out when it is first asked for."""
    return Recurrences(cx.layout, cx.dominators(function), cx.loops(function), cx.analysis(function, find_ranges))


class Recurrences:
    """Where a method takes a place `at`, its answer uses what is known there, and holds wherever that dominates.

    With `only`, expressions hold the counters of just those loops, and what is costly to compute again stays a value.
    """

    def __init__(
        self,
        layout: DataLayout,
        dominators: DominatorTree,
        loops: LoopForest,
        ranges: Ranges,
        only: set[Loop] | None = None,
    ) -> None:
        self._dominators = dominators
        self._is_reducible = loops.is_reducible
        self.ranges: Final = ranges
        self._translator = Translator(layout, loops, ranges, only)
        self.table: Final = self._translator.table
        self._no_facts = Facts(self.limits)
        self._facts: dict[Condition, Facts] = {}
        self._limits: dict[Loop, list[Expr]] = {}
        self._counting = 0

    def bits(self, value: Value) -> int:
        """The width of an integer or of a pointer's offsets. Other values (0 here) have no expression."""
        return self._translator.bits(value)

    def counter(self, loop: Loop) -> Expr:
        return self.table.counter(loop)

    def of(self, value: Value, at: Instruction | Block | None = None) -> Expr:
        """An expression whose low `bits(value)` bits are the value's. For a pointer, bytes added to its `base`."""
        expr = self._translator.residue(value, _block_of(at))
        if at is not None and any(atom.operands for atom in expr.atoms):
            return self.facts(at).simplify(expr).modulo(self.bits(value))
        return expr

    def exact(self, value: Value, signed: bool, at: Instruction | Block | None = None) -> Expr:
        """An expression equal to the value, read as signed or as unsigned."""
        expr = self._translator.reading(value, signed, _block_of(at))
        return expr if at is None else self.facts(at).simplify(expr)

    def is_non_negative(self, value: Value, at: Instruction | Block) -> bool:
        """Whether an integer's sign bit is clear, by its range or by how it relates to other values."""
        if self.ranges.of(value, at).smin >= 0:
            return True
        return self.bits(value) > 0 and self.facts(at).is_non_negative(self.exact(value, True, at))

    def facts(self, at: Instruction | Block) -> Facts:
        """What the branches and assumptions on the way to a place, and all trip counts, say."""
        missing: list[Condition] = []
        condition = self.ranges.conditions.at(at)
        while condition is not None and condition not in self._facts and len(missing) < _MOST_CONDITIONS:
            missing.append(condition)
            condition = condition.outer
        facts = self._no_facts if condition is None else self._facts.get(condition, self._no_facts)
        for condition in reversed(missing):
            if condition.block is not None:
                facts = facts.within(condition.block)
            facts = self._facts[condition] = facts.assuming(self._inequalities(condition, facts))
        return facts

    def _inequalities(self, condition: Condition, facts: Facts) -> list[Expr]:
        predicate, left, right = condition.predicate, condition.left, condition.right
        reading, block = self._translator.reading, condition.block
        if not self._translator.is_number(left) or self.bits(left) == 1:
            return []
        if predicate in ("eq", "ne"):
            readings = [True, False] if left.type.space < 0 else [False]
            gaps = dict.fromkeys([reading(right, signed, block) - reading(left, signed, block) for signed in readings])
            sides = [side for gap in gaps for side in (gap, -gap)]
            return sides if predicate == "eq" else [side - 1 for side in sides if facts.is_non_negative(side)]
        if predicate[1] == "g":
            left, right = right, left
        signed = predicate[0] == "s"
        gap = reading(right, signed, block) - reading(left, signed, block)
        least = 1 if predicate[2] == "t" else 0
        found = [gap - least]
        if not signed and left.type.space < 0:
            lower, upper = reading(left, True, block), reading(right, True, block)
            if facts.is_non_negative(upper):
                found += [lower, upper - lower - least]
        return found

    def trip_count(self, loop: Loop, assumptions: list[Expr] | None = None) -> Expr | None:
        """How often the header runs once the loop is entered, unless a call unwinds or never returns."""
        last = self.last_iteration(loop, assumptions)
        return None if last is None else last + 1

    def last_iteration(self, loop: Loop, assumptions: list[Expr] | None = None) -> Expr | None:
        """The counter's value when the loop is left: one less than the trip count."""
        exiting = loop.exiting
        if len(exiting) > _MOST_EXITS:
            return None
        needed: list[Expr] | None = None if assumptions is None else []
        last = self._earliest(loop, [self.exit_iteration(loop, block, needed) for block in exiting])
        if last is not None and assumptions is not None and needed:
            assumptions.extend(needed)
        return last

    def exit_iteration(self, loop: Loop, exiting: Block, assumptions: list[Expr] | None = None) -> Expr | None:
        """The counter's value when `exiting` leaves the loop, if no other exit comes first; so, an upper bound.

        It is never negative and does not vary in the loop, nor do the assumptions.
        """
        needed: list[Expr] | None = None if assumptions is None else []
        last = self._earliest(loop, self._failures(loop, exiting, needed))
        if last is not None and assumptions is not None and needed:
            assumptions.extend(needed)
        return last

    def limits(self, loop: Loop) -> list[Expr]:
        """Expressions that the counter never exceeds, from whichever exit tests can be counted."""
        limits = self._limits.get(loop)
        if limits is None:
            if self._counting >= _MOST_NESTED_COUNTS:
                return []
            self._limits[loop] = []
            self._counting += 1
            found = [last for block in loop.exiting[:_MOST_EXITS] for last in self._failures(loop, block, None)]
            self._counting -= 1
            limits = self._limits[loop] = [last for last in found if last is not None]
            # Whatever was asked meanwhile was answered without these.
            self.facts(loop.header).forget_failures()
        return limits

    def ends_by_test_alone(self, loop: Loop) -> bool:
        """Whether the loop has one exit, and every iteration is sure to get as far as that."""
        if len(loop.exiting) > 1 or loop.children or not self._is_reducible:
            return False
        return not any(inst.effects & fx.MAY_LEAVE for inst in loop.instructions())

    def _earliest(self, loop: Loop, iterations: list[Expr | None]) -> Expr | None:
        earliest: Expr | None = None
        for iteration in iterations:
            if iteration is None:
                return None
            earliest = iteration if earliest is None else self.facts(loop.header).minimum(earliest, iteration)
        return earliest

    def _failures(self, loop: Loop, exiting: Block, assumptions: list[Expr] | None) -> list[Expr | None]:
        """For each comparison that `exiting` needs in order to stay, the first iteration in which it is false."""
        inside = [block for block in exiting.successors if loop.contains(block)]
        if not isinstance(exiting.terminator, Branch) or len(inside) != 1:
            return [None]
        if not all(self._dominators.dominates(exiting, latch) for latch in loop.latches):
            return [None]
        found: list[Expr | None] = []
        first = condition = implied_by_edge(exiting, inside[0])
        while first is not None and condition is not None:
            needed: list[Expr] | None = None if assumptions is None else []
            last: Expr | None = None
            if condition.predicate == "ne" and self._translator.is_number(condition.left):
                last = self._first_equal(loop, condition, first.outer is None, needed)
            elif condition.predicate != "eq" and self._translator.is_number(condition.left):
                last = self._first_beyond(loop, condition, needed)
            if last is not None and assumptions is not None and needed:
                assumptions.extend(needed)
            found.append(last)
            condition = condition.outer
        return found

    def _first_equal(self, loop: Loop, test: Condition, is_whole: bool, assumptions: list[Expr] | None) -> Expr | None:
        bits, header = self.bits(test.left), loop.header
        facts = self.facts(header)
        gap = self._translator.residue(test.right, header) - self._translator.residue(test.left, header)
        parts = self.table.numeric(gap).modulo(bits).affine(loop)
        step = None if parts is None else parts[1].constant
        if parts is None or not step:
            return None
        stride = abs(step)
        ahead = parts[0] * (-1 if step > 0 else 1)
        distance = facts.simplify(self.table.wrap(ahead, bits, False))
        whole = distance.divided_by(stride)
        if whole is not None:
            return whole
        last = facts.quotient(distance, as_expr(stride))
        if stride & (stride - 1) == 0 and self._is_multiple(ahead, stride):
            return last
        if is_whole and self._must_meet(loop, test):
            return last
        return last if _require(last * stride - distance, facts, assumptions) else None

    def _is_multiple(self, expr: Expr, power_of_two: int) -> bool:
        for monomial, factor in expr.terms.items():
            for atom in monomial:
                if atom.value is not None and atom.value.type.space < 0:
                    factor <<= self.ranges.of(atom.value).trailing_zeros
            if factor % power_of_two:
                return False
        return True

    def _must_meet(self, loop: Loop, test: Condition) -> bool:
        """Whether missing the bound would be undefined: nothing else ends the loop, and the moving side cannot wrap."""
        if not self.ends_by_test_alone(loop):
            return False
        for moving, fixed in ((test.left, test.right), (test.right, test.left)):
            if not self.of(fixed).varies_in(loop):
                return any(self.exact(moving, signed).affine(loop) is not None for signed in (True, False))
        return False

    def _first_beyond(self, loop: Loop, test: Condition, assumptions: list[Expr] | None) -> Expr | None:
        predicate, header = test.predicate, loop.header
        signed = predicate[0] == "s"
        facts = self.facts(header)
        lower = self.table.numeric(self._translator.reading(test.left, signed, header))
        upper = self.table.numeric(self._translator.reading(test.right, signed, header))
        if predicate[1] == "g":
            lower, upper = upper, lower
        # The loop goes on while `slack` is not negative.
        slack = upper - lower - (1 if predicate[2] == "t" else 0)
        wraps = [atom for atom in slack.atoms if atom.kind == WRAP and atom.varies_in(loop)]
        if len(wraps) == 1:
            slack = self._unwrap_slack(loop, slack, wraps[0], assumptions)
        parts = slack.affine(loop)
        if parts is None:
            return None
        stride = facts.simplify(-parts[1])
        if not _require(stride - 1, facts, assumptions):
            return None
        facts = facts.assuming(assumptions or [])
        return facts.quotient(facts.maximum(facts.simplify(parts[0]) + stride, ZERO), stride)

    def _unwrap_slack(self, loop: Loop, slack: Expr, moving: Atom, assumptions: list[Expr] | None) -> Expr:
        """`slack` without the wrap, if the test must fail before that happens; otherwise as it is."""
        facts = self.facts(loop.header)
        sign = slack.terms.get((moving,), 0)
        fixed = slack.plus(moving.expr, -sign)
        parts = moving.operands[0].affine(loop)
        if abs(sign) != 1 or parts is None or fixed.varies_in(loop):
            return slack
        start, step = parts
        # The last value that passes the test is at most `fixed` when rising, and at least `-fixed` when falling.
        room = -(fixed + step) + moving.high if sign < 0 else step - fixed - moving.low
        if not _require(room, facts, assumptions):
            return slack
        if assumptions:
            if not (
                _require(start - moving.low, facts, assumptions) and _require(-start + moving.high, facts, assumptions)
            ):
                return slack
        else:
            start = self.table.wrap(start, moving.bits, moving.signed)
        return fixed.plus(start + step * self.counter(loop), sign)


def _require(needed: Expr, facts: Facts, assumptions: list[Expr] | None) -> bool:
    """Whether `needed` is proved not to be negative, or could be assumed so."""
    if facts.is_non_negative(needed):
        return True
    if assumptions is None or facts.bounds(needed)[1] < 0:
        return False
    assumptions.append(needed)
    return True


def _block_of(place: Instruction | Block | None) -> Block | None:
    return place.block if isinstance(place, Instruction) else place

"""The interior of a loop's range: the iterations in which no test for a boundary succeeds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.conditions import Condition, implied_by, implied_by_edge
from lodestore.analysis.expressions import MAXIMUM, MINIMUM, ZERO, Atom, Expr
from lodestore.analysis.guards.decisions import Decisions
from lodestore.analysis.guards.facts import Needs, tilt
from lodestore.analysis.guards.guard import Guard
from lodestore.analysis.guards.prospects import is_sign_test
from lodestore.analysis.guards.sizes import Tests
from lodestore.analysis.guards.weights import Weights
from lodestore.analysis.loops import Loop
from lodestore.analysis.translation import extreme_predicate
from lodestore.ir import Argument, Binary, Block, Branch, Compare, Function, Instruction, IntType, Select, Value

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: A need with a constant beyond this only says that nothing overflows.
_OVERFLOW: Final = 1 << 24
#: Fewer iterations of an innermost loop do not pay for starting three loops.
_SHORTEST: Final = 4


class Interior:
    """Where `tests` pass, `decisions` hold in the iterations `first` to `last`, and the loop has all of those."""

    def __init__(self, function: Function, cx: Context, loop: Loop, final: Expr, weights: Weights) -> None:
        """`final` is the number of the loop's last iteration."""
        self.loop: Final = loop
        self.decisions: Final = Decisions()
        self.first: Expr = ZERO
        self.last: Expr = final
        #: How often a decided test would run; zero if no iteration is at a boundary.
        self.gain = 0
        self._final = final
        self._dominators = cx.dominators(function)
        self._guard = Guard(function, cx, loop, one_iteration=True)
        self._recurrences = self._guard.projection.recurrences
        self._needs: list[Expr] = []
        self._undecided: set[Atom] = set()
        #: For a clamp on the length of an inner loop, that loop's header.
        self._bounded: dict[Instruction, Block] = {}
        for inst in self._guard.region.instructions:
            if not self._guard.region.is_fixed(inst) and self._decide(inst):
                # Inner loops of one length can be jammed.
                self.gain += weights.of(self._bounded.get(inst, inst.block))
        if self.first == ZERO and self.last == final:
            self.gain = 0
        # Each need is linear in the counter, so it holds between two iterations if it holds in both.
        ends = [need.at(loop, end) for need in self._needs for end in (self.first, self.last)]
        shortest = 0 if loop.children else _SHORTEST - 1
        self._guard.needs.clear()
        self._guard.needs.update({(need, ()): None for need in [*ends, self.last - self.first - shortest]})
        self.tests: Final = Tests(self._guard, self.first.leaves + self.last.leaves)

    def _decide(self, inst: Instruction) -> bool:
        if isinstance(inst, Branch):
            return inst.condition is not None and self._decide_branch(inst)
        if isinstance(inst.type, IntType) and inst.type.bits <= 64 and extreme_predicate(inst):
            return self._decide_clamp(inst)
        if inst.opcode in ("srem", "urem"):
            return self._decide_remainder(inst)
        return isinstance(inst, Select) and self._decide_select(inst)

    def _moves(self, value: Value) -> bool:
        return not self._guard.region.is_fixed(value)

    def _decide_clamp(self, inst: Instruction) -> bool:
        indices = (1, 2) if isinstance(inst, Select) else (0, 1)
        moving = [index for index in indices if self._moves(inst.operands[index])]
        atom = self._recurrences.exact(inst, True).atom
        if not moving or atom is None:
            return False
        chosen, limit = inst.operands[moving[0]], inst.operands[sum(indices) - moving[0]]
        predicate, position = extreme_predicate(inst)[:2] + "e", moving[0]
        for inner in self.loop.children:
            if any(_mentions(last, atom) for last in self._recurrences.limits(inner)):
                self._bounded[inst] = inner.header
        if inst in self._bounded and self._keeps_limit(chosen, limit, predicate[1] == "l"):
            chosen, limit, position = limit, chosen, sum(indices) - position
        # From the header, as other blocks may have the same atom.
        if len(moving) > 1 or not self._require(Condition(predicate, chosen, limit, None), self.loop.header):
            # Another clamp of this atom may be decided thanks to an `nsw` that this one lacks.
            self._undecided.add(atom)
            self._guard.projection.chosen.pop(atom, None)
            return False
        is_own = atom.kind in (MAXIMUM, MINIMUM) and self._recurrences.exact(chosen, True).atom is not atom
        if is_own and atom not in self._undecided:
            self._guard.projection.chosen[atom] = chosen
        self.decisions.choices.append((inst, position))
        return True

    def _keeps_limit(self, moving: Value, limit: Value, is_minimum: bool) -> bool:
        """Whether most iterations get the limit, as they do from the `min(i + 1, taps)` of a filter.

        That depends on where the two meet. Of a range made of two lengths, the first parameter's is taken to be most.
        """
        recurrences = self._recurrences
        start = recurrences.of(moving) - recurrences.counter(self.loop)
        lengths = [term[0] for term, factor in self._final.terms.items() if len(term) == 1 and factor > 0]
        if start.varies_in(self.loop) or not lengths:
            return False
        is_late = (recurrences.of(limit) - start).terms.get((min(lengths, key=_position),), 0) > 0
        return not is_late and start.constant is not None if is_minimum else is_late

    def _decide_remainder(self, inst: Instruction) -> bool:
        """A periodic boundary."""
        index, period = inst.operands
        # For a moving index, the guard also shows that the period is not negative.
        is_periodic = self._moves(index) and not self._moves(period)
        if not is_periodic or not self._require(Condition("ult", index, period, None), inst.block):
            return False
        self._guard.projection.settled[inst] = index
        self.decisions.choices.append((inst, 0))
        return True

    def _decide_select(self, select: Select) -> bool:
        test = select.condition
        if not isinstance(test, Compare) or not isinstance(test.left.type, IntType) or not self._moves(test):
            return False
        if any(latch.terminator in select.users for loop in self.loop.nest for latch in loop.latches):
            return False  # the two exit tests of a `zip`
        if test.predicate in ("eq", "ne"):
            side = test.predicate == "ne"
        elif is_sign_test(test):
            side = False
        elif self._moves(select.if_true) != self._moves(select.if_false):
            side = self._moves(select.if_true)
        else:
            return False
        condition, tested = implied_by(test, side), test.left
        if is_sign_test(test) and isinstance(tested, Binary) and tested.opcode == "xor":
            # Python's remainder asks whether two signs differ.
            condition = Condition("sge", tested.left, test.right, Condition("sge", tested.right, test.right, None))
        if not self._require(condition, select.block):
            return False
        self._guard.projection.settled[select] = select.operands[1 if side else 2]
        self.decisions.choices.append((select, 1 if side else 2))
        return True

    def _decide_branch(self, branch: Branch) -> bool:
        """The interior is taken to be the side that does more."""
        block, sides = branch.block, [branch.if_true, branch.if_false]
        if not self._moves(branch.operands[0]) or any(self._dominators.dominates(side, block) for side in sides):
            return False
        work = [self._work(block, side) for side in sides]
        taken = sides[0] if work[0] > work[1] else sides[1]
        if work[0] == work[1] or not self._require(implied_by_edge(block, taken), block):
            return False
        self.decisions.ways.append((block, taken))
        return True

    def _work(self, block: Block, side: Block) -> int:
        if not self._dominators.edge_dominates(block, side, side):
            return 0
        return sum(len(each.instructions()) for each in self.loop.blocks if self._dominators.dominates(side, each))

    def _require(self, condition: Condition | None, block: Block) -> bool:
        guard, projection = self._guard, self._guard.projection
        if condition is not None and condition.predicate == "ne" and condition.outer is None:
            # The one iteration that it excludes is the first or the last.
            sides = [Condition(predicate, condition.left, condition.right, None) for predicate in ("sgt", "slt")]
            return any(self._require(side, block) for side in sides)
        known = len(guard.conditions)
        guard.needs.clear()
        if guard.require_all(condition, block) and all(self._is_boundary(need) for need, _ in guard.needs):
            self._narrow(guard.needs, projection.recurrences.counter(self.loop))
            return True
        del guard.conditions[known:]
        return False

    def _is_boundary(self, need: Expr) -> bool:
        """Whether `need` looks like it fails in a few iterations at one end, at most."""
        if any(atom.operands and atom.varies_in(self.loop) for atom in need.atoms):
            return False
        counter = self._recurrences.counter(self.loop).atoms[0]
        if any(term.count(counter) > 1 for term in need.terms):
            return False
        start = need.at(self.loop, 0)
        step = (need.at(self.loop, 1) - start).constant
        if step == 0 or need.constant_term > _OVERFLOW:
            return True
        if step not in (1, -1):
            return False
        worst = start if step == 1 else start - self._final
        if any(leaf.loop is not None for leaf in worst.leaves):
            return False
        lengths = [leaf for leaf in self._final.leaves if self._final.terms.get((leaf,), 1) > 0]
        return tilt(worst) >= 0 or not all(leaf in worst.leaves for leaf in lengths)

    def _narrow(self, needs: Needs, counter: Expr) -> None:
        table = self._recurrences.table
        for need, _ in needs:
            self._needs.append(need)
            start = need.at(self.loop, 0)
            if need.constant_term > _OVERFLOW:
                continue
            if need == start + counter:
                self.first = table.operation(MAXIMUM, [self.first, -start], 64, True)
            elif need == start - counter and ((start - self.last).constant or -1) < 0 and start != self.last:
                is_nearer = (start - self.last).constant is not None and (self._final - start).constant is not None
                self.last = start if is_nearer else table.operation(MINIMUM, [self.last, start], 64, True)
        self._needs.append(self._final - counter)


def _mentions(expr: Expr, atom: Atom) -> bool:
    return any(each is atom or any(_mentions(operand, atom) for operand in each.operands) for each in expr.atoms)


def _position(atom: Atom) -> int:
    return atom.value.index if isinstance(atom.value, Argument) else -1

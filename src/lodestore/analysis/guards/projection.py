"""Bounds on an expression over a whole region, in terms of what is fixed before it starts.

Variables are removed one at a time, last first, each by a bound that speaks only of earlier ones: a trip count, a
branch on the way, the size of the launch. What cannot be proved on the way, such as that an index does not wrap,
is recorded as a *need* for the guard to test. Each fact is derived from those before it alone, so none rests on
itself.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.conditions import Condition, implied_by
from lodestore.analysis.expressions import (
    ENDLESS,
    MAXIMUM,
    MINIMUM,
    POINTER,
    QUOTIENT,
    SYMBOL,
    WRAP,
    ZERO,
    Atom,
    Expr,
)
from lodestore.analysis.guards.facts import Fact, Needs, Scope, is_plausible, split, tilt
from lodestore.analysis.guards.hints import MAY_BE_REVERSED, has_mark
from lodestore.analysis.guards.region import Region
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import Recurrences, find_recurrences
from lodestore.ir import I32, Block, Call, Function, Instruction, IntType, Phi, Select, Value

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_STEPS: Final = 6000
_ALLOWANCE: Final = 120_000
_MOST_CASES: Final = 24
_MOST_CONDITIONS: Final = 24
_DEEPEST: Final = 24
_WIDEST_PHI: Final = 4
_BEYOND_SIZES: Final = 1 << 24


class LaunchSize(Value):
    """Stands for a call of the intrinsic that `ref` names, which the kernel may not make itself."""

    __slots__ = ()

    def __init__(self, ref: str) -> None:
        super().__init__(I32, ref, None)


class Projection:
    def __init__(self, function: Function, cx: Context, region: Region) -> None:
        self.region: Final = region
        self.recurrences: Final[Recurrences] = cx.analysis(function, find_recurrences)
        #: Values that the guard makes equal to others.
        self.settled: Final[dict[Value, Value]] = {}
        #: Likewise for minima and maxima.
        self.chosen: Final[dict[Atom, Value]] = {}
        #: The work that may still be done: a step counts for its terms and for the facts that it looks through.
        self.allowance = _ALLOWANCE
        self._forest = cx.loops(function)
        self._nothing = Scope([])
        self._scopes: dict[Condition, Scope] = {}
        self._limits: dict[Loop, list[Fact]] = {}
        self._sizes: dict[str, Expr] = {}
        self._steps = _STEPS
        self._depth = 0
        # How many facts are known before the region starts.
        self._given = _STEPS
        self._given = len(self.scope(region.blocks[0]).facts)

    @property
    def is_exhausted(self) -> bool:
        """Whether the budget is spent, so that no more bounds are found."""
        return self._steps <= 0 or self.allowance <= 0

    @property
    def given(self) -> list[Expr]:
        """Fixed expressions that are not negative whenever the region starts."""
        facts = self.scope(self.region.blocks[0]).facts
        return [fact.expr for fact in facts if not fact.needs and not self.region.variables(fact.expr)]

    def scope(self, place: Block | Instruction) -> Scope:
        """What is known whenever `place` is reached."""
        missing: list[Condition] = []
        condition = self.recurrences.ranges.conditions.at(place)
        while condition is not None and condition not in self._scopes and len(missing) < _MOST_CONDITIONS:
            missing.append(condition)
            condition = condition.outer
        scope = self._nothing if condition is None else self._scopes.get(condition, self._nothing)
        for condition in reversed(missing):
            scope = self._scopes[condition] = scope.adding(self._facts(condition, scope))
        return scope

    def _facts(self, condition: Condition, scope: Scope) -> list[Fact]:
        needs: Needs = {}
        found = self.inequalities(condition, scope, needs)
        if condition.predicate == "ne":
            found = [side for side in found if self.holds(side + 1, scope, needs, assume=False)][:1]
        elif condition.predicate[0] == "u" and found:
            found = found[1:] if self.holds(found[0], scope, needs) else []
        return [Fact(expr, needs) for expr in found if expr.constant is None]

    def inequalities(self, condition: Condition, scope: Scope, needs: Needs) -> list[Expr]:
        """Expressions that make `condition` true if none is negative; for `ne`, if either is not.

        For an unsigned comparison the first is the greater side; given that, the condition implies the others.
        """
        predicate, left, right = condition.predicate, condition.left, condition.right
        type = left.type
        if not isinstance(type, IntType) or not 1 < type.bits <= 64:
            return []
        if predicate[1] == "g":
            left, right = right, left
        lower, upper = self.number(left, scope, needs), self.number(right, scope, needs)
        gap = upper - lower
        if predicate in ("eq", "ne"):
            return [gap, -gap] if predicate == "eq" else [gap - 1, -gap - 1]
        gap = gap - (1 if predicate[2] == "t" else 0)
        return [gap] if predicate[0] == "s" else [upper, lower, gap]

    def number(self, value: Value, scope: Scope, needs: Needs) -> Expr:
        """The signed reading of an integer."""
        return self.plain(self.recurrences.exact(value, True), scope, needs)

    def plain(self, expr: Expr, scope: Scope, needs: Needs) -> Expr:
        """An equal expression, without the wraps and choices that a guard can rule out."""
        replacements: dict[Atom, Expr] = {}
        for atom in expr.atoms:
            if atom.loop is not None:
                continue
            if atom in self.chosen:
                replacements[atom] = self.number(self.chosen[atom], scope, needs)
                continue
            known = scope.plainer.get(atom)
            if known is None and self._depth < _DEEPEST:
                own: Needs = {}
                self._depth += 1
                plainer = self._plainer(atom, scope, own)
                self._depth -= 1
                known = scope.plainer[atom] = Fact(atom.expr, {}) if plainer is None else Fact(plainer, own)
            if atom.value is not None and atom.value in self.settled:
                replacements[atom] = self.number(self.settled[atom.value], scope, needs)
            elif known is not None and known.expr.atom is not atom:
                replacements[atom] = known.expr
                needs.update(known.needs)
        return expr.substitute(replacements)

    def _plainer(self, atom: Atom, scope: Scope, needs: Needs) -> Expr | None:
        value = atom.value
        if value is not None:
            if self.region.loop is None and isinstance(value, Call) and self.region.is_launch_size(value):
                return self._sizes.setdefault(value.callee.ref, atom.expr)
            if not self.region.rank(atom) or atom.kind not in (SYMBOL, POINTER):
                return None
            # What comes out of an inner loop is its expression in that loop's last iteration.
            inner = self.recurrences.exact(value, True) if atom.kind == SYMBOL else self.recurrences.of(value)
            return None if atom in inner.leaves else self.plain(inner, scope, needs)
        if atom.kind == WRAP:
            inner = self.plain(atom.operands[0], scope, needs)
            assume = atom.bits >= 32  # narrower types wrap on purpose
            if inner.constant_term >= 1 << (atom.bits - 1) and tilt(inner) > 0:
                inner = inner - (1 << atom.bits)  # such as `i - 1`, read as unsigned
            fits = self.holds(inner - atom.low, scope, needs, assume)
            return inner if fits and self.holds(-inner + atom.high, scope, needs, assume) else None
        if atom.kind == QUOTIENT:
            return None
        left, right = self._operand(atom, 0, scope, needs), self._operand(atom, 1, scope, needs)
        for decide in (self._is_certain, self.is_usual):
            for greater, lesser in ((left, right), (right, left)):
                if decide(greater - lesser, scope, needs):
                    return greater if atom.kind == MAXIMUM else lesser
        return None

    def _is_certain(self, expr: Expr, scope: Scope, needs: Needs) -> bool:
        return self.holds(expr, scope, needs, assume=False)

    def is_usual(self, expr: Expr, scope: Scope, needs: Needs) -> bool:
        """Whether a varying `expr` is not negative given only that sizes are not, as with the clamps of a slice."""
        own: Needs = {}
        if not self.region.variables(expr) or not self.holds(expr, scope, own):
            return False
        if any((tilt(need) <= 0 and need.constant_term < _BEYOND_SIZES) or need.constant_term < -1 for need, _ in own):
            return False
        needs.update(own)
        return True

    def _operand(self, atom: Atom, index: int, scope: Scope, needs: Needs) -> Expr:
        return self.plain(atom.table.wrap(atom.operands[index], atom.bits, atom.signed), scope, needs)

    def holds(self, expr: Expr, scope: Scope, needs: Needs, assume: bool = True) -> bool:
        """Whether `expr` is never negative in `scope`, once what this adds to `needs` has been tested.

        Without `assume`, the needs may be about wrapping and signs, but not the claim itself.
        """
        if scope.implies(expr, needs):
            return True
        own: Needs = {}
        lows = self.lowest(expr, scope, own) if self.region.last_variable(expr) is not None else [expr]
        if lows is None:
            return False
        for low in lows:
            if not scope.implies(low, own):
                if not assume or not is_plausible(low):
                    return False
                # A size may be too small only where the code that counts on it is not reached.
                own[low, self._premises(scope) if low.constant_term < 0 else ()] = None
        needs.update(own)
        return True

    def _premises(self, scope: Scope) -> tuple[Expr, ...]:
        inside = scope.facts[: max(len(scope.facts) - self._given, 0)]
        return tuple([fact.expr for fact in inside if not fact.needs and not self.region.variables(fact.expr)][:3])

    def lowest(self, expr: Expr, scope: Scope, needs: Needs) -> list[Expr] | None:
        """Fixed expressions, the least of which `expr` never falls below in `scope`."""
        if self._depth >= _DEEPEST:
            return None
        self._depth += 1
        found: dict[Expr, None] = {}
        pending = [(expr, scope)]
        while pending and not self.is_exhausted and len(found) + len(pending) <= _MOST_CASES:
            self._steps -= 1
            expr, scope = pending[-1]
            self.allowance -= len(expr.terms) + len(scope.facts)
            variable = self.region.last_variable(expr)
            cases = [] if variable is None else self._without(variable, expr, scope, needs)
            if cases is None:
                break
            if variable is None:
                found[expr] = None
            pending[-1:] = cases
        self._depth -= 1
        return None if pending else list(found)

    def _without(self, variable: Atom, expr: Expr, scope: Scope, needs: Needs) -> list[tuple[Expr, Scope]] | None:
        parts = split(expr, variable)
        if parts is None:
            return None
        step = parts[1]
        sign = tilt(step)
        may_be_reversed = any(has_mark(atom.value, MAY_BE_REVERSED) for atom in step.atoms)
        if may_be_reversed or not self.holds(step * sign, scope, needs):
            sign = 0
        tested = [fact for fact in scope.facts if self.region.last_variable(fact.expr) is variable]
        has_cases = self._has_cases(variable)
        facts = tested if has_cases else self._inherent(variable, scope) + tested
        ends = [self._end(variable, expr, step, side, facts) for side in ([sign] if sign else [1, -1])]
        found: list[tuple[Expr, Scope]] = []
        for end in ends:
            if end is None:
                return self._cases(variable, expr, scope, needs) if has_cases else None
            needs.update(end.needs)
            found.append((end.expr, scope))
        return found

    def _end(self, variable: Atom, expr: Expr, step: Expr, side: int, facts: list[Fact]) -> Fact | None:
        """`expr` with `variable` at its least (`side` 1) or greatest, by the best of `facts`."""
        best: Fact | None = None
        for fact in facts:
            parts = split(fact.expr, variable)
            multiple = None if parts is None else _multiple(step, parts[1], side)
            if multiple is not None:
                end = expr - fact.expr * multiple
                if best is None or self._is_tighter(end, best.expr):
                    best = Fact(end, fact.needs)
        return best

    def _is_tighter(self, low: Expr, other: Expr) -> bool:
        """A guess: either bound is right."""
        gap = low - other
        if abs(gap.constant_term) >= _BEYOND_SIZES:
            return gap.constant_term > 0
        fewer = len(self.region.variables(other)) - len(self.region.variables(low))
        return (fewer or sum(factor * _BEYOND_SIZES ** len(term) for term, factor in gap.terms.items())) > 0

    def _inherent(self, variable: Atom, scope: Scope) -> list[Fact]:
        own, value = variable.expr, variable.value
        facts = [Fact(own - variable.low, {})]
        if variable.loop is not None:
            return facts + self._loop_limits(variable.loop)
        size = self.region.launch_size_of(value) if self.region.loop is None else ""
        if size:
            if size not in self._sizes:
                self._sizes[size] = variable.table.leaf(SYMBOL, LaunchSize(size), 1, variable.high + 1)
            return [*facts, Fact(self._sizes[size] - own - 1, {})]
        if variable.kind == QUOTIENT:
            needs: Needs = {}
            dividend, divisor = self._operand(variable, 0, scope, needs), self._operand(variable, 1, scope, needs)
            facts.append(Fact(dividend - own, needs))
            if self.holds(divisor - 1, scope, needs):
                facts.insert(1, Fact(dividend - divisor * own, needs))
        return [*facts, Fact(-own + variable.high, {})] if variable.high < ENDLESS else facts

    def _loop_limits(self, loop: Loop) -> list[Fact]:
        facts = self._limits.get(loop)
        if facts is None:
            facts = self._limits[loop] = []
            scope, counter = self.scope(loop.header), self.recurrences.counter(loop)
            needs: Needs = {}
            last = self._last_iteration(loop, scope, needs)
            if last is not None:
                last = self.plain(last, scope, needs)
                quotient = (last - last.constant_term).atom
                if quotient is not None and quotient.kind == QUOTIENT:
                    # Multiplied out, the bound takes no division.
                    more = needs.copy()
                    dividend, divisor = self._operand(quotient, 0, scope, more), self._operand(quotient, 1, scope, more)
                    if self.holds(divisor - 1, scope, more):
                        facts.append(Fact(dividend - divisor * (counter - last.constant_term), more))
                facts.append(Fact(last - counter, needs))
        return facts

    def _last_iteration(self, loop: Loop, scope: Scope, needs: Needs) -> Expr | None:
        exiting = loop.exiting
        for block in [block for block in loop.latches if block in exiting] + exiting[:1]:
            assumptions: list[Expr] = []
            last = self.recurrences.exit_iteration(loop, block, assumptions)
            own: Needs = {}
            if last is not None and all(self.holds(self.plain(each, scope, own), scope, own) for each in assumptions):
                needs.update(own)
                return last
        limits = self.recurrences.limits(loop)
        return limits[0] if limits else None

    def _has_cases(self, variable: Atom) -> bool:
        value = variable.value
        if variable.kind == SYMBOL and isinstance(value, Phi):
            loop = self._forest.loop_of(value.block)
            is_join = self._forest.is_reducible and (loop is None or loop.header is not value.block)
            return is_join and len(value.operands) <= _WIDEST_PHI
        return variable.kind in (MAXIMUM, MINIMUM) or (variable.kind == SYMBOL and isinstance(value, Select))

    def _cases(self, variable: Atom, expr: Expr, scope: Scope, needs: Needs) -> list[tuple[Expr, Scope]]:
        """`expr` for each value that a choice may have, with what is known in that case."""
        value = variable.value
        choices: list[tuple[Expr, Scope]] = []
        if isinstance(value, Select):
            for truth, arm in ((True, value.if_true), (False, value.if_false)):
                case = scope
                condition = implied_by(value.condition, truth)
                while condition is not None:
                    case = case.adding(self._facts(condition, scope))
                    condition = condition.outer
                choices.append((self.number(arm, case, needs), case))
        elif isinstance(value, Phi):
            choices = [(self.number(arm, scope, needs), scope) for arm in dict.fromkeys(value.operands)]
        else:
            left, right = self._operand(variable, 0, scope, needs), self._operand(variable, 1, scope, needs)
            lead = left - right if variable.kind == MAXIMUM else right - left
            choices = [(left, scope.adding([Fact(lead, {})])), (right, scope.adding([Fact(-lead, {})]))]
        return [
            (expr.substitute({variable: chosen}), case.substituting(variable, chosen))
            for chosen, case in choices
            if not any(scope.refutes(fact, needs) for fact in case.facts[: len(case.facts) - len(scope.facts)])
        ]


def _multiple(step: Expr, coefficient: Expr, side: int) -> Expr | None:
    """`step / coefficient`, if that is exact and the fact with this coefficient bounds its variable on `side`."""
    number = coefficient.constant
    if number is not None:
        return step.divided_by(number) if number * side > 0 else None
    for monomial, factor in coefficient.terms.items():
        ratio = step.terms.get(monomial, 0) // factor
        return ZERO + ratio if ratio > 0 and coefficient * ratio == step else None
    return None

"""Whether iterations of a loop may run together, in step with each other.

Take two of them, `early` before `late`. Running them together changes the order of two accesses only if `late`
makes its own first: in an earlier iteration of an inner loop that they run in step, or in the same iteration and
an earlier *phase*. For each such case the difference of the two addresses must never be less than an access's size.

That is shown by replacing each counter, innermost first, with its least or greatest value, which may depend on the
counters further out. If it fails, the difference is split into whole rows and a rest. Given that the rest is shorter
than a row, which the guard tests, the accesses are apart if the rows differ or if the rests do.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import SYMBOL, ZERO, Atom, Expr, Monomial, as_expr
from lodestore.analysis.guards.facts import Needs, split, tilt
from lodestore.analysis.nests.body import Refusal, Step
from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.nests.stages import Stages
from lodestore.ir import I64, Access, Instruction, Value

#: Differences are kept below this, so that they cannot wrap round the address space.
_FARTHEST: Final = 1 << 60
#: No loop that touches memory gets this far: it would take years.
_MOST_ITERATIONS: Final = 1 << 55
_MOST_DIMENSIONS: Final = 4
_MOST_PROOFS: Final = 3000

#: A variable with its least and greatest values, which name only those before it.
Variable = tuple[Atom, Expr, Expr]


class Schedule:
    """An order of execution. Within one phase the iterations run one after the other."""

    def __init__(self, stages: Stages) -> None:
        self.stages: Final = stages
        self.phases: Final[dict[Instruction, int]] = {}
        #: The inner loops that run in step only while all iterations need them, with the phase of what is left.
        self.ragged: Final[dict[Step, int]] = {}

    @staticmethod
    def of_lanes(stages: Stages) -> Schedule:
        schedule = Schedule(stages)
        for inst, place in stages.places.items():
            is_alone = any(inst in stage.part for stage in stages.alone)
            schedule.phases[inst] = len(stages.places) if is_alone else place
        return schedule

    @staticmethod
    def of_rows(stages: Stages, ragged: list[Step]) -> Schedule:
        schedule, phase = Schedule(stages), 0
        for stage in stages.together:
            phase = schedule._number(stage.steps, stage.part, ragged, phase + 1)
        for stage in stages.alone:
            schedule._number(stage.steps, stage.part, ragged, phase)
        return schedule

    def _number(self, steps: list[Step], part: set[Value], ragged: list[Step], phase: int) -> int:
        for step in steps:
            if step.loop is not None:
                phase = self._number(step.steps, part, ragged, phase + 1) + 1
                if step in ragged:
                    self.ragged[step] = phase
            self.phases.update({inst: phase for inst in step.instructions if inst in part})
        return phase


class _Site:
    """An access, and the loops around it that are run in step."""

    __slots__ = ("access", "phase", "together")

    def __init__(self, access: Access, phase: int, together: list[Step]) -> None:
        self.access: Final = access
        self.phase: Final = phase
        self.together: Final = together


def check_order(nest: Nest, schedule: Schedule | None) -> Needs:
    """What the guard must test for `schedule` to be right; without one, for the iterations to be independent."""
    checker = _Checker(nest, schedule)
    for store, other in nest.conflicts:
        for one in checker.sites(store):
            for another in checker.sites(other):
                checker.check(one, another)
                checker.check(another, one)
        if schedule is not None:
            checker.check_within(store, other, schedule.stages)
    return checker.needs


def check_overtaking(nest: Nest, pairs: list[tuple[Access, Access]], started: int) -> Needs:
    """What the guard must test for a later iteration to make each second access before an earlier one makes the first.

    The earlier one is known to have finished `started` iterations of the inner loop.
    """
    checker = _Checker(nest, None, started)
    for first, second in pairs:
        checker.check(_Site(first, 0, []), _Site(second, 0, []))
    return checker.needs


class _Checker:
    def __init__(self, nest: Nest, schedule: Schedule | None, started: int = 0) -> None:
        self.needs: Final[Needs] = {}
        self._started = as_expr(started)
        self._nest = nest
        self._schedule = schedule
        self._projection = nest.guard.projection
        self._scope = self._projection.scope(nest.loop.header)
        self._unknowns: list[Expr] = []
        self._variables: list[Variable] = []
        self._settled: set[object] = set()
        self._proofs = _MOST_PROOFS

    def sites(self, access: Access) -> list[_Site]:
        schedule = self._schedule
        if schedule is None:
            return [_Site(access, 0, [])]
        loops = self._nest.body.step_of[access.inst].loops
        sites = [_Site(access, schedule.phases[access.inst], loops)]
        if loops and loops[0] in schedule.ragged:
            sites.append(_Site(access, schedule.ragged[loops[0]], []))
        return sites

    def check(self, early: _Site, late: _Site) -> None:
        shared = len([one for one in early.together if one in late.together])
        for level in range(shared):
            self._require_apart(early, late, level, True)
        if self._schedule is None or late.phase < early.phase:
            self._require_apart(early, late, shared, False)

    def check_within(self, store: Access, other: Access, stages: Stages) -> None:
        """The stages may also swap two accesses of one iteration."""
        if stages.swaps(store.inst, other.inst):
            self._require_apart(_Site(store, 0, []), _Site(other, 0, []), 0, False, True)

    def _require_apart(self, early: _Site, late: _Site, equal: int, is_behind: bool, is_own: bool = False) -> None:
        """The first `equal` inner counters are the same for both; with `is_behind`, the next is less for `late`.

        With `is_own`, both are made by one iteration.
        """
        nest, first, second = self._nest, early.access, late.access
        one, other = nest.addresses.get(first.inst), nest.addresses.get(second.inst)
        blocker = first.inst if first.writes else second.inst
        if one is None or other is None or one.base is not other.base or nest.loop.defines(one.base or blocker):
            raise Refusal("may-overlap", blocker)
        self._variables = []
        last = nest.lasts[nest.root]
        start = self._variable(ZERO, last)
        earlier = self._variable(start, last)
        later = earlier if is_own else self._variable(earlier + 1, last)
        counters: list[Expr] = []
        one = self._instance(early, one, [start, earlier, later], earlier, counters, False)
        counters = counters[: equal + is_behind]
        gap = self._instance(late, other, [start, earlier, later], later, counters, is_behind) - one
        sizes = (first.size or 0, second.size or 0)
        key = (gap, sizes, tuple(self._variables))
        if key not in self._settled:
            self._settled.add(key)
            fits = self._holds(gap + _FARTHEST, self.needs, True) and self._holds(-gap + _FARTHEST, self.needs, True)
            if not fits or not self._apart(gap, sizes[0], sizes[1], self.needs, _MOST_DIMENSIONS):
                raise Refusal("carried-dependence" if self._proofs > 0 else "out-of-budget", blocker)

    def _variable(self, low: Expr, high: Expr) -> Expr:
        if len(self._unknowns) == len(self._variables):
            table = self._projection.recurrences.table
            self._unknowns.append(table.leaf(SYMBOL, Value(I64, "", None), -_FARTHEST, _FARTHEST))
        unknown = self._unknowns[len(self._variables)]
        self._variables.append((unknown.atoms[0], low, high))
        return unknown

    def _instance(
        self, site: _Site, address: Expr, peers: list[Expr], own: Expr, counters: list[Expr], is_behind: bool
    ) -> Expr:
        """`address` in iteration `own`. The loops' variables are `counters`, which is extended where it is short."""
        nest, schedule = self._nest, self._schedule
        outer = nest.counter.atoms[0]
        names = {outer: own}
        behind = counters.pop() if is_behind else None
        for level, step in enumerate(nest.body.step_of[site.access.inst].loops):
            last = nest.lasts.get(step)
            if level == len(counters):
                high = as_expr(_MOST_ITERATIONS)
                if behind is not None:
                    high, behind = behind - 1, None
                elif last is not None and schedule is not None and step in schedule.ragged and site.together:
                    slope = nest.slope(last, nest.loop, nest.varying)
                    shortest = own if slope is None else peers[0] if tilt(slope) > 0 else peers[2]
                    high = self._renamed(last, {outer: shortest})
                elif last is not None:
                    high = self._renamed(last, names)
                counters.append(self._variable(self._started if own is peers[1] else ZERO, high))
            assert step.loop is not None
            names[self._projection.recurrences.counter(step.loop).atoms[0]] = counters[level]
        return self._renamed(address, names)

    def _renamed(self, expr: Expr, names: dict[Atom, Expr]) -> Expr:
        """All else that changes in the nest is taken to be anything in its range."""
        replacements = names.copy()
        for atom in expr.atoms:
            if atom not in names and self._nest.guard.region.rank(atom):
                replacements[atom] = self._variable(as_expr(atom.low), as_expr(atom.high))
        return expr.substitute(replacements)

    def _holds(self, expr: Expr, needs: Needs, assume: bool) -> bool:
        """Whether `expr` is never negative. Without `assume`, the guard may test signs but not the claim itself."""
        self._proofs -= 1
        own: Needs = {}
        for atom, low, high in reversed(self._variables):
            parts = split(expr, atom)
            if parts is None or self._proofs <= 0:
                return False
            rest, step = parts
            if step.terms:
                sign = tilt(step)
                if step.constant is None and not (sign and self._holds(step * sign, own, True)):
                    return False
                expr = rest + step * (low if sign > 0 else high)
        if not self._projection.holds(expr, self._scope, own, assume):
            return False
        needs.update(own)
        return True

    def _apart(self, gap: Expr, above: int, below: int, needs: Needs, dimensions: int) -> bool:
        """Whether `gap` is always at least `above`, or at most `-below`."""
        if self._holds(gap - above, needs, False) or self._holds(-gap - below, needs, False):
            return True
        for row in self._row_lengths(gap, max(above, below)) if dimensions > 1 else []:
            rows = _whole_multiples(gap, row)
            rest = gap - rows * row
            own: Needs = {}
            if (
                self._holds(row, own, True)
                and self._holds(row + rest - above, own, True)
                and self._holds(row - rest - below, own, True)
                and (
                    self._apart(rows, 1, 1, own, dimensions - 1) or self._apart(rest, above, below, own, dimensions - 1)
                )
            ):
                needs.update(own)
                return True
        return False

    def _row_lengths(self, gap: Expr, size: int) -> list[Expr]:
        """The two likeliest: the longest steps that variables take."""
        unknowns = [variable[0] for variable in self._variables]
        steps: list[Expr] = []
        for unknown in unknowns:
            parts = split(gap, unknown)
            step = ZERO if parts is None else parts[1] * tilt(parts[1])
            if not any(atom in unknowns for atom in step.atoms) and (step.atoms or step.constant_term > size):
                steps.append(step)
        return sorted(dict.fromkeys(steps), key=_magnitude, reverse=True)[:2]


def _leading(expr: Expr) -> Monomial:
    return max(expr.terms, key=len)


def _magnitude(expr: Expr) -> tuple[int, int]:
    leading = _leading(expr)
    return len(leading), expr.terms[leading]


def _whole_multiples(gap: Expr, row: Expr) -> Expr:
    """About `gap / row`. Any answer is right, as the caller works out the rest."""
    leading = _leading(row)
    length = row.terms[leading]
    terms: dict[Monomial, int] = {}
    for monomial, factor in gap.terms.items():
        others = list(monomial)
        for atom in leading:
            if atom in others:
                others.remove(atom)
        times = (2 * factor + length) // (2 * length) if not monomial or factor % length == 0 else 0
        if times and len(others) + len(leading) == len(monomial):
            terms[tuple(others)] = times
    return Expr(terms)

"""Choosing the induction variables from which a loop's uses are cheapest to compute.

Costs are instructions in one iteration. Each family has a price for each candidate that can serve it, and a local
search looks for the set of candidates with the least total, spills included.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import ZERO, Expr
from lodestore.analysis.induction_uses import OUTSIDE, ExitTest, Family, InductionUses, Site
from lodestore.ir import Argument, Constant, GlobalValue, Instruction, Phi, Value

_IMPOSSIBLE: Final = 1e9
# A register is never quite free: it may have to be saved, or be missed further out.
_REGISTER: Final = 0.04
_TEMPORARIES: Final = 3
_MOST_CANDIDATES: Final = 64
_MOST_MOVES: Final = 16


class Variable:
    """`start + step * iteration`: a pointer, or an integer if `space` is negative."""

    __slots__ = ("bits", "carrier", "cost", "space", "start", "step")

    def __init__(self, start: Expr, step: Expr, bits: int, space: int) -> None:
        self.start: Final = start
        self.step: Final = step
        self.bits: Final = bits
        self.space: Final = space
        #: The access that can advance it for free.
        self.carrier: Site | None = None
        self.cost = 0.0


class Formula:
    """A family's start is `rest + scale * variable`. With `is_test`, the loop ends when the variable is `rest`."""

    __slots__ = ("cost", "is_test", "registers", "rest", "scale", "variable")

    def __init__(self, variable: Variable, scale: int, rest: Expr, cost: float, registers: int) -> None:
        self.variable: Final = variable
        self.scale: Final = scale
        self.rest: Final = rest
        self.cost = cost
        self.registers: Final = registers
        self.is_test = False


def _operations(expr: Expr) -> int:
    """About how many instructions compute it."""
    count = max(len(expr.terms) - 1, 0)
    for monomial, factor in expr.terms.items():
        if monomial:
            count += len(monomial) - (factor == 1)
        count += sum([1 + _operations(operand) for atom in monomial for operand in atom.operands])
    return count


def _ratio(step: Expr, unit: Expr, bits: int) -> int:
    """The constant by which `unit` must be multiplied to give `step`; 0 if there is none."""
    for monomial, factor in unit.terms.items():
        ratio = step.terms.get(monomial, 0) // factor
        rest = step.plus(unit, -ratio).modulo(bits)
        return 0 if rest.terms else ratio
    return 0


class InductionPlan:
    """`formulas` has one for each of the families."""

    def __init__(self, uses: InductionUses) -> None:
        self.uses: Final = uses
        self._costs = uses.costs
        self._target = uses.costs.target
        self._candidates: dict[tuple[Expr, Expr, int, int], Variable] = {}
        self._spare = self._target.registers - self._other_registers()
        own = self._propose()
        self._rows: list[dict[Variable, Formula]] = [self._formulas_for(family) for family in uses.families]
        chosen = self._search(own)
        self.formulas: Final[list[Formula]] = self._cheapest(chosen)
        self.cost: Final[float] = self._total(chosen)
        self.old_cost: Final[float] = self._cost_as_it_stands()

    @property
    def tests_next(self) -> bool:
        """Whether a new exit test looks at its variable after the step."""
        test = self.uses.test
        return test is not None and test.compare.users[0] is self.uses.end

    def _propose(self) -> list[Variable]:
        """Make the candidates, and return each family's own."""
        uses = self.uses
        own = [self._own_variable(family) for family in uses.families]
        widest = max([family.bits for family in uses.families])
        for inst, (start, step) in uses.members.items():
            if isinstance(inst, Phi) and inst.type.space < 0 and len(self._candidates) < _MOST_CANDIDATES:
                self._candidate(start, step, max(widest, self._costs.layout.bit_size(inst.type)))
                self._candidate(start, step, self._costs.layout.bit_size(inst.type))
        test = uses.test
        if test is not None:
            bits = uses.families[0].bits
            for width in (min(bits, self._target.register_bits), bits):
                self._ending_at_zero(test, ZERO - 1, width)
            self._ending_at_zero(test, -uses.families[0].step, bits)
        for family in uses.families:
            if len(self._candidates) < _MOST_CANDIDATES:
                self._candidate(ZERO, family.step, family.bits)
                if test is not None and family.step.constant is not None:
                    self._ending_at_zero(test, family.step, family.bits)
        return own

    def _candidate(self, start: Expr, step: Expr, bits: int, space: int = -1) -> Variable:
        key = (start.modulo(bits), step.modulo(bits), bits, space)
        variable = self._candidates.get(key)
        if variable is None:
            variable = self._candidates[key] = Variable(key[0], key[1], bits, space)
            setup = _operations(key[0]) + _operations(key[1]) + (key[0].atom is None)
            variable.cost = self._costs.words(bits) * (1 + OUTSIDE * setup)
        return variable

    def _ending_at_zero(self, test: ExitTest, step: Expr, bits: int) -> None:
        self._candidate(-self._travel(test, step, bits), step, bits)

    def _travel(self, test: ExitTest, step: Expr, bits: int) -> Expr:
        """How far a variable has gone when the exit test succeeds."""
        tested = self.uses.families[0]
        ratio = _ratio(step, tested.step, bits) if bits <= tested.bits else 0
        gone = test.distance * ratio if ratio and test.distance is not None else test.last * step
        return gone + step if self.tests_next else gone

    def _own_variable(self, family: Family) -> Variable:
        step = family.step.constant
        sites = [site for site in family.sites if site.user is not None]
        accesses = [site for site in sites if site.access is not None]
        if step is not None and accesses:
            is_before = any(site.offset != accesses[0].offset for site in accesses)
            site = accesses[0 if is_before else -1]
            if self._can_carry(site, step, is_before):
                start = family.start + (site.offset - step * is_before)
                variable = self._candidate(start, family.step, family.bits, family.space)
                if variable.carrier is None:
                    variable.carrier = site
                    variable.cost -= self._costs.words(family.bits)
                return variable
        # Where every access can reach from the bare start, that saves an addition before the loop.
        constant = family.start.constant_term
        is_near = all(self._site_cost(site, site.offset + constant, 0) == 0 for site in sites)
        return self._candidate(family.start - constant * is_near, family.step, family.bits, family.space)

    def _can_carry(self, site: Site, step: int, is_before: bool) -> bool:
        access = site.access
        if access is None or not site.is_regular or site.place is not site.user:
            return False
        return self._costs.steps(access, step, is_before)

    def _site_cost(self, site: Site, offset: int, scale: int) -> int:
        return int(offset != 0) if site.access is None else int(not self._costs.may_split(site.access, offset, scale))

    def _formulas_for(self, family: Family) -> dict[Variable, Formula]:
        test = self.uses.test if family is self.uses.families[0] else None
        row: dict[Variable, Formula] = {}
        for variable in self._candidates.values():
            formula = self._formula(family, variable)
            if test is not None:
                if formula is not None:
                    formula.cost += self._old_comparison(test)
                rewritten = self._new_test(test, variable)
                if rewritten is not None and (formula is None or _price(rewritten) < _price(formula)):
                    formula = rewritten
            if formula is not None:
                row[variable] = formula
        return row

    def _formula(self, family: Family, variable: Variable) -> Formula | None:
        costs = self._costs
        scale = _ratio(family.step, variable.step, family.bits) if variable.bits >= family.bits else 0
        if not scale:
            return None
        if variable.space >= 0 and (variable.space != family.space or variable.start.base is not family.start.base):
            return None
        if variable.space >= 0 and scale != 1:
            return None
        # A value that only other uses depend on may be poison when this one runs.
        leaves = family.start.leaves
        if not all(leaf in leaves or self.uses.is_defined(leaf) for leaf in variable.start.leaves):
            return None
        rest = family.start.plus(variable.start, -scale).modulo(family.bits)
        constant = rest.constant
        if constant and family.space >= 0 and self._target.base_selects_memory(family.space):
            return None
        weight = max([site.weight for site in family.sites])
        if constant is not None:
            cost = weight * costs.scaling(scale) + self._offsets_cost(family, variable, constant, scale == 1)
        elif all(site.access is not None and costs.takes(site.access, site.offset, scale) for site in family.sites):
            cost = 0.0
        else:
            cost = weight * costs.scaled_sum(scale) + self._offsets_cost(family, variable, 0, False)
        words = costs.words(family.bits)
        is_inside = family.sites[0].user is not None
        registers = words if constant is None and is_inside else 0
        return Formula(variable, scale, rest, words * (cost + OUTSIDE * _operations(rest)), registers)

    def _offsets_cost(self, family: Family, variable: Variable, constant: int, is_direct: bool) -> float:
        step = variable.step.constant if is_direct else None
        paid: dict[int, float] = {}
        for site in family.sites:
            offset = site.offset + constant
            if step is not None and site.access is not None and variable.carrier is not None:
                cost = min(self._site_cost(site, offset, 0), self._site_cost(site, offset - step, 0))
            elif offset == step and (site.is_regular or site.user is None):
                cost = 0
            else:
                cost = self._site_cost(site, offset, 0)
            paid[offset] = max(paid.get(offset, 0.0), cost * site.weight)
        return sum(paid.values(), 0.0)

    def _old_comparison(self, test: ExitTest) -> float:
        compare = test.compare
        bound = compare.operands[1 - test.side]
        cost = self._target.comparison_cost(compare.predicate in ("eq", "ne"), bound.ref == "0")
        return self._costs.words_of(bound) * (cost + _REGISTER * (bound.ref != "0"))

    def _new_test(self, test: ExitTest, variable: Variable) -> Formula | None:
        step, bits = variable.step.constant, variable.bits
        if not step or test.most * (step & -step) >= 1 << bits:
            return None  # it could come round to its last value early
        if variable.space >= 0 and self._costs.layout.pointer_bits(variable.space) != bits:
            return None
        end = (variable.start + self._travel(test, variable.step, bits)).modulo(bits)
        if not all(leaf in test.defined or self.uses.is_defined(leaf) for leaf in variable.start.leaves + end.leaves):
            return None
        words = self._costs.words(bits)
        cost = self._target.comparison_cost(True, not end.terms and self.tests_next) + OUTSIDE * _operations(end)
        formula = Formula(variable, 1, end, words * cost, words if end.terms else 0)
        formula.is_test = True
        return formula

    def _cheapest(self, chosen: list[Variable]) -> list[Formula]:
        """For each family its best formula over the chosen variables; nothing unless each has one."""
        formulas: list[Formula] = []
        for row in self._rows:
            best: Formula | None = None
            for variable in chosen:
                formula = row.get(variable)
                if formula is not None and (best is None or _price(formula) < _price(best)):
                    best = formula
            if best is None:
                return []
            formulas.append(best)
        return formulas

    def _total(self, chosen: list[Variable]) -> float:
        formulas = self._cheapest(chosen)
        if not formulas:
            return _IMPOSSIBLE
        cost = sum([formula.cost for formula in formulas], 0.0) + sum([variable.cost for variable in chosen], 0.0)
        moving = sum([self._costs.words(variable.bits) for variable in chosen])
        steps = {variable.step: variable.bits for variable in chosen if variable.step.constant is None}
        fixed = sum([formula.registers for formula in formulas]) + sum(map(self._costs.words, steps.values()))
        return cost + self._pressure(moving, fixed)

    def _pressure(self, moving: int, fixed: int) -> float:
        """A spilled invariant is loaded in each iteration; a spilled variable is stored as well."""
        spilled = max(moving + fixed - self._spare, 0)
        return _REGISTER * (moving + fixed) + spilled + min(moving, max(spilled - fixed, 0))

    def _search(self, own: list[Variable]) -> list[Variable]:
        """The best of two descents: from a variable for each family, and from one that serves as many as it can."""
        candidates = list(self._candidates.values())
        shared = [
            list(dict.fromkeys([one if one in row else mine for row, mine in zip(self._rows, own, strict=True)]))
            for one in candidates
            if one.space < 0
        ]
        starts = [list(dict.fromkeys(own))] + ([min(shared, key=self._total)] if shared else [])
        return min([self._descend(start, candidates) for start in starts], key=self._total)

    def _descend(self, chosen: list[Variable], candidates: list[Variable]) -> list[Variable]:
        for _ in range(_MOST_MOVES):
            moves = [[kept for kept in chosen if kept is not dropped] for dropped in chosen]
            for added in candidates:
                if added not in chosen:
                    moves.append(list(dict.fromkeys([one.variable for one in self._cheapest([added, *chosen])])))
                    rivals = [one for one in chosen if one.space < 0] if added.space < 0 else []
                    moves.extend([[added if kept is rival else kept for kept in chosen] for rival in rivals[:3]])
            best = min(moves, key=self._total)
            if self._total(best) >= self._total(chosen) - 1e-9:
                break
            chosen = best
        return chosen

    def _other_registers(self) -> int:
        """About how many registers the rest of the loop keeps busy."""
        uses = self.uses
        held: dict[Value, None] = {}
        for inst in uses.instructions:
            if inst in uses.members or (uses.test is not None and inst is uses.test.compare):
                continue
            if isinstance(inst, Phi):
                if inst.block is uses.loop.header or uses.weight(inst.block) > 1:
                    held[inst] = None
            else:
                held.update(dict.fromkeys(self._invariants(inst)))
        return _TEMPORARIES + sum([self._costs.words_of(value) for value in held])

    def _invariants(self, inst: Instruction) -> list[Value]:
        return [
            value
            for value in inst.operands
            if isinstance(value, (Argument, Instruction, GlobalValue)) and not self.uses.loop.defines(value)
        ]

    def _cost_as_it_stands(self) -> float:
        uses, costs = self.uses, self._costs
        cost = 0.0 if uses.test is None else self._old_comparison(uses.test)
        moving = 0
        fixed: dict[Value, None] = {}
        for inst in uses.members:
            cost += costs.of(inst) * uses.weight(inst.block)
            if isinstance(inst, Phi):
                moving += costs.words_of(inst)
                cost -= self._is_carried(inst)
                cost += OUTSIDE * any(isinstance(value, Constant) for value in inst.operands)
            else:
                fixed.update(dict.fromkeys(self._invariants(inst)))
        return cost + self._pressure(moving, sum([costs.words_of(value) for value in fixed]))

    def _is_carried(self, phi: Phi) -> bool:
        """Whether an access advances this variable already."""
        following = phi.value_from(self.uses.loop.latches[0]) if phi.block is self.uses.loop.header else phi
        step = self.uses.members[phi][1].constant
        if step is None or not isinstance(following, Instruction) or phi.type.space < 0:
            return False
        return any(
            (site.value is phi or site.value is following)
            and site.place.block is following.block
            and self._can_carry(site, step, site.value is following)
            for family in self.uses.families
            for site in family.sites
        )


def _price(formula: Formula) -> float:
    return formula.cost + _REGISTER * formula.registers

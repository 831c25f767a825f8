"""Giving a loop the induction variables of a plan. The old ones are left behind, unused."""

from __future__ import annotations

from lodestore.analysis.expressions import ZERO, Expr, as_expr
from lodestore.analysis.induction_plan import Formula, InductionPlan, Variable
from lodestore.analysis.induction_uses import ExitTest, Family, Site, place_of
from lodestore.ir import I8, Block, Branch, Builder, DominatorTree, Instruction, Phi, Type, Value, int_type
from lodestore.rewrite.expand import Expander


class InductionRewriter:
    def __init__(self, plan: InductionPlan, preheader: Block, dominators: DominatorTree) -> None:
        self._plan = plan
        self._uses = plan.uses
        self._preheader = preheader
        self._dominators = dominators
        self._before = Expander(Builder(preheader.terminator))
        self._current: dict[Variable, Phi] = {}
        self._next: dict[Variable, Value] = {}
        self._computed: dict[tuple[Value, int, Expr, Type], Value] = {}

    def run(self) -> None:
        pairs = list(zip(self._uses.families, self._plan.formulas, strict=True))
        for variable in dict.fromkeys([formula.variable for _, formula in pairs]):
            self._create(variable, [pair for pair in pairs if pair[1].variable is variable])
        for family, formula in pairs:
            test = self._uses.test
            if formula.is_test and test is not None:
                self._replace_test(test, formula)
            else:
                for site in family.sites:
                    self._replace(family, formula, site)

    def _type(self, bits: int, space: int) -> Type:
        return int_type(bits) if space < 0 else self._preheader.function.module.pointer_to(I8, space)

    def _create(self, variable: Variable, served: list[tuple[Family, Formula]]) -> None:
        loop = self._uses.loop
        type = self._type(variable.bits, variable.space)
        stem = "index" if variable.space < 0 else "cursor"
        start = self._before.value(variable.start, type)
        step = self._before.value(variable.step, int_type(variable.bits))
        phi = self._current[variable] = Builder(loop.header.terminator).phi(type, stem)
        builder = Builder(self._place_of_step(variable, served))
        if variable.space < 0:
            following: Value = builder.binary("add", phi, step, name=stem + ".next")
        else:
            following = builder.add_bytes(phi, step, name=stem + ".next")
        self._next[variable] = following
        for block in loop.header.predecessors:
            phi.add_incoming(following if loop.contains(block) else start, block)
        for old, parts in self._uses.members.items():
            if isinstance(old, Phi) and old.type is type and parts == (variable.start, variable.step):
                old.move_debug_uses(phi)

    def _place_of_step(self, variable: Variable, served: list[tuple[Family, Formula]]) -> Instruction:
        """As late as may be, but beside the access that carries it, and before any use of just the next value."""
        place = self._uses.end
        for family, formula in served:
            rest = formula.rest.constant
            if formula.is_test or formula.scale != 1 or rest is None:
                continue
            for site in family.sites:
                is_next = rest + site.offset == variable.step.constant
                wanted = site.place if is_next and site.is_regular and site.access is None else None
                if site is variable.carrier:
                    wanted = site.place if is_next else site.place.next
                if wanted is not None and self._precedes(wanted, place):
                    place = wanted
        return place

    def _precedes(self, first: Instruction, second: Instruction) -> bool:
        if first.block is second.block:
            return first.comes_before(second)
        return self._dominators.dominates(first.block, second.block)

    def _replace_test(self, test: ExitTest, formula: Formula) -> None:
        branch = test.compare.users[0]
        assert isinstance(branch, Branch)
        moving = self._next[formula.variable] if self._plan.tests_next else self._current[formula.variable]
        predicate = "ne" if self._uses.loop.contains(branch.if_true) else "eq"
        end = self._before.value(formula.rest, moving.type)
        test.compare.replace_with(Builder(branch, test.compare).compare(predicate, moving, end, test.compare.name))

    def _replace(self, family: Family, formula: Formula, site: Site) -> None:
        user = site.user
        if user is None:
            for use in site.value.uses:
                if not self._uses.loop.defines(use.user) and use.value is site.value:
                    place = place_of(use)
                    _set(use.user, use.index, place.block, self._value(family, formula, site, place))
        else:
            _set(user, site.index, site.edge, self._value(family, formula, site, site.place))

    def _value(self, family: Family, formula: Formula, site: Site, place: Instruction) -> Value:
        variable, scale, rest = formula.variable, formula.scale, formula.rest
        offset = site.offset + (rest.constant or 0)
        builder = Builder(place, site.value)
        source: Value = self._current[variable]
        step = family.step.constant
        has_stepped = self._dominators.is_available(self._next[variable], place)
        if step is not None and has_stepped and self._prefers_next(formula, site, offset, step):
            source, offset = self._next[variable], offset - step
        value = self._sum(builder, source, scale, rest - (rest.constant or 0), self._type(family.bits, family.space))
        value = self._sum(builder, value, 1, as_expr(offset).modulo(family.bits), value.type)
        return value if family.space < 0 else builder.pointer_cast(value, site.value.type)

    def _prefers_next(self, formula: Formula, site: Site, offset: int, step: int) -> bool:
        """Whether to count back from the stepped variable, so that its old value need not be kept."""
        if site.access is not None and site.user is not None:
            return formula.rest.constant is not None and self._uses.costs.may_split(site.access, offset - step)
        space = site.value.type.space
        if space >= 0 and self._uses.costs.target.base_selects_memory(space):
            return False
        return offset != 0 or site.user is None

    def _sum(self, builder: Builder, source: Value, scale: int, rest: Expr, type: Type) -> Value:
        """`rest + scale * source`, from earlier if it is there."""
        key = (source, scale, rest, type)
        known, place = self._computed.get(key), builder.before
        if known is not None and place is not None and self._dominators.is_available(known, place):
            return known
        offsets = type if type.space < 0 else builder.module.layout.index_type(type.space)
        if source.type.space >= 0:
            value = builder.add_bytes(source, self._before.value(rest, offsets)) if rest.terms else source
        elif not rest.terms:
            value = Expander(builder).scaled(builder.resize(source, type, False), scale)
        else:
            is_subtracted = scale < 0 and type.space < 0
            moving = self._sum(builder, source, -scale if is_subtracted else scale, ZERO, offsets)
            fixed = self._before.value(rest, type)
            if type.space >= 0:
                value = builder.add_bytes(fixed, moving)
            else:
                value = builder.binary("sub", fixed, moving) if is_subtracted else builder.binary("add", moving, fixed)
        if self._dominators.is_reachable(builder.block):
            self._computed[key] = value
        return value


def _set(user: Instruction, index: int, edge: Block | None, value: Value) -> None:
    if isinstance(user, Phi) and edge is not None:
        user.set_value_from(edge, value)
    else:
        user.set_operand(index, value)

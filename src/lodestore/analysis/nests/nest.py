"""A loop with loops inside, and how its values and addresses change from one iteration to the next."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.expressions import SYMBOL, Expr
from lodestore.analysis.guards import Guard
from lodestore.analysis.guards.facts import Needs, split
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import LoopBody, Refusal, Step
from lodestore.analysis.speculation import arithmetic_behind, may_be_poison
from lodestore.ir import I1, Access, Alloca, Block, Call, Function, Instruction, Load, Select, Store, Value
from lodestore.ir.types import TOKEN

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_MOST_INSTRUCTIONS: Final = 600
_MOST_ACCESSES: Final = 80
SCOPE_DECLARATION: Final = "llvm.experimental.noalias.scope.decl"


def is_hint(inst: Instruction) -> bool:
    """Whether `inst` only tells the optimizer something, so that a copy of the loop may lack it."""
    return isinstance(inst, Call) and inst.intrinsic in ("llvm.assume", SCOPE_DECLARATION)


class Nest:
    """Its expressions hold where the tests in `guard` pass. Raises `Refusal` for a loop that it cannot describe."""

    def __init__(self, function: Function, cx: Context, loop: Loop) -> None:
        self.loop: Final = loop
        instructions = loop.instructions()
        self.accesses: Final[dict[Instruction, Access]] = _accesses(instructions)
        if len(instructions) > _MOST_INSTRUCTIONS or len(self.accesses) > _MOST_ACCESSES:
            raise Refusal("out-of-budget")
        self.body: Final = LoopBody(loop, cx.loops(function))
        self.root: Final[Step] = self.body.root
        self.guard: Final = Guard(function, cx, loop)
        self._recurrences = self.guard.projection.recurrences
        self._forest = cx.loops(function)
        # How an earlier loop ended is no help: once that is jammed too, its last iteration may be skipped.
        known = self.guard.projection.scope(loop.header).facts
        known[:] = [fact for fact in known if all(map(self.is_testable, [fact.expr, *[one for one, _ in fact.needs]]))]
        self.counter: Final[Expr] = self._recurrences.counter(loop)
        #: The last iteration of each loop, where that is known.
        self.lasts: Final[dict[Step, Expr]] = {}
        #: What must be frozen in those: a loop that ends by the first half of `i < n && i < m` allows a poison `m`.
        self.unsteady: Final[set[Value]] = set()
        for step in self.body.order:
            if step.loop is not None:
                self._count(step, step.loop)
        if self.root not in self.lasts or self.lasts[self.root].varies_in(loop):
            raise Refusal("not-countable", self.root.latch.terminator)
        #: The loop's own phis: those that are linear in its counter, and the rest.
        self.inductions: Final[dict[Instruction, Expr]] = {}
        self.carried: Final[list[Instruction]] = []
        for phi in self.root.instructions:
            expr = self._recurrences.of(phi) if self._recurrences.bits(phi) else None
            if expr is not None and expr.affine(loop) is not None:
                self.inductions[phi] = expr
            else:
                self.carried.append(phi)
        self.varying: Final[set[Value]] = self.body.spread(self.root.instructions)
        #: The addresses that can be computed from counters and from values at hand.
        self.addresses: Final[dict[Instruction, Expr]] = {}
        for inst, access in self.accesses.items():
            self._locate(inst, access)
        #: The pairs that may touch one byte, of which the first is a store.
        self.conflicts: Final = self._conflicts(AliasAnalysis(function, cx.target, cx.dominators(function), loop))
        #: The loads of what the loop may write.
        self.rereads: Final[list[Instruction]] = list(
            dict.fromkeys([other.inst for _, other in self.conflicts if other.reads])
        )

    def require(self, expr: Expr, block: Block) -> bool:
        """Have the guard make sure that `expr` is never negative when `block` runs, if it can."""
        projection = self.guard.projection
        scope = projection.scope(block)
        needs: Needs = {}
        is_met = projection.holds(projection.plain(expr, scope, needs), scope, needs)
        if is_met:
            self.guard.needs.update(needs)
        return is_met

    def is_testable(self, expr: Expr) -> bool:
        """Whether `expr` is free of what earlier loops compute, other than through the values that they hand on."""
        for leaf in expr.leaves:
            value, loop = leaf.value, leaf.loop
            if isinstance(value, Instruction) and not self.loop.defines(value):
                loop = self._forest.loop_of(value.block)
                if loop is not None and not all(map(loop.defines, value.users)):
                    continue
            if loop is not None and not loop.encloses(self.loop):
                return False
        return True

    def _count(self, step: Step, loop: Loop) -> None:
        assumptions: list[Expr] = []
        last = self._recurrences.exit_iteration(loop, step.latch, assumptions)
        if last is None or not self._note_poison(step, last):
            return
        if all(self.require(each, loop.header) for each in assumptions):
            projection = self.guard.projection
            last = projection.plain(last, projection.scope(loop.header), self.guard.needs)
            if self._is_available(last, loop.header):
                self.lasts[step] = last

    def _note_poison(self, step: Step, last: Expr) -> bool:
        """Add to `unsteady`. False if that is not enough, as frozen poison may leave the range that `last` rests on."""
        test = arithmetic_behind(step.latch.terminator.operands[0])
        for leaf in last.leaves if any(isinstance(one, Select) and one.type is I1 for one in test) else []:
            value = leaf.value
            if value is not None and may_be_poison(value):
                if leaf.kind == SYMBOL and leaf.high - leaf.low + 1 < 1 << self._recurrences.bits(value):
                    return False
                self.unsteady.add(value)
        return True

    def _locate(self, inst: Instruction, access: Access) -> None:
        needs: Needs = {}
        projection, block = self.guard.projection, inst.block
        address = projection.plain(self._recurrences.of(access.pointer, inst), projection.scope(block), needs)
        if address.base is not None and self._is_available(address, block):
            self.addresses[inst] = address
            self.guard.needs.update(needs)

    def _is_available(self, expr: Expr, block: Block) -> bool:
        return all(leaf.loop is None or leaf.loop.contains(block) for leaf in expr.leaves)

    def _conflicts(self, alias: AliasAnalysis) -> list[tuple[Access, Access]]:
        located = [(access, alias.location(access)) for access in self.accesses.values()]
        return [
            (store, other)
            for index, (store, written) in enumerate(located)
            if store.writes
            for place, (other, location) in enumerate(located)
            if (other.reads or place >= index) and alias.may_alias(written, location, across_iterations=True)
        ]

    def slope(self, expr: Expr | None, loop: Loop, varying: set[Value]) -> Expr | None:
        """What an iteration of `loop` adds to `expr`; None unless that is its only change. `varying` is its spread."""
        counter = self._recurrences.counter(loop).atom
        parts = None if expr is None or counter is None else split(expr, counter)
        if parts is None:
            return None
        if any(leaf.loop is loop or leaf.value in varying for part in parts for leaf in part.leaves):
            return None
        return parts[1]

    def step_for(self, loop: Loop | None) -> Step:
        return next(step for step in self.body.order if step.loop is loop)

    def stride(self, inst: Instruction) -> Expr | None:
        """The bytes that an access moves by from one iteration to the next."""
        return self.slope(self.addresses.get(inst), self.loop, self.varying)

    def is_uniform(self, step: Step, varying: set[Value]) -> bool:
        """Whether an inner loop goes round equally often in all iterations."""
        slope = self.slope(self.lasts.get(step), self.loop, varying)
        return step.repeats not in varying or (slope is not None and not slope.terms)

    @property
    def exits(self) -> list[Step]:
        return [step for step in self.body.order if step.exit is not None]

    @property
    def local_scopes(self) -> set[str]:
        """The alias scopes that begin anew in each iteration."""
        metadata = self.loop.header.function.module.metadata
        return {
            scope
            for inst in self.body.step_of
            if isinstance(inst, Call) and inst.intrinsic == SCOPE_DECLARATION
            for scope in metadata.operands(inst.arguments[0].ref)
        }


def _accesses(instructions: list[Instruction]) -> dict[Instruction, Access]:
    found: dict[Instruction, Access] = {}
    for inst in instructions:
        if isinstance(inst, (Load, Store)):
            access = found[inst] = inst.accesses[0]
            if not access.is_simple:
                raise Refusal("volatile-or-atomic", inst)
            if access.space != 0 or access.size is None:
                raise Refusal("side-effect", inst, "only accesses of a fixed size in the default space are moved")
        elif (
            (inst.effects and not is_hint(inst))
            or isinstance(inst, Alloca)
            or inst.type is TOKEN
            or (isinstance(inst, Call) and (inst.called_function is None or inst.has_attribute("noduplicate")))
        ):
            raise Refusal("side-effect", inst)
    return found

"""Which loop of a perfect nest would do better innermost, and what a guard has to test before it moves there."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal
from lodestore.analysis.nests.dependence import check_order
from lodestore.analysis.nests.nest import Nest, is_hint
from lodestore.analysis.nests.plan import Rows, hands_on, settle_guard
from lodestore.analysis.recurrences import Recurrences, find_recurrences
from lodestore.analysis.speculation import can_speculate
from lodestore.ir import Access, DominatorTree, Function, Instruction, Phi, Store, Value

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: The loop walks along the rows that the innermost one walks across.
STREAM: Final = "along-rows"
#: It does, and adds to one element, which can then stay in a register.
SUM: Final = "sum-innermost"
#: It adds to one element of a matrix product, which can then be tiled.
PRODUCT: Final = "product"

_DEEPEST_BAND: Final = 3
#: A loop that is to fill vectors or tiles needs this many iterations.
_LEAST_TRIPS: Final = 8
#: The iterations that the loop which moves needs.
_LEAST_MOVED: Final = {STREAM: _LEAST_TRIPS, SUM: 2, PRODUCT: 4}
#: A tile passes over its operands many times, so a longer sum is better left outside.
_LONGEST_PRODUCT: Final = 2048


def band_of(loop: Loop) -> list[Loop]:
    """`loop` and those inside it, if each is the only one in the last and has no side exit; otherwise nothing."""
    band = loop.nest
    is_chain = 1 < len(band) <= _DEEPEST_BAND and all(len(each.children) <= 1 for each in band)
    return band if is_chain and all(each.exiting == each.latches for each in band) else []


class _Walk:
    """How an access moves. It only decides what is worth doing, so it need not mind subscripts that wrap."""

    def __init__(self, access: Access, recurrences: Recurrences) -> None:
        self.writes: Final = access.writes
        self.address: Final = recurrences.of(access.pointer, access.inst)
        self._size = access.size

    def stays(self, loop: Loop) -> bool:
        return self._step(loop) == 0

    def is_dense(self, loop: Loop) -> bool:
        return abs(self._step(loop) or 0) == self._size

    def is_far(self, loop: Loop) -> bool:
        return not self.stays(loop) and not self.is_dense(loop)

    def _step(self, loop: Loop) -> int | None:
        parts = self.address.split(loop)
        return None if parts is None else parts[1].constant


def aim_of(function: Function, band: list[Loop], cx: Context) -> str:
    """What moving the first of `band` inside the others would be for; empty if nothing."""
    loop, innermost = band[0], band[-1]
    accesses = [access for inst in loop.instructions() for access in inst.accesses]
    written = [access for access in accesses if access.writes]
    if not written or not all(innermost.defines(access.inst) for access in written):
        return ""
    recurrences = cx.analysis(function, find_recurrences)
    stores = [_Walk(access, recurrences) for access in written]
    if any(store.stays(innermost) or store.is_far(loop) for store in stores):
        return ""
    walks = [_Walk(access, recurrences) for access in accesses]
    across = [walk for walk in walks if walk.is_far(innermost)]
    along = [walk for walk in walks if walk.is_far(loop)]
    if all(store.is_dense(loop) for store in stores):
        return STREAM if across and not along else ""
    loads = [walk.address for walk in walks if not walk.writes]
    if not all(store.stays(loop) and store.address in loads for store in stores):
        return ""
    if across:
        return (
            SUM if any(walk.is_dense(loop) for walk in across) and all(walk.stays(innermost) for walk in along) else ""
        )
    rows = _rows_of(band)
    if rows is None or not cx.may_allocate or not all(store.is_far(rows) for store in stores):
        return ""
    # All that the sum would walk across has to be packed.
    return PRODUCT if along and all(walk.stays(rows) and walk.is_dense(innermost) for walk in along) else ""


def _rows_of(band: list[Loop]) -> Loop | None:
    """The loop that will be around the one which is innermost now."""
    return band[1] if len(band) == _DEEPEST_BAND else band[0].parent


class Interchange:
    """Raises `Refusal` unless the first of `band` may move inside the others wherever the guard of `guarded` passes."""

    def __init__(self, function: Function, cx: Context, band: list[Loop], aim: str) -> None:
        self.nest: Final = Nest(function, cx, band[0])
        self.innermost: Final = band[-1]
        nest, inner = self.nest, self.nest.step_for(band[-1])
        #: What else changes with the loop, and so has to follow it.
        self.sunk: Final = [
            inst
            for inst, step in nest.body.step_of.items()
            if inst in nest.varying and step is not nest.root and not band[-1].defines(inst)
        ]
        #: What counts the innermost loop's iterations, and so has to stay outside the new one.
        counting = nest.body.slice_of([*inner.instructions, inner.latch.terminator.operands[0]])
        self.raised: Final = [
            inst for inst in band[-1].instructions() if inst in counting and inst not in inner.instructions
        ]
        self._check_shape(function, cx)
        self._check_moves(cx.dominators(function))
        settle_guard(nest, Rows(nest).check())
        #: The nest that the guard stands before. One inside the loop of rows would keep that from being tiled.
        self.guarded = nest
        self._expect(nest.lasts[nest.root] + 1 - _LEAST_MOVED[aim])
        if aim != STREAM and band[0].parent is not None and len(band) < _DEEPEST_BAND:
            self._hoist_guard(function, cx, band[0].parent, aim == PRODUCT)
        if aim == PRODUCT:
            self._expect_tile(function, cx, band)
        settle_guard(self.guarded, {})

    def _check_shape(self, function: Function, cx: Context) -> None:
        nest, body = self.nest, self.nest.body
        if nest.carried or hands_on(nest, function, cx):
            raise Refusal("carried-value", nest.root.latch.terminator)
        recurrences = nest.guard.projection.recurrences
        for step in body.order[1:]:
            if step.loop is not None:
                deciding: list[Value | None] = [step.path, step.repeats, *step.instructions]
                if step not in nest.lasts or any(value in nest.varying for value in deciding):
                    raise Refusal("uneven-inner-loop", step.latch.terminator)
                for phi in step.instructions:
                    if not recurrences.bits(phi) or recurrences.of(phi).affine(step.loop) is None:
                        raise Refusal("carried-value", phi)

    def _check_moves(self, dominators: DominatorTree) -> None:
        nest, innermost, body = self.nest, self.innermost, self.nest.body
        for inst in body.step_of:
            if innermost.defines(inst):
                is_fit = all(map(innermost.defines, inst.users)) and (inst not in self.raised or can_speculate(inst))
            elif inst in self.sunk:
                is_fit = can_speculate(inst) or dominators.dominates(inst.block, innermost.header)
                is_fit = is_fit and not isinstance(inst, Phi)
            else:
                is_fit = True
            is_outside = isinstance(inst, Store) or inst in nest.rereads
            if not is_fit or is_hint(inst) or (is_outside and not innermost.defines(inst)):
                raise Refusal("imperfect-nest", inst)
        # What moves must find its operands in the new place, and no branch that stays may need it.
        moved: list[Instruction] = [*nest.root.instructions, *self.sunk, nest.root.latch.terminator]
        for inst in moved:
            homes = [one.block for one in inst.operands if isinstance(one, Instruction) and one not in moved]
            is_served = all(dominators.dominates(block, innermost.header) for block in homes)
            if not is_served or not all(user in moved or innermost.defines(user) for user in inst.users):
                raise Refusal("imperfect-nest", inst)

    def _hoist_guard(self, function: Function, cx: Context, parent: Loop, must: bool) -> None:
        needs = [expr for expr, _ in self.nest.guard.needs]
        try:
            outer = Nest(function, cx, parent) if must or needs else self.nest
            if not all(outer.require(expr, self.nest.loop.header) for expr in needs):
                raise Refusal("carried-dependence")
            self.guarded = outer
        except Refusal:
            if must:
                raise

    def _expect_tile(self, function: Function, cx: Context, band: list[Loop]) -> None:
        """Untiled, the new order would be the slower one."""
        nest = self.nest
        rows = Nest(function, cx, band[1]) if self.guarded is nest else self.guarded
        if rows.exits or rows.carried:
            raise Refusal("no-gain")
        check_order(rows, None)
        for last in (rows.lasts[rows.root], nest.lasts[nest.step_for(self.innermost)]):
            self._expect(last + 1 - _LEAST_TRIPS)
        self._expect(-nest.lasts[nest.root] + (_LONGEST_PRODUCT - 1))

    def _expect(self, size: Expr) -> None:
        """Leave the nest as it is when `size` is negative."""
        if size.varies_in(self.guarded.loop) or size.bounds()[1] < 0:
            raise Refusal("no-gain")
        if size.bounds()[0] < 0:
            self.guarded.guard.needs[size, ()] = None

"""A value that a loop reads again and again, and overwrites in one iteration, as `D[i, k]` in Floyd-Warshall."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.cells import Cell, invariant_cells
from lodestore.analysis.expressions import QUOTIENT, Expr
from lodestore.analysis.guards.guard import Guard
from lodestore.analysis.guards.region import Region
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import Recurrences, find_recurrences
from lodestore.analysis.speculation import may_be_poison
from lodestore.ir import Function, Store, phis_of
from lodestore.ir import effects as fx

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_STEPS: Final = (1, 2, 4, 8, 16)


class Crossing:
    """Only `store` may write `cell`: in the iteration numbered `iteration`, and after the loads."""

    def __init__(self, cell: Cell, store: Store, iteration: Expr) -> None:
        self.cell: Final = cell
        self.store: Final = store
        self.iteration: Final = iteration


def find_crossing(function: Function, loop: Loop, final: Expr, cx: Context) -> Crossing | None:
    """In an innermost loop whose last iteration is `final`."""
    region = Region(function, cx, loop)
    recurrences = cx.analysis(function, find_recurrences)
    if _has_doubtful_step(loop, final, recurrences):
        return None
    alias = AliasAnalysis(function, cx.target, cx.dominators(function), loop)
    writers = [inst for inst in region.instructions if inst.effects & fx.WRITES]
    for cell in invariant_cells(loop, region, function, cx):
        loads = [access.inst for access in cell.accesses]
        if cell.writes or recurrences.bits(cell.pointer) != 64 or any(load.block is not loop.header for load in loads):
            continue
        locations = [alias.location(access) for access in cell.accesses]
        rivals = [inst for inst in writers if any(alias.may_write(inst, each, True) for each in locations)]
        store = rivals[0] if len(rivals) == 1 else None
        if not isinstance(store, Store) or (store.block is loop.header and store.comes_before(loads[-1])):
            continue
        written = store.accesses[0]
        parts = (recurrences.of(written.pointer) - recurrences.of(cell.pointer)).modulo(64).affine(loop)
        step = None if parts is None else parts[1].constant
        if parts is None or step is None or abs(step) not in _STEPS or not written.is_simple:
            continue
        meeting = (-parts[0]).divided_by(step)
        if meeting is None or written.size != abs(step) or cell.accesses[0].size != abs(step):
            continue
        if _is_within(function, loop, meeting, final, cx):
            size = Expr({(): abs(step)})
            return Crossing(cell, store, recurrences.table.operation(QUOTIENT, [meeting * size, size], 64, False))
    return None


def _has_doubtful_step(loop: Loop, final: Expr, recurrences: Recurrences) -> bool:
    """A loop may end before it uses a poison step. Frozen, that could make `final` too great."""
    for phi in phis_of(loop.header):
        parts = recurrences.of(phi).split(loop) if recurrences.bits(phi) else None
        for leaf in [] if parts is None else parts[1].leaves:
            value = leaf.value
            is_narrow = value is not None and leaf.high - leaf.low + 1 < 1 << recurrences.bits(value)
            if value is not None and is_narrow and leaf in final.leaves and may_be_poison(value):
                return True
    return False


def _is_within(function: Function, loop: Loop, iteration: Expr, final: Expr, cx: Context) -> bool:
    """Whether the loop seems to have that iteration every time. If not, other passes can do better."""
    nest = loop
    while nest.parent is not None:
        nest = nest.parent
    projection = Guard(function, cx, nest).projection
    scope = projection.scope(loop.header)
    return all(
        projection.holds(projection.plain(gap, scope, {}), scope, {}, assume=False)
        for gap in (iteration, final - iteration)
    )

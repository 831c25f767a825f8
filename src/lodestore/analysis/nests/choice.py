"""Which loops of a nest to run several iterations of together, and how."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.guards import is_fallback
from lodestore.analysis.guards.hints import TURNS, has_hint, is_guarded
from lodestore.analysis.guards.prospects import resists_vectors
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal, Step
from lodestore.analysis.nests.cost import TRIPS, Costs
from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.nests.panels import Panels, find_panels
from lodestore.analysis.nests.plan import Lanes, Plan, Rows, check_carried, may_trap
from lodestore.analysis.nests.sweeps import repeats_in_place
from lodestore.ir import Function, Instruction, Load, VectorType

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: The estimate is rough, and the code grows: a plan has to promise this much.
_LEAST_SPEED_UP: Final = 1.25
#: A larger plan has to beat a smaller one by this much.
_WORTH_GROWING: Final = 1.1
#: Further rows of one array may all fall in one set of the cache, which has about this many ways.
_MOST_STREAMS: Final = 8
#: A shorter sweep in a time loop waits for the stores of the one before, and longest where vectors overlap.
_LEAST_VECTORS: Final = 24
_MOST_COPIED: Final = 700
_DEEPEST: Final = 6
_MOST_NESTS: Final = 64


def may_jam(function: Function, cx: Context) -> bool:
    module = function.module
    if not cx.target.vector_bits or module.typed_pointers or module.layout.index_type(0).bits != 64:
        return False
    if module.layout.stack_space or any(map(function.attributes.has, ("optsize", "minsize", "strictfp"))):
        return False
    return cx.loops(function).is_reducible


class Choice:
    """The plans for a loop and those inside it, and the cycles that they save in one of its iterations."""

    def __init__(self) -> None:
        self.plans: list[Plan] = []
        self.refusals: list[tuple[Loop, Refusal]] = []
        self.saving = 0.0
        self.lanes: Lanes | None = None
        self.trips = TRIPS
        #: For a stencil's innermost loop, one of the loads.
        self.neighbour: Instruction | None = None


class Chooser:
    def __init__(self, function: Function, cx: Context) -> None:
        self._function = function
        self._cx = cx
        self._nests = _MOST_NESTS
        # In one of Windows' handlers, a call would need a bundle that names it.
        self._may_allocate = cx.may_allocate and not any(block.is_pad for block in function.blocks)

    def choose(self, loop: Loop) -> Choice:
        choice = Choice()
        resists = not loop.children and resists_vectors(loop)
        if is_fallback(loop) or not (loop.children or resists or _may_slide(loop)):
            return choice
        if loop.depth > _DEEPEST or self._nests <= 0:
            choice.refusals.append((loop, Refusal("out-of-budget")))
            return choice
        inner = [self.choose(child) for child in loop.children]
        for each in inner:
            choice.plans += each.plans
            choice.refusals += each.refusals
            choice.saving += each.saving * each.trips
        if any(has_hint(each, TURNS) for each in loop.nest):
            return choice  # turns cannot be counted, and are no loop of the user's
        self._nests -= 1
        try:
            nest = Nest(self._function, self._cx, loop)
            if any(isinstance(access.type, VectorType) for access in nest.accesses.values()):
                raise Refusal("no-gain", None, "it is vectorized already")
            if inner or (resists and (nest.carried or nest.exits or nest.rereads)):
                self._improve(choice, nest, inner)
            else:
                self._keep_vectors(choice, nest)
        except Refusal as refusal:
            if (inner or resists) and not choice.plans:
                choice.refusals.append((loop, refusal))
        return choice

    def _improve(self, choice: Choice, nest: Nest, inner: list[Choice]) -> None:
        check_carried(nest)
        costs = Costs(nest, self._cx.target)
        choice.trips = costs.trips(nest.root)
        if costs.chases():
            raise Refusal("no-gain")
        plain = costs.plain()
        refusals: list[Refusal] = []
        candidates: list[tuple[float, Plan]] = []
        try:
            candidates += self._as_lanes(Lanes(nest), costs)
        except Refusal as refusal:
            refusals.append(refusal)
        try:
            rows = Rows(nest)
            candidates += self._as_rows(rows, costs) if inner else []
            for each in inner:
                candidates += [] if each.lanes is None else self._as_tile(rows, each.lanes, costs)
        except Refusal as refusal:
            refusals.append(refusal)
        failures: list[Refusal] = []
        limit = min(plain, plain - choice.saving) / _LEAST_SPEED_UP
        while candidates:
            cycles, plan = min(candidates, key=_cycles)
            candidates.remove((cycles, plan))
            if cycles >= limit:
                break
            try:
                plan.check(self._function, self._cx)
            except Refusal as refusal:
                failures.append(refusal)
                candidates += self._in_order(plan, costs)
                continue
            if plan.rows is not None and plan.panels is None and len(inner) == 1 and inner[0].neighbour is not None:
                plan.stream = _stream(nest, inner[0].neighbour)
            choice.plans, choice.refusals, choice.saving = [plan], [], plain - cycles
            choice.lanes = plan.lanes if plan.rows is None else None
            return
        raise (failures + refusals + [Refusal("no-gain")])[0]

    def _in_order(self, failed: Plan, costs: Costs) -> list[tuple[float, Plan]]:
        """Lanes that may yet work, because they make more accesses one by one."""
        if failed.rows is not None or failed.lanes is None or not failed.nest.conflicts:
            return []
        try:
            lanes = Lanes(failed.nest, keeps_order=True)
        except Refusal:
            return []
        return self._as_lanes(lanes, costs) if lanes.serial != failed.lanes.serial else []

    def _keep_vectors(self, choice: Choice, nest: Nest) -> None:
        """An innermost loop is LLVM's to vectorize, unless it loads `a[j]` and `a[j + 1]` from an array known to
        stay unchanged. LLVM carries the value from one iteration to the next, and then vectorizes with shuffles."""
        if nest.carried or nest.exits or any(map(may_trap, nest.body.step_of)):
            return
        strides = [nest.stride(inst) for inst in nest.accesses]
        sizes = [access.size for access in nest.accesses.values()]
        if any(one is None or one.constant not in (0, size) for one, size in zip(strides, sizes, strict=True)):
            return
        loads = {nest.addresses[inst]: access for inst, access in nest.accesses.items() if access.reads}
        costs = Costs(nest, self._cx.target)
        widths = self._widths(nest.root, costs, 2)
        neighbours = [one.inst for at, one in loads.items() for gap in (1, 2) if at + (one.size or 0) * gap in loads]
        if widths and neighbours and costs.trips(nest.root) >= TRIPS:
            plan = Plan(None, 1, Lanes(nest), widths[::-1])
            plan.check(self._function, self._cx)
            choice.neighbour, parent = neighbours[0], nest.loop.parent
            if parent is not None and (
                has_hint(parent, TURNS) or repeats_in_place(self._function, self._cx, nest.loop)
            ):
                plan.least_lanes = _LEAST_VECTORS * widths[0]
            # In place, the last vector must wait for the store that it overlaps. Only a tile's other rows hide that.
            choice.plans, choice.lanes = [] if nest.rereads else [plan], plan.lanes

    def _widths(self, step: Step, costs: Costs, most: int, panels: Panels | None = None) -> list[int]:
        """One vector, two, four and so on."""
        narrow = self._cx.target.vector_bits // costs.element_bits(step)
        gathers = [inst for inst in costs.gathers(step) if panels is None or inst not in panels.packed]
        if costs.writes_many_rows(step, gathers):
            return []
        widest = max(_MOST_STREAMS, narrow) if gathers else narrow * most
        return [narrow << shift for shift in range(4) if narrow << shift <= min(widest, max(costs.trips(step), narrow))]

    def _as_lanes(self, lanes: Lanes, costs: Costs) -> list[tuple[float, Plan]]:
        root = lanes.nest.root
        most = self._cx.target.vector_registers // 4 if root.has_loops else 2
        panels = find_panels(lanes.nest, root, self._may_allocate)
        widths = self._widths(root, costs, most, panels)
        if not widths or widths[0] > costs.trips(root):
            return []
        plans = [
            Plan(None, 1, lanes, _and_narrowest(width, widths), panels if width > widths[0] else None)
            for width in widths
        ]
        return _best([(costs.together(None, 1, lanes, plan.widths[0], plan.panels), plan) for plan in plans])

    def _row_counts(self, rows: Rows, costs: Costs) -> list[int]:
        limit = min(costs.trips(rows.nest.root), _MOST_COPIED // len(rows.nest.body.step_of))
        return [count for count in (2, 4) if count <= limit]

    def _as_rows(self, rows: Rows, costs: Costs) -> list[tuple[float, Plan]]:
        counts = self._row_counts(rows, costs)
        return _best([(costs.together(rows, count, None, 1), Plan(rows, count, None, [])) for count in counts])

    def _as_tile(self, rows: Rows, lanes: Lanes, costs: Costs) -> list[tuple[float, Plan]]:
        nest = rows.nest
        if rows.ragged or nest.exits or lanes.serial or not lanes.may_overlap:
            return []
        step = nest.step_for(lanes.nest.loop)
        panels = find_panels(nest, step, self._may_allocate)
        is_packed = panels is not None and panels.is_packed
        widths = self._widths(step, costs, 4, panels)
        plans = [
            Plan(rows, count, lanes, [width] if is_packed else _and_narrowest(width, widths), panels)
            for count in self._row_counts(rows, costs)
            for width in widths
        ]
        # Once its operands are packed, a tile is limited by its own overhead, and so should be large.
        ordered = plans[::-1] if is_packed else plans
        return _best([(costs.together(rows, plan.row_count, lanes, plan.widths[0], panels), plan) for plan in ordered])


def _and_narrowest(width: int, widths: list[int]) -> list[int]:
    return list(dict.fromkeys([width, widths[0]]))


def _stream(nest: Nest, load: Instruction) -> tuple[Expr, Expr] | None:
    """For `Plan.stream`."""
    address, stride = nest.addresses.get(load), nest.stride(load)
    if address is None or stride is None:
        return None
    end = address.offset.at(nest.loop.children[0], 0).at(nest.loop, nest.lasts[nest.root])
    return None if end.varies_in(nest.loop) or stride.varies_in(nest.loop) else (stride, end)


def _may_slide(loop: Loop) -> bool:
    """A quick test for `_keep_vectors`."""
    instructions = loop.instructions() if len(loop.blocks) == 1 else []
    return len([inst for inst in instructions if isinstance(inst, Load) and is_guarded(inst)]) > 1


def _cycles(candidate: tuple[float, Plan]) -> float:
    return candidate[0]


def _best(candidates: list[tuple[float, Plan]]) -> list[tuple[float, Plan]]:
    """The first of them that is nearly the cheapest."""
    least = min([cycles for cycles, _ in candidates], default=0.0)
    return [candidate for candidate in candidates if candidate[0] <= least * _WORTH_GROWING][:1]

"""Test once, before a loop nest, what would make it faster, and run the original where the test fails.

The guard bounds each index and address over the whole nest, in arithmetic that it checks for overflow. It reads no
memory, cannot trap and is never poison. Where it passes, indices are not negative, tests for errors pass, last
strides are one element, and arrays that are written share no byte with the others; the nest is told so by folding
and by alias scopes. The scopes speak only of this thread's accesses in this run of the nest. The fallback is an
exact copy of what was there. If a stride was in doubt, that copy is guarded in its turn, for any stride.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import is_meminfo
from lodestore.analysis.cells import Vouched
from lodestore.analysis.guards import is_fallback
from lodestore.analysis.guards.hints import LIKELY_STRIDE, has_mark, is_guarded, may_grow
from lodestore.analysis.guards.plan import Plan
from lodestore.analysis.guards.prospects import may_gain_at_any_stride, may_gain_by_guard
from lodestore.analysis.guards.rings import find_ring_index
from lodestore.analysis.guards.weights import Weights
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import TRUE, Builder, Call, Function, Instruction, Value
from lodestore.rewrite.cells import promote_cells
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.versions import (
    add_fallback,
    add_scopes,
    apply_decisions,
    mark_fallbacks,
    obstacle_to_guarding,
    tidy,
)

_LARGEST_NEST: Final = 1500
_DEEPEST_NEST: Final = 12
_MOST_NESTS: Final = 48
#: For deriving bounds in one nest, in the units of `Projection.allowance`.
_NEST_ALLOWANCE: Final = 60_000


@function_pass("version-loops", "Guard a faster copy of a loop nest: no overlap, no wraparound, unit strides.")
def version_loops(function: Function, cx: Context) -> None:
    if not may_grow(function, cx):
        return
    headers = _version(function, cx.loops(function).outermost, False, cx)
    if headers:
        _version(function, [loop for loop in cx.loops(function).loops if loop.header in headers], True, cx)


def _version(function: Function, nests: list[Loop], is_for_views: bool, cx: Context) -> list[Value]:
    """Returns the headers of the fallbacks that deserve a guard of their own."""
    weights = Weights(function, cx)
    has_new_arrays = any(map(is_meminfo, function.instructions(Call)))  # apart from the others at no cost
    plans = [plan for nest in nests for plan in _Search(function, weights, has_new_arrays, is_for_views, cx).of(nest)]
    for plan in plans[_MOST_NESTS:]:
        cx.missed(plan.loop.header.terminator, "out-of-budget")
    plans = [plan for plan in plans[:_MOST_NESTS] if cx.attempt(plan.loop.header.terminator, *_summary(plan))]
    doubtful = [
        plan
        for plan in plans
        if any(has_mark(stride, LIKELY_STRIDE) for stride in plan.strides)
        and may_gain_at_any_stride(function, plan.loop, cx)
    ]
    headers: list[Value] = []
    # All guards come first: one may use what an earlier nest computes, and copying that nest then mends the use.
    gates = [split_edges(plan.loop.entering, plan.loop.header, "guard") for plan in plans]
    verdicts = [emit_tests(plan.tests, Builder(gate.terminator)) for plan, gate in zip(plans, gates, strict=True)]
    holders = [Builder(gate.terminator).binary("and", test, TRUE) for gate, test in zip(gates, verdicts, strict=True)]
    for plan, gate, holder in zip(plans, gates, holders, strict=True):
        entry = split_edges([gate], plan.loop.header, "guarded")
        if holder.operands[0] is not TRUE:
            mapping = add_fallback(gate, [entry, *plan.loop.blocks], holder)
            if plan in doubtful:
                headers.append(mapping[plan.loop.header])
            else:
                mark_fallbacks(plan.loop.nest, mapping)
        holder.replace_with(holder.operands[0])
        if plan.has_scopes:
            add_scopes(plan.arrays.all, entry.terminator)
    for plan in plans:
        _specialize(plan)
    if plans:
        tidy([block for plan in plans for block in plan.loop.blocks], function, cx)
        _promote([plan for plan in plans if plan.promotes], function, cx)
    return headers


def _promote(plans: list[Plan], function: Function, cx: Context) -> None:
    """Act now on what the guards have tested but no tag can say."""
    vouched = Vouched()
    for plan in plans:
        vouched.apart.update(plan.vouched.apart)
        vouched.readable.update(plan.vouched.readable)
    nests = [nest for nest in cx.loops(function).outermost if any(nest.contains(plan.loop.header) for plan in plans)]
    promote_cells(function, nests, cx, vouched, explain=False)


class _Search:
    """The search for guards in one nest."""

    def __init__(
        self, function: Function, weights: Weights, has_new_arrays: bool, is_for_views: bool, cx: Context
    ) -> None:
        self._function = function
        self._weights = weights
        self._has_new_arrays = has_new_arrays
        self._is_for_views = is_for_views
        self._cx = cx
        self._allowance = _NEST_ALLOWANCE

    def of(self, loop: Loop) -> list[Plan]:
        """One guard before `loop`, or guards before loops inside it: whichever gains more."""
        cx, place, instructions = self._cx, loop.header.terminator, loop.instructions()
        if is_fallback(loop) or loop.depth > _DEEPEST_NEST or any(map(is_guarded, instructions)):
            return []
        plan: Plan | None = None
        if len(instructions) > _LARGEST_NEST:
            cx.missed(place, "out-of-budget")
        elif self._has_new_arrays or may_gain_by_guard(self._function, loop, instructions, cx):
            blocker = obstacle_to_guarding(loop)
            if blocker is not None:
                cx.missed(place, "cannot-copy", blocker)
            elif (ring := self._ring_index(loop)) is not None:
                cx.missed(place, "ring-index", ring)
            else:
                plan = self._plan(loop)
                if plan is not None and plan.obstacle is None and plan.profit:
                    return [plan]
        inner = [found for child in loop.children for found in self.of(child)]
        if plan is None:
            return inner
        if plan.profit and plan.profit * 5 >= sum(each.profit for each in inner) * 4:
            return [plan]
        if not inner and plan.has_gain:
            cx.missed(place, "guard-costs-more")
        elif not inner and plan.obstacle is not None:
            cx.missed(place, "unbounded-index", plan.obstacle)
        return inner

    def _ring_index(self, loop: Loop) -> Instruction | None:
        cx = self._cx
        if not cx.target.vector_bits:
            return None
        return find_ring_index(loop, cx.analysis(self._function, find_recurrences))

    def _plan(self, loop: Loop) -> Plan | None:
        """It may use half of what is left, so that the loops further in have their turn."""
        granted = self._allowance // 2
        plan = Plan(self._function, self._cx, loop, self._weights, granted, self._is_for_views)
        projection = plan.guard.projection
        self._allowance -= granted - max(projection.allowance, 0)
        if projection.is_exhausted:
            self._cx.missed(loop.header.terminator, "out-of-budget")
        return plan if plan.profit or not projection.is_exhausted else None


def _summary(plan: Plan) -> tuple[str, str]:
    counts = {
        "pairs of arrays apart": sum(len(array.apart) for array in plan.arrays.all) // 2,
        "wraparounds and clamps removed": len(plan.decisions.choices),
        "branches removed": len(plan.decisions.ways),
        "unit strides": len(plan.strides),
    }
    return "guarded", ", ".join([f"{what}: {count}" for what, count in counts.items() if count])


def _specialize(plan: Plan) -> None:
    apply_decisions(plan.decisions)
    for stride, size in plan.strides.items():
        for user in stride.users:
            if plan.loop.defines(user):
                user.replace_operand(stride, size)

"""Replace a loop's multiplications and address arithmetic by variables that step, and restate its exit test.

A value that is `start + step * iteration` in its low bits can be computed from any variable that is as wide and whose
step divides its own. That is arithmetic modulo a power of two, so the new code has no wrap flags and needs none; an
index that may wrap before it is extended is not of this form, and stays. A pointer is always derived from the base that
it had. A variable serves a use only if all that it starts from is part of that use or cannot be poison.

A new exit test asks whether a variable has reached its value in the last iteration. It must not get there sooner by
wrapping round: either the count is small enough, or a stride of accesses would first have left its object.

Loops are taken from the inside out, so that what an inner loop needs at its start is reduced in the next.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.address_costs import AddressCosts
from lodestore.analysis.expressions import WRAP
from lodestore.analysis.frequency import block_weights
from lodestore.analysis.induction_plan import InductionPlan
from lodestore.analysis.induction_uses import InductionUses
from lodestore.analysis.loops import Loop, LoopForest
from lodestore.analysis.ranges import find_ranges
from lodestore.analysis.recurrences import Recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import Function, Instruction
from lodestore.rewrite.cfg import can_split_edges, ensure_preheader
from lodestore.rewrite.cleanup import dead_instructions, erase_all
from lodestore.rewrite.induction import InductionRewriter

_MOST_LEVELS: Final = 4
_MOST_FAMILIES: Final = 32
_LEAST_GAIN: Final = 0.2


@function_pass("loop-reduce", "Step pointers through loops instead of multiplying, and restate exit tests.")
def loop_reduce(function: Function, cx: Context) -> None:
    if len(function.blocks) == 1:
        return
    for height in range(_MOST_LEVELS):
        level = [loop for loop, own in _heights(cx.loops(function)).items() if own == height]
        if not level:
            return
        _reduce(function, level, cx)
    for loop, own in _heights(cx.loops(function)).items():
        if own >= _MOST_LEVELS:
            cx.missed(loop.header.terminator, "outside-deep-nest")


def _heights(loops: LoopForest) -> dict[Loop, int]:
    """How many levels of loops lie inside each."""
    heights = dict.fromkeys(loops.loops, 0)
    for loop in reversed(loops.loops):
        if loop.parent is not None:
            heights[loop.parent] = max(heights[loop.parent], heights[loop] + 1)
    return heights


def _reduce(function: Function, level: list[Loop], cx: Context) -> None:
    """Of loops none of which lies in another."""
    dominators, loops = cx.dominators(function), cx.loops(function)
    recurrences = Recurrences(cx.layout, dominators, loops, cx.analysis(function, find_ranges), set(level))
    costs, weights = AddressCosts(cx.target, cx.layout), cx.analysis(function, block_weights)
    plans: list[InductionPlan] = []
    for loop in level:
        if loop.latch is None:
            cx.missed(loop.header.terminator, "several-back-edges", loop.latches[-1].terminator)
            continue
        uses = InductionUses(loop, loops, dominators, recurrences, costs, weights)
        if cx.explaining and (wrapping := _wrapping_index(uses, recurrences)):
            cx.missed(loop.header.terminator, "index-may-wrap", wrapping)
        if plan := _plan(uses, cx):
            plans.append(plan)
    preheaders = [ensure_preheader(plan.uses.loop) for plan in plans]
    dominators = cx.dominators(function)
    # Last first: a loop's new start may be one more use of what an earlier loop leaves behind.
    for plan, preheader in reversed(list(zip(plans, preheaders, strict=True))):
        assert preheader is not None
        InductionRewriter(plan, preheader, dominators).run()
    if plans:
        erase_all(dead_instructions(function))


def _plan(uses: InductionUses, cx: Context) -> InductionPlan | None:
    loop = uses.loop
    at = loop.header.terminator
    if not uses.families:
        return None
    if uses.obstacle is not None or not can_split_edges(loop.entering, loop.header):
        cx.missed(at, "no-place-for-steps", uses.obstacle)
    elif len(uses.families) > _MOST_FAMILIES:
        cx.missed(at, "too-many-strides")
    else:
        plan = InductionPlan(uses)
        if plan.cost > plan.old_cost - _LEAST_GAIN:
            cx.missed(at, "already-cheapest")
        elif cx.attempt(at, "stepped", f"about {plan.old_cost - plan.cost:.1f} fewer instructions an iteration"):
            return plan
    return None


def _wrapping_index(uses: InductionUses, recurrences: Recurrences) -> Instruction | None:
    """An extension, or an address, that would advance evenly if a narrow induction variable did not wrap."""
    for inst in uses.instructions:
        if inst.opcode not in ("sext", "zext", "getelementptr") or inst in uses.members or not recurrences.bits(inst):
            continue
        for atom in recurrences.of(inst, inst).atoms:
            if atom.kind == WRAP and atom.varies_in(uses.loop) and atom.operands[0].affine(uses.loop) is not None:
                return inst
    return None

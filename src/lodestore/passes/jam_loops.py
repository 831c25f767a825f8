"""Run several iterations of an outer loop together: as vector lanes, as rows of scalar code, or as a tile of both.

Each iteration still does its own operations in its own order, so no floating-point result changes. What changes is
how the accesses of different iterations interleave, and `analysis.nests.dependence` shows that no two which swap
touch the same byte, given tests made before the loop. Values that one iteration hands to the next are computed in
the original order, after the inner loops. A tile's rows are independent, so it may also take all of them through
one part of their work before the next, and read what the nest never writes from a copy.

The original loop stays. It runs when a test fails, and it finishes the iterations that are left over. It also takes
every side exit: on meeting one, the new loop hands the unfinished iterations back. They have stored nothing, since a
store waits until the last exit is passed. Later iterations may have run in vain, which is allowed only where their
loads are known not to fault.
"""

from __future__ import annotations

from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.choice import Chooser, may_jam
from lodestore.analysis.nests.plan import Plan
from lodestore.engine import Context, function_pass
from lodestore.ir import Block, Function
from lodestore.rewrite.cfg import can_split_edges
from lodestore.rewrite.cleanup import dead_instructions, erase_all
from lodestore.rewrite.jam.emitter import jam
from lodestore.rewrite.jam.short_rows import spare_short_rows


@function_pass("jam-loops", "Run several iterations of an outer loop together, in vector lanes or side by side.")
def jam_loops(function: Function, cx: Context) -> None:
    if may_jam(function, cx):
        leftovers = _jam_all(cx.loops(function).outermost, function, cx)
        if leftovers:
            _jam_all([loop for loop in cx.loops(function).loops if loop.header in leftovers], function, cx)


def _jam_all(loops: list[Loop], function: Function, cx: Context) -> list[Block]:
    """Returns the headers of the loops that tiles leave their last rows to."""
    chooser = Chooser(function, cx)
    plans: list[Plan] = []
    for outermost in loops:
        choice = chooser.choose(outermost)
        plans += choice.plans
        for loop, refusal in choice.refusals:
            cx.missed(loop.header.terminator, refusal.reason, refusal.blocker, refusal.detail)
    plans = [plan for plan in plans if can_split_edges(plan.nest.loop.entering, plan.nest.loop.header)]
    plans = [plan for plan in plans if cx.attempt(plan.nest.loop.header.terminator, *_describe(plan))]
    for plan in plans:
        spare_short_rows(plan, len(plans) == 1)
    for plan in plans:
        jam(plan)
    if plans:
        erase_all(dead_instructions(function))
    return [plan.lanes.nest.loop.header for plan in plans if plan.rows is not None and plan.lanes is not None]


def _describe(plan: Plan) -> tuple[str, str]:
    if plan.lanes is None:
        return "rows", f"{plan.row_count} at a time"
    cache = "" if plan.panels is None else ", from a packed copy" if plan.panels.is_packed else ", in panels"
    if plan.rows is None:
        return "lanes", f"{plan.widths[0]} at a time{cache}"
    return "tile", f"{plan.row_count} at a time, by {plan.widths[0]} of the loop inside{cache}"

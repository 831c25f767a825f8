"""Run several rows of a two-dimensional recurrence as vector lanes, each a few columns behind the row above.

Each element is still computed by its own operations from the same operands, so no floating-point result changes.
`analysis.waves.streams` finds the one store that each load of a table meets, and a skew under which the two keep their
order; what a row above has stored then comes from a register. The code before and after a row's inner loop stays in
the order of the rows, and must touch nothing of the columns that it passes. Integer sums and best values over the
whole nest are regrouped by rows, where `analysis.waves.totals` finds that exact.

Both arms of a branch are computed. Nothing in them can trap, and a load that the program might have skipped is masked
unless the loop accesses its address anyway. Integers are computed in 32 bits only where a test shows that they fit.

Scalar code runs the triangles at both ends of a block of rows, and all that is left of them when that test fails. The
original loop runs when the guard fails, and finishes the rows that are left over.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.nests.body import Refusal
from lodestore.analysis.nests.choice import may_jam
from lodestore.analysis.waves.plan import WavePlan, may_be_wave, plan_wave
from lodestore.engine import Context, function_pass
from lodestore.ir import Function
from lodestore.rewrite.cfg import can_split_edges
from lodestore.rewrite.cleanup import dead_instructions, erase_all
from lodestore.rewrite.jam.wave import skew

_MOST_NESTS: Final = 16


@function_pass("skew-loops", "Run several rows of a two-dimensional recurrence as vector lanes along a wavefront.")
def skew_loops(function: Function, cx: Context) -> None:
    if not may_jam(function, cx):
        return
    loops = [loop for loop in cx.loops(function).loops if may_be_wave(loop, function, cx)]
    plans: list[WavePlan] = []
    for index, loop in enumerate(loops):
        try:
            if index >= _MOST_NESTS:
                raise Refusal("out-of-budget")
            plan = plan_wave(loop, function, cx)
        except Refusal as refusal:
            cx.missed(loop.header.terminator, refusal.reason, refusal.blocker, refusal.detail)
            continue
        if plan is not None and can_split_edges(loop.entering, loop.header):
            detail = f"{plan.width} rows at a time" + (", in 32 bits" if plan.narrowing.values else "")
            if cx.attempt(loop.header.terminator, "wavefront", detail):
                plans.append(plan)
    for plan in plans:
        skew(plan)
    if plans:
        erase_all(dead_instructions(function))

"""A copy of the loop around an innermost one, for when that is too short for two vectors.

The tests before a loop that can leave early cost as much as a few iterations, in every row.
"""

from __future__ import annotations

from lodestore.analysis.nests.plan import Plan
from lodestore.ir import I64, Builder
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.expand import Expander
from lodestore.rewrite.versions import add_fallback, mark_fallbacks, obstacle_to_guarding


def spare_short_rows(plan: Plan, is_only_plan: bool) -> None:
    """To be called before the plan is carried out."""
    nest, rows = plan.nest, plan.nest.loop.parent
    last, least = nest.lasts[nest.root], 2 * plan.least_count
    if rows is None or len(rows.children) > 1 or nest.root.has_loops or not nest.exits:
        return
    if last.varies_in(rows) or last.bounds()[0] + 1 >= least or obstacle_to_guarding(rows) is not None:
        return
    # Another plan may name a value from this loop, which the copy would put behind a phi.
    if not is_only_plan and not all(rows.defines(user) for inst in rows.instructions() for user in inst.users):
        return
    gate = split_edges(rows.entering, rows.header, "length")
    builder = Builder(gate.terminator)
    is_long = builder.compare("uge", Expander(builder, freeze=True).value(last, I64), least - 1)
    mark_fallbacks(rows.nest, add_fallback(gate, [split_edges([gate], rows.header, "long"), *rows.blocks], is_long))

"""Move one loop of a perfect nest inside the others: to walk along rows, or to keep a sum in a register.

Every pair of iterations still computes the same values in the same way; only the order of the pairs changes.
That order is the one that `jam-loops` gives rows which share their inner loops, with all the rows at once, and the
same analysis shows that no two accesses which swap touch the same byte. Where that or the gain depends on sizes, a
guard tests them, and otherwise a copy of the original runs. Nothing can leave such a nest early.
"""

from __future__ import annotations

from typing import Final, cast

from lodestore.analysis.guards import Tests, is_fallback
from lodestore.analysis.nests.body import Refusal
from lodestore.analysis.nests.choice import may_jam
from lodestore.analysis.nests.interchange import SUM, Interchange, aim_of, band_of
from lodestore.engine import Context, function_pass
from lodestore.ir import TRUE, Block, Builder, Function, Phi
from lodestore.rewrite.cfg import replace_terminator_by_jump, split_block, split_edges
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.versions import add_fallback, mark_fallbacks, obstacle_to_guarding

_MOST_NESTS: Final = 16


@function_pass("interchange-loops", "Move a loop inside the others, to walk along rows or keep a sum in a register.")
def interchange_loops(function: Function, cx: Context) -> None:
    if may_jam(function, cx):
        settled: set[Block] = set()
        for _ in range(_MOST_NESTS):
            if not _interchange_one(function, settled, cx):
                break


def _interchange_one(function: Function, settled: set[Block], cx: Context) -> bool:
    """`settled` has the headers of the loops that need no second look."""
    # Inner loops first: a sum that moves innermost gains more than a walk along rows.
    for loop in reversed(cx.loops(function).loops):
        band = [] if loop.header in settled or is_fallback(loop) else band_of(loop)
        settled.add(loop.header)
        aim = aim_of(function, band, cx) if band else ""
        if not aim:
            continue
        try:
            plan = Interchange(function, cx, band, aim)
        except Refusal as refusal:
            cx.missed(loop.header.terminator, refusal.reason, refusal.blocker, refusal.detail)
            continue
        if obstacle_to_guarding(plan.guarded.loop) is None and cx.attempt(loop.header.terminator, aim):
            settled.update(loop.blocks)
            _guard(plan, aim, settled)
            _sink(plan)
            return True
    return False


def _guard(plan: Interchange, aim: str, settled: set[Block]) -> None:
    loop, guard = plan.guarded.loop, plan.guarded.guard
    if not guard.needs:
        return
    gate = split_edges(loop.entering, loop.header, "interchange")
    verdict = emit_tests(Tests(guard), Builder(gate.terminator))
    if verdict is not TRUE:
        mapping = add_fallback(gate, [split_edges([gate], loop.header, "interchanged"), *loop.blocks], verdict)
        settled.update([cast(Block, mapping[block]) for block in loop.blocks])
        # In a deeper nest the original often has to run, as for an image's three channels, and is worth jamming.
        if aim == SUM or len(loop.nest) == 2:
            mark_fallbacks(loop.nest, mapping)


def _sink(plan: Interchange) -> None:
    """The outer loop's blocks run once, and its phis and its test make a new loop around the innermost's body."""
    nest, head = plan.nest, plan.innermost.header
    old_latch, old_test = nest.root.latch, nest.root.latch.terminator
    inner_test = plan.innermost.latches[0].terminator
    # A loop that was said to be parallel now has, in one iteration, what were the iterations of another.
    for inst in nest.accesses:
        for kind in ("llvm.access.group", "llvm.mem.parallel_loop_access"):
            inst.metadata.discard(kind)
    body = split_block(head.first_non_phi, "sunk")
    latch = inner_test.block
    end = split_block(inner_test, "sunk.end")
    for inst in plan.raised:
        inst.move_before(head.terminator)
    start = body.first_non_phi
    for inst in plan.sunk:
        inst.move_before(start)
    for phi in nest.root.instructions:
        assert isinstance(phi, Phi)
        first, following = nest.body.initial(phi), nest.body.following(phi)
        moved = Builder(start).phi(phi.type, phi.name)
        moved.add_incoming(first, head)
        moved.add_incoming(following, latch)
        phi.replace_with(moved)
    after = next(block for block in old_latch.successors if block is not nest.loop.header)
    test = old_test.clone(
        [body if one is nest.loop.header else end if one is after else one for one in old_test.operands]
    )
    jump = latch.terminator
    Builder(jump).insert(test)
    jump.erase()
    old_test.metadata.discard("llvm.loop")
    replace_terminator_by_jump(old_latch, after)

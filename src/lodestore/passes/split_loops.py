"""Split a loop's range so that most iterations run in a simpler copy.

The copies run one after another and hand their phis on, so every iteration runs once and in its turn. Tests for a
boundary (`if j > 0`, a clamp, a periodic wrap) are folded in the interior, whose ends are checked at run time; the
original loop runs the rest, or everything if the check fails. A value that the loop overwrites in just one
iteration is loaded once before that iteration's piece and once after it.
"""

from __future__ import annotations

from typing import Final, cast

from lodestore.analysis.cells import Vouched
from lodestore.analysis.expressions import ZERO, Expr
from lodestore.analysis.guards import is_fallback
from lodestore.analysis.guards.crossing import Crossing, find_crossing
from lodestore.analysis.guards.hints import may_grow
from lodestore.analysis.guards.interior import Interior
from lodestore.analysis.guards.prospects import has_fixed_address, is_opaque, may_have_boundary, seems_counted
from lodestore.analysis.guards.weights import Weights
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import I64, TRUE, Block, Builder, Function, Instruction
from lodestore.rewrite.cells import promote_cells
from lodestore.rewrite.cfg import remove_unreachable_blocks, replace_terminator_by_jump, split_edges
from lodestore.rewrite.expand import Expander
from lodestore.rewrite.guards import Inputs, emit_tests
from lodestore.rewrite.pieces import Piece
from lodestore.rewrite.versions import add_fallback, apply_decisions, mark_fallbacks, obstacle_to_guarding, tidy

_LARGEST_LOOP: Final = 500
_MOST_SPLITS: Final = 8
#: At least one instruction in this many must be a test that goes.
_LEAST_SHARE: Final = 40


@function_pass("split-loops", "Run the interior of a loop's range without its tests for the boundary.")
def split_loops(function: Function, cx: Context) -> None:
    if not cx.target.vector_bits or function.module.typed_pointers or not may_grow(function, cx):
        return
    settled: set[Block] = set()
    for _ in range(_MOST_SPLITS):
        if not _split_one(function, settled, cx):
            break


def _split_one(function: Function, settled: set[Block], cx: Context) -> bool:
    """`settled` has the headers of the loops that need no second look."""
    weights = Weights(function, cx)
    for loop in cx.loops(function).loops:
        final = None if loop.header in settled else _final_iteration(function, loop, cx)
        settled.add(loop.header)
        if final is None:
            continue
        interior = _find_interior(function, loop, final, weights, cx)
        if interior is not None and not _is_outdone(function, interior, weights, cx):
            if cx.attempt(loop.header.terminator, "interior"):
                settled.update(loop.blocks)
                _split_interior(function, interior, cx)
                return True
        elif not loop.children:
            crossing = find_crossing(function, loop, final, cx)
            if crossing is not None and cx.attempt(loop.header.terminator, "split-at-store"):
                _split_at_store(function, crossing, final, cx)
                return True
    return False


def _final_iteration(function: Function, loop: Loop, cx: Context) -> Expr | None:
    """The number of the last iteration, if the loop is one that can be split."""
    latch, instructions = loop.latch, loop.instructions()
    if latch is None or len(instructions) > _LARGEST_LOOP or is_fallback(loop) or any(map(is_opaque, instructions)):
        return None
    may_cross = loop.parent is not None and not loop.children and has_fixed_address(function, loop, cx)
    if not all(map(seems_counted, loop.nest)) or not (may_cross or may_have_boundary(loop, instructions)):
        return None
    if obstacle_to_guarding(loop) is not None:
        return None
    final = cx.analysis(function, find_recurrences).exit_iteration(loop, latch)
    return final if final is not None and final.constant is None else None


def _find_interior(function: Function, loop: Loop, final: Expr, weights: Weights, cx: Context) -> Interior | None:
    if not may_have_boundary(loop, loop.instructions()):
        return None
    interior = Interior(function, cx, loop, final, weights)
    pays = interior.gain * _LEAST_SHARE >= weights.work(loop.instructions())
    return interior if pays and interior.tests.is_feasible else None


def _is_outdone(function: Function, interior: Interior, weights: Weights, cx: Context) -> bool:
    """Whether splitting loops further in removes more, as it does for a filter's columns after its rows."""
    gain = 0
    for child in interior.loop.children:
        final = _final_iteration(function, child, cx)
        inner = None if final is None else _find_interior(function, child, final, weights, cx)
        gain += 0 if inner is None else inner.gain
    return gain > interior.gain


def _split_interior(function: Function, interior: Interior, cx: Context) -> None:
    loop = interior.loop
    gate = split_edges(loop.entering, loop.header, "split")
    builder = Builder(gate.terminator)
    inputs = Inputs(builder, interior.tests.guard.region)
    verdict = emit_tests(interior.tests, builder, inputs)
    first, length = inputs.value(interior.first, I64), inputs.value(interior.last - interior.first, I64)
    entry = split_edges([gate], loop.header, "interior")
    copies = [add_fallback(gate, [entry, *loop.blocks], verdict)]
    if interior.first != ZERO:
        start = Builder(entry.terminator)
        is_at_start, before = start.compare("eq", first, 0), start.binary("sub", first, 1)
        copies.append(add_fallback(entry, [split_edges([entry], loop.header), *loop.blocks], is_at_start))
    for mapping in copies:
        mark_fallbacks(loop.nest, mapping, are_short=True)
    core, rest, *others = [Piece(loop, mapping) for mapping in [{}, *copies]]
    for prefix in others:
        prefix.hand_over(before, core)
    core.hand_over(length, rest)
    split_edges([block for block in core.header.predecessors if block is not core.latch], core.header, "interior")
    apply_decisions(interior.decisions)
    tidy(loop.blocks, function, cx)


def _split_at_store(function: Function, crossing: Crossing, final: Expr, cx: Context) -> None:
    loop = crossing.cell.loop
    gate = split_edges(loop.entering, loop.header, "split")
    builder = Builder(gate.terminator)
    expander = Expander(builder, freeze=True)
    # Compared at run time whatever their ranges say: the address of a store that is skipped may be poison.
    meeting, end = expander.value(crossing.iteration, I64), expander.value(final, I64)
    last = builder.select(builder.compare("ult", meeting, end), meeting, end)
    entry = split_edges([gate], loop.header)
    mapping = add_fallback(gate, [entry, *loop.blocks], TRUE)
    first, second = Piece(loop, {}), Piece(loop, mapping)
    first.hand_over(last, second)
    replace_terminator_by_jump(gate, entry)
    remove_unreachable_blocks(function, cx.dominators(function))
    vouched = Vouched()
    for access in crossing.cell.accesses:
        vouched.apart.add((first.header, access.inst, crossing.store))
        load, store = [cast(Instruction, mapping[inst]) for inst in (access.inst, crossing.store)]
        vouched.apart.add((second.header, load, store))
    pieces = [each for each in cx.loops(function).loops if each.header in (first.header, second.header)]
    promote_cells(function, pieces, cx, vouched, explain=False)

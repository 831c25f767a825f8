"""Test before an inner loop that the row it writes is apart from the rows of the same array that it reads.

LLVM's vectorizer makes such tests too, but widens them to the whole outer loop, where the rows of one array always
overlap: so `A[i, j] -= f * A[k, j]` stays scalar. Here the spans are those of one run of the inner loop, and the
alias scopes are declared anew for each. The guard and the fallback are as in `version-loops`.
"""

from __future__ import annotations

from typing import Final, cast

from lodestore.analysis.addresses import Addresses
from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.expressions import Expr
from lodestore.analysis.guards import Guard, Tests, is_fallback
from lodestore.analysis.guards.hints import may_grow
from lodestore.analysis.guards.overlap import Array, Arrays, taggable_accesses
from lodestore.analysis.guards.prospects import seems_counted
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import Recurrences, find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import I64, Access, Block, Builder, Function, IntType, VectorType, phis_of
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.expand import Expander
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.versions import add_fallback, add_scopes, mark_fallbacks, obstacle_to_guarding

_LARGEST_LOOP: Final = 200
_MOST_PAIRS: Final = 16
_MOST_LOOPS: Final = 16
#: A shorter loop goes straight to the fallback.
_FEWEST_TRIPS: Final = 8


@function_pass("separate-rows", "Guard inner loops over several rows of one array, so that they can be vectorized.")
def separate_rows(function: Function, cx: Context) -> None:
    if not cx.target.vector_bits or function.module.typed_pointers or not may_grow(function, cx):
        return
    headers = [loop.header for loop in cx.loops(function).loops if loop.parent is not None and not loop.children]
    budget = _MOST_LOOPS
    for header in headers:
        loop = cx.loops(function).loop_of(header)
        if budget and loop is not None and not is_fallback(loop) and _separate(function, loop, cx):
            budget -= 1


def _separate(function: Function, loop: Loop, cx: Context) -> bool:
    instructions = loop.instructions()
    if len(instructions) > _LARGEST_LOOP:
        return False
    accesses = taggable_accesses(instructions)
    if len(accesses) != sum(1 for inst in instructions if inst.effects) or not any(each.writes for each in accesses):
        return False
    # The rows of one array are reached through several pointers from one base.
    addresses = Addresses(cx.layout)
    anchors = {addresses.of(access.pointer).anchor for access in accesses}
    if len(anchors) == len({anchor.base for anchor in anchors}) or not seems_counted(loop):
        return False
    recurrences = cx.analysis(function, find_recurrences)
    final = recurrences.last_iteration(loop) if loop.exiting == loop.latches else None
    if final is None or final.bounds()[1] < _FEWEST_TRIPS or not _suits_vectors(loop, accesses, recurrences):
        return False
    guard = Guard(function, cx, loop)
    arrays = Arrays(guard, AliasAnalysis(function, cx.target, cx.dominators(function), loop), accesses, by_row=True)
    pairs = arrays.overlapping_pairs()
    if len(pairs) > _MOST_PAIRS or not all(arrays.can_separate(*pair) for pair in pairs):
        return False
    if not any(_share_a_base(*pair) for pair in pairs) or obstacle_to_guarding(loop) is not None:
        return False
    for one, other in pairs:
        arrays.separate(one, other)
    tests = Tests(guard)
    if not tests.is_feasible or not cx.attempt(loop.header.terminator, "rows-apart"):
        return False
    _rewrite(loop, final, tests, arrays)
    return True


def _share_a_base(one: Array, other: Array) -> bool:
    return one.span is not None and other.span is not None and one.span.base is other.span.base


def _suits_vectors(loop: Loop, accesses: list[Access], recurrences: Recurrences) -> bool:
    """Whether it walks along rows, and no iteration plainly waits for the one before."""
    if any(not isinstance(phi.type, IntType) and phi.type.space < 0 for phi in phis_of(loop.header)):
        return False
    walks: list[tuple[Access, Expr, int]] = []
    for access in accesses:
        parts = recurrences.of(access.pointer).affine(loop)
        step = None if parts is None else parts[1].constant
        if parts is None or step is None or abs(step) != access.size or isinstance(access.type, VectorType):
            return False
        walks.append((access, parts[0], step))
    return not any(
        store.writes and ((written - start).constant or 0) * step > 0
        for store, written, step in walks
        for _, start, _ in walks
    )


def _rewrite(loop: Loop, final: Expr, tests: Tests, arrays: Arrays) -> None:
    head = split_edges(loop.entering, loop.header, "length")
    gate = split_edges([head], loop.header, "rows")
    entry = split_edges([gate], loop.header, "rows.apart")
    jump = head.terminator
    builder = Builder(jump)
    is_long = builder.compare("uge", Expander(builder, freeze=True).value(final, I64), _FEWEST_TRIPS - 1)
    mapping = add_fallback(gate, [entry, *loop.blocks], emit_tests(tests, Builder(gate.terminator)))
    builder.branch(is_long, gate, cast(Block, mapping[entry]))
    jump.erase()
    mark_fallbacks([loop], mapping)
    add_scopes(arrays.all, entry.terminator)

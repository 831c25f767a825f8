"""Let consecutive sweeps over large arrays take turns, a few rows at a time, so that all but the first hit the cache.

A new loop goes round the sweeps, and each of them runs the next part of its own range. No code is copied, and each
sweep keeps its order. An earlier sweep stays far enough ahead of a later one that they make conflicting accesses in
the original order: see `analysis.nests.sweeps`. What lies between the sweeps only computes, so it goes the same way in
every turn. If a test fails or the arrays are small, the first turn is long enough for all iterations.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.guards import is_fallback
from lodestore.analysis.guards.hints import may_grow
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal
from lodestore.analysis.nests.sweeps import Chain, Sweep, may_sweep, repeats_in_place
from lodestore.engine import Context, function_pass
from lodestore.ir import Block, Function
from lodestore.rewrite.turns import take_turns

_MOST_SWEEPS: Final = 6
_MOST_CHAINS: Final = 8
_EXPLAINED: Final = ("carried-dependence", "may-overlap")


@function_pass("fuse-loops", "Let consecutive sweeps over large arrays take turns, a few rows at a time.")
def fuse_loops(function: Function, cx: Context) -> None:
    if not cx.target.vector_bits or function.module.typed_pointers or cx.layout.index_type(0).bits != 64:
        return
    settled: set[Block] = set()
    for _ in range(_MOST_CHAINS if may_grow(function, cx) else 0):
        chain = _find_chain(function, settled, cx)
        if chain is None:
            break
        if cx.attempt(chain.sweeps[0].nest.loop.header.terminator, "fused", f"{len(chain.sweeps)} loops"):
            take_turns(chain)


def _find_chain(function: Function, settled: set[Block], cx: Context) -> Chain | None:
    """`settled` has the headers of the loops that need no second look."""
    forest = cx.loops(function)
    for siblings in [forest.outermost, *[loop.children for loop in forest.loops]]:
        for loops in _runs([loop for loop in siblings if not is_fallback(loop)], settled):
            sweeps = _first_sweeps(loops, function, cx)
            settled.update([loop.header for loop in loops])
            try:
                if len(sweeps) > 1:
                    return Chain(function, cx, sweeps)
            except Refusal as refusal:
                if refusal.reason in _EXPLAINED:
                    cx.missed(sweeps[0].nest.loop.header.terminator, refusal.reason, refusal.blocker)
    return None


def _runs(siblings: list[Loop], settled: set[Block]) -> list[list[Loop]]:
    """Neighbours of equal depth that pass the quick test."""
    runs: list[list[Loop]] = [[]]
    for loop in siblings if len(siblings) > 1 else []:
        if loop.header in settled or not may_sweep(loop):
            runs.append([])
        elif 0 < len(runs[-1]) < _MOST_SWEEPS and len(runs[-1][0].nest) == len(loop.nest):
            runs[-1].append(loop)
        else:
            runs.append([loop])
    return [run for run in runs if len(run) > 1]


def _first_sweeps(loops: list[Loop], function: Function, cx: Context) -> list[Sweep]:
    """The first of `loops` that are sweeps and have another beside them."""
    sweeps: list[Sweep] = []
    for loop in loops:
        try:
            if (not sweeps and loop is loops[-1]) or not repeats_in_place(function, cx, loop):
                raise Refusal("no-gain")
            sweeps.append(Sweep(function, cx, loop))
        except Refusal:
            if len(sweeps) > 1:
                break
            sweeps = []
    return sweeps

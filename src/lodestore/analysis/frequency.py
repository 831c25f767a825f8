"""How often blocks run, guessed from the shape of the control flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.ir import Block, Function

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_ITERATIONS: Final = 16.0
_DEEPEST: Final = 8


def block_weights(function: Function, cx: Context) -> dict[Block, float]:
    """For `cx.analysis`: the runs of each reachable block in one call.

    Every loop is taken to run 16 times, and each way that a branch can go within its loop to be as likely.
    """
    loops = cx.loops(function)
    # The share of its loop's iterations in which a block runs.
    shares: dict[Block, float] = {function.entry: 1.0}
    weights: dict[Block, float] = {}
    exits: dict[Block, int] = {}
    for block in cx.dominators(function).order:
        loop = loops.loop_of(block)
        share = shares.get(block, 0.0)
        weights[block] = share * _ITERATIONS ** min(loops.depth(block), _DEEPEST)
        successors = list(dict.fromkeys(block.successors))
        staying = sum([loop is None or loop.contains(successor) for successor in successors])
        for successor in successors:
            passed = share / max(staying, 1)
            if loop is not None and not loop.contains(successor):
                if loop.header not in exits:
                    exits[loop.header] = len(loop.exit_edges)
                passed = shares[loop.header] / exits[loop.header]
            if successor not in weights:
                shares[successor] = shares.get(successor, 0.0) + passed
    return weights

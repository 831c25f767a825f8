"""Keep in a register what a loop loads from, or stores to, one address.

Nothing else in the loop may touch those bytes: alias analysis says so, or the subscripts do. No barrier, fence,
atomic or volatile access may let another thread see them. The load before the loop is made only if the program
is certain to access that address, or just has. Every exit stores the value, and only if the loop did, so no
store is invented and an exception leaves memory as it would have. A loop that can be left in any other way,
through a call that throws or never returns, keeps its stores.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.cells import Vouched
from lodestore.engine import Context, function_pass
from lodestore.ir import Function
from lodestore.rewrite.cells import promote_cells

#: A hoisted load may be the address of the next.
_ROUNDS: Final = 3


@function_pass("promote-scalars", "Keep accumulators in registers, and hoist loads out of loops.")
def promote_scalars(function: Function, cx: Context) -> None:
    if len(function.blocks) == 1:
        return
    if not cx.loops(function).is_reducible:
        for loop in cx.loops(function).outermost:
            cx.missed(loop.header.terminator, "tangled-loops")
        return
    for number in range(_ROUNDS):
        if not promote_cells(function, cx.loops(function).outermost, cx, Vouched(), explain=number == 0):
            break

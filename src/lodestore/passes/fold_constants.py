"""Replace instructions by the constants or earlier values that they equal, and delete unused code.

`rewrite.simplify` gives only values that the instruction could have had, and leaves alone floating-point
operations with a variable operand. Code is unused if no effect and no branch depends on it.
"""

from __future__ import annotations

from lodestore.engine import Context, function_pass
from lodestore.ir import Function
from lodestore.rewrite.cleanup import dead_instructions, erase_all
from lodestore.rewrite.propagate import propagate


@function_pass("fold-constants", "Fold constants and identities, and delete unused code.")
def fold_constants(function: Function, cx: Context) -> None:
    dominators = cx.dominators(function)
    propagate([inst for block in dominators.order for inst in block.instructions()], dominators, cx)
    dead = dead_instructions(function)
    if dead and cx.attempt(dead[0], "unused"):
        erase_all(dead)

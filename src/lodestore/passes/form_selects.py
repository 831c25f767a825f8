"""Turn a branch in a loop that only chooses an integer into a `select`, as the clamps of a slice are.

Neither arm does anything, so nothing is run that was not. Subscripts and trip counts then have an expression.
"""

from __future__ import annotations

from typing import Final

from lodestore.engine import Context, function_pass
from lodestore.ir import Block, Branch, Builder, Compare, Function, IntType, phis_of
from lodestore.rewrite.cfg import remove_unreachable_blocks, replace_terminator_by_jump

_MOST_PHIS: Final = 2


@function_pass("form-selects", "Replace a loop's branches that only choose an integer by selects.")
def form_selects(function: Function, cx: Context) -> None:
    if len(function.blocks) == 1:
        return
    before = function.edge_version
    for block in [block for nest in cx.loops(function).outermost for block in nest.blocks]:
        branch = block.terminator
        if isinstance(branch, Branch) and isinstance(branch.condition, Compare) and branch.condition.opcode == "icmp":
            _flatten(branch, cx)
    if function.edge_version != before:
        remove_unreachable_blocks(function, cx.dominators(function))


def _way(source: Block, arm: Block) -> tuple[Block, Block]:
    """The edge by which `arm` reaches a block that does something."""
    last = arm.terminator
    is_empty = arm.first is last and isinstance(last, Branch) and last.condition is None and not last.attached
    return (arm, arm.successors[0]) if is_empty and arm.predecessors == [source] else (source, arm)


def _flatten(branch: Branch, cx: Context) -> None:
    block, condition = branch.block, branch.operands[0]
    (if_true, join), (if_false, other) = _way(block, branch.if_true), _way(block, branch.if_false)
    phis = phis_of(join)
    if join is not other or if_true is if_false or len(join.predecessors) != 2 or not 0 < len(phis) <= _MOST_PHIS:
        return
    if not all(isinstance(phi.type, IntType) for phi in phis) or not cx.attempt(branch, "selected"):
        return
    for phi in phis:
        phi.replace_with(Builder(branch).select(condition, phi.value_from(if_true), phi.value_from(if_false), phi.name))
    replace_terminator_by_jump(block, branch.if_true if if_true is block else branch.if_false)

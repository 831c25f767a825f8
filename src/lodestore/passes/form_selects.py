"""Turn a branch in a loop that only chooses an integer into a `select`, as the clamps of a slice are.

Neither arm does anything, so nothing is run that was not. Subscripts and trip counts then have an expression.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.ranges import find_ranges
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    Binary,
    Block,
    Branch,
    Builder,
    Compare,
    Function,
    IntType,
    Phi,
    Select,
    Value,
    const_int,
    phis_of,
    zero,
)
from lodestore.rewrite.cfg import remove_unreachable_blocks, replace_terminator_by_jump
from lodestore.rewrite.propagate import propagate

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
        for select in [each for each in function.instructions(Select) if _is_clamped_zero(each, function, cx)]:
            if select.parent is not None and cx.attempt(select, "selected"):  # an earlier one may have folded it
                users = select.users
                select.replace_with(select.if_false)
                propagate(users, cx.dominators(function), cx)


def _is_clamped_zero(select: Select, function: Function, cx: Context) -> bool:
    """`length < 1 ? length : 0`, the start of the slice `:`, where the length is not negative."""
    test, length = select.condition, select.if_true
    if (
        not isinstance(test, Compare)
        or not isinstance(length.type, IntType)
        or select.if_false is not zero(length.type)
    ):
        return False
    is_clamp = test.predicate == "slt" and test.left is length and test.right is const_int(length.type, 1)
    return is_clamp and cx.analysis(function, find_ranges).of(length, select).smin >= 0


def _way(source: Block, arm: Block) -> tuple[Block, Block]:
    """The edge by which `arm` reaches a block that does something."""
    last = arm.terminator
    is_empty = arm.first is last and isinstance(last, Branch) and last.condition is None and not last.attached
    return (arm, arm.successors[0]) if is_empty and arm.predecessors == [source] else (source, arm)


def _restarts(choice: Phi, test: Value) -> bool:
    """`j = j + 1 < n ? j + 1 : 0`, as in `np.ndenumerate`. A select would make each iteration wait for the test."""
    if not isinstance(test, Compare) or not isinstance(test.left, Binary) or test.left not in choice.operands:
        return False
    counter = test.left.operands[0]
    return isinstance(counter, Phi) and choice in counter.operands and zero(choice.type) in choice.operands


def _flatten(branch: Branch, cx: Context) -> None:
    block, condition = branch.block, branch.operands[0]
    (if_true, join), (if_false, other) = _way(block, branch.if_true), _way(block, branch.if_false)
    phis = phis_of(join)
    if join is not other or if_true is if_false or len(join.predecessors) != 2 or not 0 < len(phis) <= _MOST_PHIS:
        return
    if not all(isinstance(phi.type, IntType) and not _restarts(phi, condition) for phi in phis):
        return
    if not cx.attempt(branch, "selected"):
        return
    for phi in phis:
        phi.replace_with(Builder(branch).select(condition, phi.value_from(if_true), phi.value_from(if_false), phi.name))
    replace_terminator_by_jump(block, branch.if_true if if_true is block else branch.if_false)

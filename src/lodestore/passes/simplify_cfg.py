"""Settle branches whose outcome is known, and remove the blocks that this leaves useless.

A branch is known along an edge if the values that the edge gives to phis decide it, or if the same test was
made just before. That edge then gets its own copy of the block, ending in a jump (jump threading), so every
path runs the instructions that it ran before. Loop headers are not copied, which keeps loops natural, and
neither are barriers or other convergent calls. A `select` on the branch's own condition is known beyond each edge.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.conditions import Condition, implied_by_edge
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    FALSE,
    I1,
    TRUE,
    Binary,
    Block,
    Branch,
    Call,
    Cast,
    Compare,
    ConstInt,
    DominatorTree,
    Function,
    Instruction,
    Phi,
    Select,
    Switch,
    Use,
    Value,
    inverse_predicate,
    phis_of,
)
from lodestore.ir.types import TOKEN
from lodestore.rewrite.cfg import remove_unreachable_blocks, replace_terminator_by_jump
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.duplicate import Duplicates, obstacle_to_copying
from lodestore.rewrite.propagate import propagate
from lodestore.rewrite.simplify import simplify_binary, simplify_cast, simplify_compare

_MOST_ROUNDS: Final = 6
_MOST_COPIED: Final = 8
_MOST_PREDECESSORS: Final = 16
_FARTHEST_TEST: Final = 4
_DEEPEST_CONDITION: Final = 4


@function_pass("simplify-cfg", "Settle known branches, thread repeated tests and merge blocks.")
def simplify_cfg(function: Function, cx: Context) -> None:
    if len(function.blocks) == 1:
        return
    for _ in range(_MOST_ROUNDS):
        _remove_unreachable(function, cx)
        _merge_blocks(function, cx)
        if not _settle_branches(function, cx):
            break
    _remove_unreachable(function, cx)
    _bypass_empty_blocks(function, cx)
    _merge_blocks(function, cx)
    _settle_selects(function, cx)
    _settle_phis(function, cx)


def _remove_unreachable(function: Function, cx: Context) -> None:
    dominators = cx.dominators(function)
    dead = [block for block in function.blocks if not dominators.is_reachable(block)]
    if dead and not any(block.address_ref for block in dead) and cx.attempt(dead[0].terminator, "unreachable"):
        joins = dict.fromkeys([after for block in dead for after in block.successors if dominators.is_reachable(after)])
        remove_unreachable_blocks(function, dominators)
        # Dominance among the blocks that remain has not changed.
        propagate([phi for block in joins for phi in phis_of(block)], dominators, cx)


def _cycle_entries(order: list[Block]) -> set[Block]:
    seen: set[Block] = set()
    entries: set[Block] = set()
    for block in order:
        seen.add(block)
        entries.update([successor for successor in block.successors if successor in seen])
    return entries


def _settle_branches(function: Function, cx: Context) -> bool:
    order = cx.dominators(function).order
    headers = _cycle_entries(order)
    duplicates = Duplicates(function)
    before = function.edge_version
    # Each with the position of its successor, which may yet be exchanged for a copy.
    settled: list[tuple[Block, int]] = []
    for block in order:
        last = block.terminator
        target = _constant_target(last)
        if target is not None:
            if cx.attempt(last, "known-branch"):
                settled.append((block, block.successors.index(target)))
        elif isinstance(last, Branch) and last.condition is not None and block not in headers:
            settled += _thread(block, last, duplicates, cx)
    # Only now, as the tests are what later blocks learn from.
    changed: list[Instruction] = list(duplicates.finish())
    for block, position in settled:
        changed += [phi for successor in block.successors for phi in phis_of(successor)]
        condition, kept = block.terminator.operands[0], block.successors[position]
        if any(successor in headers and successor is not kept for successor in block.successors):
            block.terminator.metadata.discard("llvm.loop")  # the hints may be those of the back edge that goes
        _keep_one_edge(block, kept)
        erase_unused([condition])
    if function.edge_version == before:
        return False
    propagate(list(dict.fromkeys(changed)), cx.dominators(function), cx)
    return True


def _keep_one_edge(block: Block, target: Block) -> None:
    others = [successor for successor in dict.fromkeys(block.successors) if successor is not target]
    replace_terminator_by_jump(block, target)
    for other in others:
        if not other.use_count:  # a phi may not be left without entries
            for phi in phis_of(other):
                phi.replace_with(block.function.module.unspecified(phi.type))


def _constant_target(last: Instruction) -> Block | None:
    if isinstance(last, Branch) and last.condition is not None:
        if last.condition is TRUE or last.if_true is last.if_false:
            return last.if_true
        return last.if_false if last.condition is FALSE else None
    if isinstance(last, Switch) and isinstance(last.condition, ConstInt):
        for value, target in last.cases:
            if value is last.condition:
                return target
        return last.default
    return None


def _thread(block: Block, branch: Branch, duplicates: Duplicates, cx: Context) -> list[tuple[Block, int]]:
    """The block or its copies, each with the position of the successor that it is sure to go to."""
    sources = list(dict.fromkeys(block.predecessors))
    if len(sources) > _MOST_PREDECESSORS:
        return []
    outcomes = [_along_edge(branch.operands[0], block, source, _tests_before(source, block), 0) for source in sources]
    settled: list[tuple[Block, int]] = []
    left = len(sources)
    for truth, position in ((FALSE, 1), (TRUE, 0)):
        known = [source for source, outcome in zip(sources, outcomes, strict=True) if outcome is truth]
        if not known:
            continue
        if len(known) == left:
            if cx.attempt(branch, "known-branch"):
                settled.append((block, position))
        elif obstacle := obstacle_to_copying(block, _MOST_COPIED):
            cx.missed(branch, "cannot-be-copied", obstacle)
            break
        elif cx.attempt(branch, "threaded"):
            settled.append((duplicates.copy(block, known), position))
            left -= len(known)
    return settled


def _tests_before(source: Block, target: Block) -> Condition | None:
    """What the branches say on the only way to this edge."""
    known = implied_by_edge(source, target)
    for _ in range(_FARTHEST_TEST):
        if source.use_count != 1:
            break
        source, target = source.predecessors[0], source
        known = implied_by_edge(source, target, known)
    return known


def _along_edge(value: Value, block: Block, source: Block, known: Condition | None, depth: int) -> Value | None:
    """What `value` is in `block` when that is entered from `source`, as a value from outside the block."""
    if not isinstance(value, Instruction) or value.parent is not block:
        return _tested(value, known) or value
    if isinstance(value, Phi):
        incoming = value.value_from(source)
        return _tested(incoming, known) or incoming
    if depth >= _DEEPEST_CONDITION or not isinstance(value, (Binary, Cast, Compare)):
        return None
    left = _along_edge(value.operands[0], block, source, known, depth + 1)
    if left is None or isinstance(value, Cast):
        return None if left is None else simplify_cast(value.opcode, left, value.type)
    right = _along_edge(value.operands[1], block, source, known, depth + 1)
    if right is None:
        return None
    if isinstance(value, Compare):
        found = simplify_compare(value.opcode, value.predicate, left, right)
        return found or (_looked_up(value.predicate, left, right, known) if value.opcode == "icmp" else None)
    return simplify_binary(value.opcode, left, right)


def _tested(value: Value, known: Condition | None) -> Value | None:
    if isinstance(value, Compare) and value.opcode == "icmp":
        return _looked_up(value.predicate, value.left, value.right, known)
    while known is not None and value.type is TRUE.type:
        if known.left is value and known.predicate == "eq" and isinstance(known.right, ConstInt):
            return known.right
        known = known.outer
    return None


def _looked_up(predicate: str, left: Value, right: Value, known: Condition | None) -> Value | None:
    while known is not None:
        if known.left is left and known.right is right:
            if known.predicate == predicate:
                return TRUE
            if known.predicate == inverse_predicate(predicate):
                return FALSE
        known = known.outer
    return None


def _settle_selects(function: Function, cx: Context) -> None:
    dominators = cx.dominators(function)
    for select in function.instructions(Select):
        block = select.parent
        if block is None or not dominators.is_reachable(block):
            continue
        # The branch may be a block further on, after a loop's other exit.
        ends = [each.last for each in (block, *block.successors[:2])]
        branch = next((end for end in ends if isinstance(end, Branch) and end.condition is select.condition), None)
        if branch is None or branch.if_true is branch.if_false:
            continue
        settled = [
            (use, value)
            for target, value in ((branch.if_true, select.if_true), (branch.if_false, select.if_false))
            for use in select.uses
            if _follows_edge(use, branch.block, target, dominators)
        ]
        if settled and cx.attempt(select, "chosen-by-branch"):
            for use, value in settled:
                use.value = value
            erase_unused([select])


def _settle_phis(function: Function, cx: Context) -> None:
    """A condition that is handed along an edge of its own branch is known there."""
    changed: list[Instruction] = []
    for phi in [phi for block in function.blocks for phi in phis_of(block) if phi.type is I1]:
        for index, (value, source) in enumerate(phi.incoming):
            branch = source.last
            is_tested = isinstance(branch, Branch) and branch.condition is value and not isinstance(value, ConstInt)
            if is_tested and source.successors.count(phi.block) == 1 and cx.attempt(phi, "chosen-by-branch"):
                phi.set_operand(index, TRUE if source.successors[0] is phi.block else FALSE)
                changed.append(phi)
    if changed:
        propagate(list(dict.fromkeys(changed)), cx.dominators(function), cx)


def _follows_edge(use: Use, source: Block, target: Block, dominators: DominatorTree) -> bool:
    place = use.user.blocks[use.index] if isinstance(use.user, Phi) else use.user.block
    if place is source:
        return isinstance(use.user, Phi) and use.user.block is target
    return dominators.edge_dominates(source, target, place)


def _jump_target(block: Block) -> Block | None:
    last = block.last
    return last.if_true if isinstance(last, Branch) and last.condition is None else None


def _counts_iterations(block: Block) -> bool:
    """Whether it makes a loop's convergence token, which no convergent call may precede in its block."""
    return any(
        inst.type is TOKEN and isinstance(inst, Call) and inst.callee.name == "llvm.experimental.convergence.loop"
        for inst in block.instructions()
    )


def _merge_blocks(function: Function, cx: Context) -> None:
    """Append to a block the one that only it jumps to."""
    emptied: list[Block] = []
    for block in cx.dominators(function).order:
        while (following := _jump_target(block)) is not None:
            if following.use_count != 1 or following.address_ref or _counts_iterations(following):
                break
            if not cx.attempt(block.terminator, "merged"):
                break
            for phi in phis_of(following):
                phi.replace_with(phi.operands[0])
            for successor in dict.fromkeys(following.successors):
                for phi in phis_of(successor):
                    phi.replace_block(following, block)
            block.terminator.erase()
            block.splice(following.first_non_phi)
            emptied.append(following)
    function.erase_blocks(emptied)


def _bypass_empty_blocks(function: Function, cx: Context) -> None:
    """Loops keep their preheaders and latches, even if those are empty."""
    order = cx.dominators(function).order
    headers = _cycle_entries(order)
    bypassed: list[Block] = []
    for block in reversed(order[1:]):
        target = _jump_target(block)
        if target is None or block.first is not block.last or block.address_ref or target in headers:
            continue
        sources, phis = block.predecessors, phis_of(target)
        if not all(isinstance(source.last, (Branch, Switch)) for source in sources):
            continue
        if phis and (len(phis[0].blocks) > _MOST_PREDECESSORS or any(source in phis[0].blocks for source in sources)):
            continue
        if cx.attempt(block.terminator, "empty-block"):
            for phi in phis:
                value = phi.remove_incoming(block)
                for source in sources:
                    phi.add_incoming(value, source)
            block.replace_all_uses_with(target)
            block.terminator.erase()
            bypassed.append(block)
    function.erase_blocks(bypassed)

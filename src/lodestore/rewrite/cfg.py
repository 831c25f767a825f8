"""Changing blocks and edges while keeping phis right."""

from __future__ import annotations

from collections.abc import Sequence

from lodestore.analysis.loops import Loop
from lodestore.ir import Block, Builder, DominatorTree, Function, Instruction, phis_of


def split_block(at: Instruction, name: str = "") -> Block:
    """Move `at` and what follows it to a new block, which the old one jumps to, and return that."""
    head = at.block
    tail = head.function.add_block(name, after=head)
    tail.splice(at)
    for successor in dict.fromkeys(tail.successors):
        for phi in phis_of(successor):
            phi.replace_block(head, tail)
    Builder(head, at).jump(tail)
    return tail


def can_split_edges(sources: Sequence[Block], target: Block) -> bool:
    return not target.is_pad and all(block.terminator.opcode not in ("indirectbr", "callbr") for block in sources)


def split_edges(sources: Sequence[Block], target: Block, name: str = "") -> Block:
    """Lead every edge from `sources` to `target` through one new block, and return that."""
    middle = target.function.add_block(name, before=target)
    builder = Builder(middle, sources[0].terminator)
    builder.jump(target)
    moved = set(sources)
    for phi in phis_of(target):
        entries = [(value, block) for value, block in phi.incoming if block in moved]
        for _, block in entries:
            phi.remove_incoming(block)
        merged = entries[0][0]
        # An invoke's result exists only on its edge, where just a phi can pick it up.
        if any(value is not merged or value is block.last for value, block in entries):
            merged = joined = builder.phi(phi.type, phi.name)
            for value, block in entries:
                joined.add_incoming(value, block)
        phi.add_incoming(merged, middle)
    for block in sources:
        block.terminator.replace_operand(target, middle)
    return middle


def ensure_preheader(loop: Loop) -> Block | None:
    """The loop's preheader, made if need be (which leaves analyses stale); None if there can be none."""
    preheader = loop.preheader
    if preheader is None and can_split_edges(loop.entering, loop.header):
        return split_edges(loop.entering, loop.header, "preheader")
    return preheader


def replace_terminator_by_jump(block: Block, target: Block) -> None:
    """Keep one of the block's edges to `target`, and drop the others from their phis."""
    old = block.terminator
    dropped = block.successors
    dropped.remove(target)
    for successor in dropped:
        for phi in phis_of(successor):
            phi.remove_incoming(block)
    jump = Builder(old).jump(target)
    jump.debug_records = old.take_debug_records() or None
    if "llvm.loop" in old.metadata:
        jump.metadata["llvm.loop"] = old.metadata["llvm.loop"]
    old.erase()


def remove_unreachable_blocks(function: Function, dominators: DominatorTree) -> bool:
    """Delete the blocks that the entry does not lead to, unless one has its address taken."""
    dead = [block for block in function.blocks if not dominators.is_reachable(block)]
    if not dead or any(block.address_ref for block in dead):
        return False
    for block in dead:
        for successor in block.successors:
            if dominators.is_reachable(successor):
                for phi in phis_of(successor):
                    phi.remove_incoming(block)
    function.erase_blocks(dead)
    return True

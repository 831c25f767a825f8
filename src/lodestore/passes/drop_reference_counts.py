"""Remove from a loop the reference counting that Numba does for slices and for the arguments of inlined helpers.

The object must be from before the loop, each way round must add nothing to its count, and no path may release more
than it has taken. The reference that kept it alive on entry then does so throughout: it is the caller's, or nothing
else in the loop can release it. Each exit takes the references that the loop would have held there.
"""

from __future__ import annotations

from lodestore.analysis.guards.prospects import is_opaque
from lodestore.analysis.loops import Loop
from lodestore.analysis.temporaries import TAKE_REFERENCE, change_of_count, is_plain_allocation
from lodestore.engine import Context, function_pass
from lodestore.ir import Argument, Block, Builder, Function, Instruction, Value
from lodestore.rewrite.cfg import split_edges


@function_pass("drop-reference-counts", "Remove Numba's reference counting from loops in which it cancels out.")
def drop_reference_counts(function: Function, cx: Context) -> None:
    take = function.module.symbols.get(TAKE_REFERENCE)
    if not isinstance(take, Function) or len(function.blocks) == 1 or not cx.loops(function).is_reducible:
        return
    dropped: dict[Instruction, None] = {}
    taken: dict[tuple[Block, Block], list[Value]] = {}
    for loop in cx.loops(function).loops:
        instructions = [inst for inst in loop.instructions() if inst not in dropped]
        owners = _lasting_owners(loop, instructions)
        if owners and cx.attempt(loop.header.terminator, "counts-cancel"):
            dropped.update(
                {inst: None for inst in instructions if change_of_count(inst) and inst.operands[0] in owners}
            )
            for edge in loop.exit_edges:
                taken.setdefault(edge, []).extend([each for each, held in owners.items() for _ in range(held[edge[0]])])
    for (inside, outside), references in taken.items():
        if references:
            builder = Builder(split_edges([inside], outside, "held").terminator)
            for owner in references:
                builder.call(take, [owner])
    for call in dropped:
        call.erase()


def _lasting_owners(loop: Loop, instructions: list[Instruction]) -> dict[Value, dict[Block, int]]:
    """The objects whose counts can go, each with the references to it that the loop holds after each block."""
    counted = dict.fromkeys([inst.operands[0] for inst in instructions if change_of_count(inst)])
    if not counted or any(inst.is_terminator and inst.opcode not in ("br", "switch") for inst in instructions):
        return {}
    others = [inst for inst in instructions if not change_of_count(inst)]
    used = {operand for inst in others for operand in inst.operands}
    owners: dict[Value, dict[Block, int]] = {}
    for owner in counted:
        held = None if loop.defines(owner) or owner in used else _held_after_blocks(owner, loop)
        if held is not None:
            owners[owner] = held
    # What the loop allocates itself is no other object, and freeing it releases none.
    are_known = all(each in owners or (loop.defines(each) and is_plain_allocation(each)) for each in counted)
    if are_known and not any(is_opaque(inst) and not is_plain_allocation(inst) for inst in others):
        return owners
    return {owner: held for owner, held in owners.items() if isinstance(owner, Argument)}


def _held_after_blocks(owner: Value, loop: Loop) -> dict[Block, int] | None:
    """None if that depends on the path, or if the loop releases what it has not taken."""
    before = {loop.header: 0}
    after: dict[Block, int] = {}
    for block in loop.blocks:
        held = before[block]
        for inst in block.instructions():
            if change_of_count(inst) and inst.operands[0] is owner:
                held += change_of_count(inst)
                if held < 0:
                    return None
        after[block] = held
        if any(loop.contains(each) and before.setdefault(each, held) != held for each in block.successors):
            return None
    return after

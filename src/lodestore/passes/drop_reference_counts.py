"""Remove from a loop the reference counting that Numba does for slices and for the arguments of inlined helpers.

Every count in the loop must be of an object from before it, each way round must add nothing, and no path may release
more than it has taken. With no other call that could release anything, the reference that kept the object alive on
entry does so throughout. Each exit takes the references that the loop would have held there.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.guards.prospects import is_opaque
from lodestore.analysis.loops import Loop
from lodestore.engine import Context, function_pass
from lodestore.ir import Block, Builder, Call, Function, Instruction, Value
from lodestore.rewrite.cfg import split_edges

_TAKE: Final = "@NRT_incref"
_CHANGES: Final = {_TAKE: 1, "@NRT_decref": -1}

#: The references that have been taken since the loop's header. Objects with none are left out.
Held = dict[Value, int]


@function_pass("drop-reference-counts", "Remove Numba's reference counting from loops in which it cancels out.")
def drop_reference_counts(function: Function, cx: Context) -> None:
    take = function.module.symbols.get(_TAKE)
    if not isinstance(take, Function) or len(function.blocks) == 1 or not cx.loops(function).is_reducible:
        return
    found: list[tuple[Loop, list[Call], dict[Block, Held]]] = []
    pending = cx.loops(function).outermost[::-1]
    while pending:
        loop = pending.pop()
        instructions = loop.instructions()
        counts = [inst for inst in instructions if isinstance(inst, Call) and _change(inst)]
        if counts:
            held = _held_after_blocks(loop) if _are_alone(counts, loop, instructions) else None
            if held is not None and cx.attempt(loop.header.terminator, "counts-cancel"):
                found.append((loop, counts, held))
            else:
                pending += loop.children[::-1]
    exits = [(inside, outside, held[inside]) for loop, _, held in found for inside, outside in loop.exit_edges]
    for inside, outside, references in exits:
        if references:
            builder = Builder(split_edges([inside], outside, "held").terminator)
            for owner, number in references.items():
                for _ in range(number):
                    builder.call(take, [owner])
    for _, counts, _ in found:
        for call in counts:
            call.erase()


def _change(inst: Instruction) -> int:
    return _CHANGES.get(inst.callee.ref, 0) if isinstance(inst, Call) and len(inst.arguments) == 1 else 0


def _are_alone(counts: list[Call], loop: Loop, instructions: list[Instruction]) -> bool:
    """Whether the objects are fixed, and nothing else in the loop can release, keep or look at one."""
    owners = {call.arguments[0] for call in counts}
    if any(map(loop.defines, owners)):
        return False
    for inst in instructions:
        if inst.is_terminator and inst.opcode not in ("br", "switch"):
            return False
        if not _change(inst) and (is_opaque(inst) or any(operand in owners for operand in inst.operands)):
            return False
    return True


def _held_after_blocks(loop: Loop) -> dict[Block, Held] | None:
    """None if that depends on the path, or if the loop releases what it has not taken."""
    before: dict[Block, Held] = {loop.header: {}}
    after: dict[Block, Held] = {}
    for block in loop.blocks:
        held = after[block] = before[block].copy()
        for inst in block.instructions():
            if _change(inst):
                owner = inst.operands[0]
                held[owner] = held.get(owner, 0) + _change(inst)
                if held[owner] < 0:
                    return None
                if not held[owner]:
                    del held[owner]
        for successor in block.successors:
            if loop.contains(successor) and before.setdefault(successor, held) != held:
                return None
    return after

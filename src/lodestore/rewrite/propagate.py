"""Simplifying instructions, and then whatever uses them, until nothing more gives way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lodestore.ir import Binary, Builder, ConstInt, DominatorTree, Instruction, Value, zero
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.simplify import simplify

if TYPE_CHECKING:
    from lodestore.engine.context import Context


def propagate(first: Sequence[Instruction], dominators: DominatorTree, cx: Context) -> None:
    pending = list(reversed(first))
    waiting = set(pending)
    while pending:
        inst = pending.pop()
        waiting.remove(inst)
        # In unreachable code an instruction may use itself.
        if inst.parent is None or not inst.use_count or not dominators.is_reachable(inst.parent):
            continue
        simpler = simplify(inst, dominators)
        if (simpler is None and not _divides_by_minus_one(inst)) or not cx.attempt(inst, "folded"):
            continue
        for user in inst.users:
            if user not in waiting:
                waiting.add(user)
                pending.append(user)
        inst.replace_all_uses_with(simpler or _without_division(inst))
        erase_unused([inst])


def _divides_by_minus_one(inst: Instruction) -> bool:
    """As the length of a range that counts down does."""
    if not isinstance(inst, Binary) or (inst.opcode != "sdiv" and inst.opcode != "srem"):
        return False
    divisor = inst.right
    return isinstance(divisor, ConstInt) and divisor.signed == -1


def _without_division(inst: Instruction) -> Value:
    nothing = zero(inst.type)
    return nothing if inst.opcode == "srem" else Builder(inst).binary("sub", nothing, inst.operands[0], name=inst.name)

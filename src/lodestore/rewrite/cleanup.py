"""Deleting what a rewrite has left unused."""

from __future__ import annotations

from collections.abc import Iterable

from lodestore.ir import Function, Instruction, Value


def erase_unused(values: Iterable[Value]) -> None:
    """Erase those of `values` that are unused and have no effect, and then what only they used."""
    pending = list(values)
    while pending:
        inst = pending.pop()
        if isinstance(inst, Instruction) and inst.parent is not None and not inst.use_count and inst.is_removable:
            pending.extend(inst.operands)
            inst.erase()


def dead_instructions(function: Function) -> list[Instruction]:
    """Those that nothing with an effect needs, cycles of phis included."""
    instructions = function.instructions()
    pending = [inst for inst in instructions if not inst.is_removable]
    live = set(pending)
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Instruction) and operand not in live:
                live.add(operand)
                pending.append(operand)
    return [inst for inst in instructions if inst not in live]


def erase_all(instructions: list[Instruction]) -> None:
    """Erase instructions that only each other use."""
    for inst in instructions:
        inst.set_operands([])
    for inst in instructions:
        inst.erase()

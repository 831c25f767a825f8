"""What may be computed earlier, or more often, than the program asks."""

from __future__ import annotations

from typing import Final

from lodestore.ir import (
    Binary,
    Call,
    Cast,
    Compare,
    ConstInt,
    ExtractValue,
    GetElementPtr,
    InsertValue,
    Instruction,
    Select,
    Value,
)
from lodestore.ir.flags import POISON_FLAGS

LONGEST_SLICE: Final = 64
_DIVISIONS: Final = frozenset(["udiv", "sdiv", "urem", "srem"])
_INTRINSICS: Final = frozenset(["llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin", "llvm.abs"])


def can_speculate(inst: Instruction) -> bool:
    """Whether `inst` cannot trap, whatever its operands, and always gives the same result for the same ones."""
    if isinstance(inst, Binary):
        divisor = inst.right
        return inst.opcode not in _DIVISIONS or (isinstance(divisor, ConstInt) and divisor.signed > 0)
    if isinstance(inst, Call):
        if inst.opcode != "call" or inst.bundles or inst.intrinsic not in _INTRINSICS:
            return False
        return not inst.result_has("noundef") and not any(
            inst.argument_has(index, "noundef") for index in range(len(inst.argument_attributes))
        )
    return isinstance(inst, (Cast, Compare, Select, GetElementPtr, ExtractValue, InsertValue))


def arithmetic_behind(value: Value) -> list[Instruction]:
    """The nearest of the instructions that compute `value` and can be speculated, itself included."""
    found = [value] if isinstance(value, Instruction) and can_speculate(value) else []
    for inst in found:
        for operand in inst.operands if len(found) < LONGEST_SLICE else []:
            if isinstance(operand, Instruction) and operand not in found and can_speculate(operand):
                found.append(operand)
    return found


def rests_on_flags(value: Value) -> bool:
    """Whether arithmetic can make `value` poison, which is allowed wherever nothing uses it."""
    return any(inst.flags & POISON_FLAGS for inst in arithmetic_behind(value))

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
)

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

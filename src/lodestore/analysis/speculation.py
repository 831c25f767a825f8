"""What may be computed earlier, or more often, than the program asks."""

from __future__ import annotations

from typing import Final

from lodestore.ir import (
    FALSE,
    Argument,
    Binary,
    Call,
    Cast,
    Compare,
    ConstInt,
    ExtractValue,
    GetElementPtr,
    GlobalValue,
    InsertValue,
    Instruction,
    IntType,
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


def makes_poison(inst: Instruction) -> bool:
    """Whether an instruction that can be speculated may give poison for proper operands, even without its flags."""
    if inst.opcode in ("shl", "lshr", "ashr"):
        amount, type = inst.operands[1], inst.type
        return not isinstance(amount, ConstInt) or not isinstance(type, IntType) or amount.value >= type.bits
    if isinstance(inst, Call):
        return inst.result_has("range") or (inst.intrinsic == "llvm.abs" and inst.operands[1] is not FALSE)
    return inst.opcode in ("fptosi", "fptoui")


def is_defined(value: Value) -> bool:
    """Whether `value` is plainly neither poison nor `undef`."""
    if isinstance(value, Argument):
        return value.attributes.has("noundef")
    return isinstance(value, (ConstInt, GlobalValue)) or (isinstance(value, Call) and value.result_has("noundef"))


def may_be_poison(value: Value) -> bool:
    """That is allowed wherever nothing uses it."""
    behind = arithmetic_behind(value)
    if any(inst.flags & POISON_FLAGS or makes_poison(inst) for inst in behind):
        return True
    sources = [value, *[operand for inst in behind for operand in inst.operands]]
    return not all(each in behind or is_defined(each) or _is_promised(each) for each in sources)


def _is_promised(value: Value) -> bool:
    return isinstance(value, Instruction) and (value.opcode == "freeze" or "noundef" in value.attached)

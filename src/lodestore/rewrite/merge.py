"""Letting one instruction stand in for another that gives the same result."""

from __future__ import annotations

from typing import Final

from lodestore.ir import (
    Attributes,
    Call,
    Compare,
    ExtractValue,
    GetElementPtr,
    InsertValue,
    Instruction,
    Phi,
    swapped_predicate,
)
from lodestore.ir.operations import COMMUTATIVE

_COMMUTING_INTRINSICS: Final = frozenset(
    "llvm." + name
    for name in """smax smin umax umin sadd.sat uadd.sat sadd.with.overflow uadd.with.overflow smul.with.overflow
    umul.with.overflow""".split()
)
# When these are false they give poison, or for `fpmath` a less exact result.
_POISONING_METADATA: Final = ("range", "nonnull", "align", "nofpclass", "fpmath")
_PROMISES: Final = frozenset(
    "range nonnull align nofpclass noundef dereferenceable dereferenceable_or_null captures nocapture".split()
)


def expression_key(inst: Instruction) -> object:
    """Equal for instructions that apply one operation to the same operands, whatever their flags."""
    operands, opcode = inst.operands, inst.opcode
    if isinstance(inst, GetElementPtr):
        if len(operands) == 3:
            return (inst.source_type, operands[0], operands[1], operands[2])
        return (inst.source_type, tuple(operands))
    if isinstance(inst, Compare):
        left, right = operands[0], operands[1]
        if id(left) > id(right):
            return (swapped_predicate(inst.predicate), right, left)
        return (inst.predicate, left, right)
    if isinstance(inst, Phi):
        return (inst.parent, tuple(operands), tuple(inst.blocks))
    if isinstance(inst, ExtractValue):
        return (operands[0], tuple(inst.indices))
    if isinstance(inst, InsertValue):
        return (operands[0], operands[1], tuple(inst.indices))
    if isinstance(inst, Call):
        if inst.intrinsic in _COMMUTING_INTRINSICS and id(operands[0]) > id(operands[1]):
            operands = [operands[1], operands[0], *operands[2:]]
        return (inst.signature, inst.convention, tuple(operands), tuple(inst.bundles))
    if len(operands) == 1:
        return (opcode, operands[0], inst.type)
    if len(operands) > 2:
        return (opcode, tuple(operands))
    left, right = operands[0], operands[1]
    return (opcode, right, left) if id(left) > id(right) and opcode in COMMUTATIVE else (opcode, left, right)


def _differences(first: Attributes, second: Attributes) -> list[str]:
    if first is second:
        return []
    return [name for name in [*first.entries, *second.entries] if first.entries.get(name) != second.entries.get(name)]


def calls_agree(first: Call, second: Call) -> bool:
    """Whether two calls with one `expression_key` differ only in what they promise."""
    for one, other in zip(first.argument_attributes, second.argument_attributes, strict=True):
        if not _PROMISES.issuperset(_differences(one, other)):
            return False
        if one.has("byval") and _differences(one, other):
            return False
    return _PROMISES.issuperset(_differences(first.result_attributes, second.result_attributes))


def keep_common_promises(kept: Instruction, gone: Instruction) -> None:
    """Drop from `kept`, which stays where it is, whatever could make it poison where `gone` is not."""
    kept.flags &= gone.flags
    if kept.attached and "noundef" not in kept.attached:
        for kind in _POISONING_METADATA:
            node = kept.attached.get(kind)
            if node is not None and (node != gone.attached.get(kind) or kept.type is not gone.type):
                kept.metadata.discard(kind)
    if not isinstance(kept, Call):
        return
    if not isinstance(gone, Call) or kept.callee is not gone.callee:
        result, arguments = kept.result_attributes.without(*_PROMISES), kept.argument_attributes
    else:
        result = kept.result_attributes.without(*_differences(kept.result_attributes, gone.result_attributes))
        # Commuted arguments may have changed places.
        is_commuted = kept.intrinsic in _COMMUTING_INTRINSICS
        arguments = [
            one.without(*(_PROMISES if is_commuted else _differences(one, other))) if not kept.accesses else one
            for one, other in zip(kept.argument_attributes, gone.argument_attributes, strict=True)
        ]
    if result is not kept.result_attributes or arguments != kept.argument_attributes:
        kept.result_attributes, kept.argument_attributes = result, arguments
        kept.touch()

"""What a getelementptr adds to its base, in bytes."""

from __future__ import annotations

from typing import Final

from lodestore.ir.constants import ConstExpr, ConstInt, splat_element
from lodestore.ir.layout import DataLayout
from lodestore.ir.operations import GetElementPtr, gep_step
from lodestore.ir.types import StructType, Type
from lodestore.ir.values import Value


class Offset:
    """`base + constant + sum(index * scale)`, each index sign-extended or cut to the index width."""

    __slots__ = ("base", "constant", "flags", "terms")

    def __init__(self, base: Value, constant: int, terms: list[tuple[Value, int]], flags: int) -> None:
        self.base: Final = base
        self.constant: Final = constant
        self.terms: Final = terms
        self.flags: Final = flags


def to_signed(number: int, bits: int) -> int:
    """`number` wrapped into the signed range of `bits` bits."""
    half = 1 << (bits - 1)
    return number if -half <= number < half else ((number + half) & (2 * half - 1)) - half


def gep_offset(value: Value, layout: DataLayout) -> Offset | None:
    """Take apart a getelementptr instruction or constant; None for all else, and for scalable types."""
    if isinstance(value, GetElementPtr):
        return _offset(value.source_type, value.operands, value.flags, layout)
    if isinstance(value, ConstExpr) and value.source_type is not None:
        return _offset(value.source_type, list(value.operands), value.flags, layout)
    return None


def _offset(type: Type, operands: list[Value], flags: int, layout: DataLayout) -> Offset | None:
    if not layout.is_sized(type):
        return None
    constant = 0
    terms: list[tuple[Value, int]] = []
    for position in range(1, len(operands)):
        index = operands[position]
        known = index if isinstance(index, ConstInt) else splat_element(index)
        outer = type
        if position > 1:
            type = gep_step(outer, index)
        if not isinstance(known, ConstInt):
            terms.append((index, layout.alloc_size(type)))
        elif position > 1 and isinstance(outer, StructType):
            constant += layout.offset_of(outer, known.value)
        else:
            constant += known.signed * layout.alloc_size(type)
    base = operands[0]
    if not -0x8000 <= constant < 0x8000:
        constant = to_signed(constant, layout.index_type(base.type.space).bits)
    return Offset(base, constant, terms, flags)

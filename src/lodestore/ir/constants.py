"""Constants. They are immutable and interned, so `is` compares them; only very long ones are not shared."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, TypeVar, cast

from lodestore.ir.errors import UsageError
from lodestore.ir.flags import spell_flags
from lodestore.ir.names import unescape
from lodestore.ir.types import (
    BFLOAT,
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    METADATA,
    SHARED,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    Scope,
    StructType,
    Type,
    VectorType,
    braced,
)
from lodestore.ir.values import Value

if TYPE_CHECKING:
    from lodestore.ir.block import Block

_LONGEST_SHARED: Final = 2000
_NO_OPERANDS: Final[list[Constant]] = []


class Constant(Value):
    """A constant; on its own, one that passes need not look into (`none`, `blockaddress`, `no_cfi`)."""

    __slots__ = ("operands", "scope")

    def __init__(self, type: Type, text: str, operands: list[Constant] = _NO_OPERANDS) -> None:
        super().__init__(type, text, None)
        self.operands: Final = operands
        self.scope: Scope = SHARED
        for operand in operands:
            if operand.scope is not SHARED:
                self.scope = operand.scope
            elif operand.type.scope is not SHARED:
                self.scope = operand.type.scope

    def element(self, index: int) -> Constant | None:
        """One field, element or lane, where it is known."""
        return None

    @property
    def is_zero(self) -> bool:
        """Whether every bit is known to be zero."""
        return False


class ConstInt(Constant):
    """A scalar integer. `value` is its unsigned reading."""

    __slots__ = ("bits", "signed", "value")

    def __init__(self, type: IntType, text: str, value: int, signed: int) -> None:
        super().__init__(type, text)
        self.bits: Final = type.bits
        self.value: Final = value
        self.signed: Final = signed

    @property
    def is_zero(self) -> bool:
        return self.value == 0


class ConstFloat(Constant):
    """A scalar float. `value` is None where a Python float cannot stand for it exactly."""

    __slots__ = ("value",)

    def __init__(self, type: Type, text: str, value: float | None) -> None:
        super().__init__(type, text)
        self.value: Final = value

    @property
    def is_zero(self) -> bool:
        value = self.value
        return value is not None and value == 0 and math.copysign(1.0, value) > 0


class Zero(Constant):
    """`null` or `zeroinitializer`. Zero integers and floats are `ConstInt` and `ConstFloat`."""

    __slots__ = ()

    def element(self, index: int) -> Constant | None:
        member = self.type.member(index)
        return None if member is None else zero(member)

    @property
    def is_zero(self) -> bool:
        return True


class Undef(Constant):
    """`undef` or `poison`."""

    __slots__ = ()

    @property
    def is_poison(self) -> bool:
        return self.ref == "poison"

    def element(self, index: int) -> Constant | None:
        member = self.type.member(index)
        return None if member is None else intern(Undef(member, self.ref))


class ConstAggregate(Constant):
    """A struct, array or vector with its elements in `operands`."""

    __slots__ = ()

    def element(self, index: int) -> Constant | None:
        return self.operands[index] if 0 <= index < len(self.operands) else None

    @property
    def is_zero(self) -> bool:
        return all(operand.is_zero for operand in self.operands)


class ConstSplat(Constant):
    """A vector spelled `splat (...)`, with its one element in `operands`."""

    __slots__ = ()

    def element(self, index: int) -> Constant | None:
        return self.operands[0]

    @property
    def is_zero(self) -> bool:
        return self.operands[0].is_zero


class ConstString(Constant):
    __slots__ = ()

    @property
    def data(self) -> bytes:
        return unescape(self.ref[2:-1])

    def element(self, index: int) -> Constant | None:
        member = self.type.member(index)
        return None if member is None else const_int(member, self.data[index])


class ConstExpr(Constant):
    """A constant expression. `source_type` is a getelementptr's; all other detail is in the text alone."""

    __slots__ = ("flags", "opcode", "source_type")

    def __init__(
        self,
        type: Type,
        text: str,
        opcode: str,
        operands: list[Constant],
        flags: int = 0,
        source_type: Type | None = None,
    ) -> None:
        super().__init__(type, text, operands)
        self.opcode: Final = opcode
        self.flags: Final = flags
        self.source_type: Final = source_type
        if source_type is not None and source_type.scope is not SHARED:
            self.scope = source_type.scope


class BlockAddress(Constant):
    """The address of a block of the function in `operands`."""

    __slots__ = ("block", "label")

    def __init__(self, type: Type, function: Constant, label: str) -> None:
        super().__init__(type, f"blockaddress({function.ref}, {label})", [function])
        self.label: Final = label
        self.block: Block | None = None


class InlineAsm(Constant):
    __slots__ = ("has_side_effects",)

    def __init__(self, type: Type, text: str, has_side_effects: bool) -> None:
        super().__init__(type, text)
        self.has_side_effects: Final = has_side_effects


_C = TypeVar("_C", bound=Constant)


def intern(made: _C) -> _C:
    if made.scope is not SHARED:
        return cast("_C", made.scope.constants.setdefault(f"{made.type.text} {made.ref}", made))
    if len(made.ref) > _LONGEST_SHARED:
        return made
    return cast("_C", made.type.constants.setdefault(made.ref, made))


def const_int(type: Type, number: int) -> ConstInt:
    """`number`, wrapped to the scalar integer type."""
    if not isinstance(type, IntType):
        raise UsageError(f"an integer constant cannot have type {type}")
    value = number & type.mask
    signed = value - type.mask - 1 if value >> (type.bits - 1) else value
    if type.bits == 1:
        text = "true" if value else "false"
    else:
        # Python refuses to write very long numbers in decimal.
        text = str(signed) if type.bits <= 8192 or abs(signed) >> 64 == 0 else f"u0x{value:X}"
    known = type.constants.get(text)
    return known if isinstance(known, ConstInt) else intern(ConstInt(type, text, value, signed))


def const_float(type: Type, value: float) -> ConstFloat:
    """`value`, which the scalar type must hold exactly, spelled so that every LLVM reads it."""
    if not isinstance(type, FloatType):
        raise UsageError(f"a floating-point constant cannot have type {type}")
    if type not in (HALF, BFLOAT, FLOAT, DOUBLE):
        raise UsageError(f"cannot spell a constant of type {type}")
    text = f"{value:.6e}"
    if not math.isfinite(value) or float(text) != value:
        text = "0x" + struct.pack(">d", value).hex().upper()
    return intern(ConstFloat(type, text, value))


def zero(type: Type) -> Constant:
    """The constant of `type` whose bits are all zero."""
    if isinstance(type, IntType):
        return const_int(type, 0)
    if type in (HALF, BFLOAT, FLOAT, DOUBLE):
        return const_float(type, 0.0)
    return intern(Zero(type, "null" if isinstance(type, PointerType) else "zeroinitializer"))


def undef(type: Type) -> Undef:
    return intern(Undef(type, "undef"))


def poison(type: Type) -> Undef:
    """`poison`, which LLVM has had since 12; `Module.unspecified` suits every dialect."""
    return intern(Undef(type, "poison"))


def metadata_operand(text: str) -> Constant:
    """A metadata node or string as the argument of an intrinsic."""
    return Constant(METADATA, text)


def spell_typed(values: Sequence[Value]) -> list[str]:
    return [value.type.text + " " + value.ref for value in values]


def const_aggregate(type: Type, elements: list[Constant]) -> ConstAggregate:
    parts = spell_typed(elements)
    if isinstance(type, StructType):
        text = braced(parts, type.packed)
    else:
        text = f"[{', '.join(parts)}]" if isinstance(type, ArrayType) else f"<{', '.join(parts)}>"
    return intern(ConstAggregate(type, text, elements))


def splat(type: Type, element: Constant) -> Constant:
    """`element` in every lane of `type`; `element` itself if `type` is no vector."""
    if not isinstance(type, VectorType):
        return element
    if element.is_zero:
        return zero(type)
    if type.scalable:
        return intern(ConstSplat(type, f"splat ({element})", [element]))
    return const_aggregate(type, [element] * type.count)


def splat_element(value: Value) -> Constant | None:
    """The constant that every lane of `value` holds; a scalar constant itself."""
    if not isinstance(value, Constant):
        return None
    if not isinstance(value.type, VectorType):
        return value
    first = value.element(0)
    return first if first is not None and all(other is first for other in value.operands) else None


def const_cast(opcode: str, value: Constant, type: Type) -> ConstExpr:
    return intern(ConstExpr(type, f"{opcode} ({value} to {type.text})", opcode, [value]))


def const_gep(type: Type, source_type: Type, operands: list[Constant], flags: int) -> ConstExpr:
    """A constant getelementptr of result `type`; `operands` are the base and the indices."""
    text = f"getelementptr{spell_flags(flags)} ({source_type.text}, {', '.join(spell_typed(operands))})"
    return intern(ConstExpr(type, text, "getelementptr", operands, flags, source_type))


TRUE: Final = const_int(I1, 1)
FALSE: Final = const_int(I1, 0)

"""Operations on constants. None means that the result is not known, or is left for the hardware to decide.

Flags are ignored: where one would make the result poison, any value will do. Operations that give a NaN are
not folded, since the bits of a NaN differ between machines.
"""

from __future__ import annotations

import math
import struct
from typing import Final

from lodestore.ir import (
    DOUBLE,
    FALSE,
    FLOAT,
    TRUE,
    ArrayType,
    Constant,
    ConstFloat,
    ConstInt,
    DataLayout,
    IntType,
    StructType,
    Type,
    VectorType,
    Zero,
    const_aggregate,
    const_float,
    const_int,
    zero,
)

_MOST_LANES: Final = 256
_LARGEST_FLOAT: Final = 3.4028234663852886e38
_SMALLEST_FLOAT: Final = 2.0**-126
_SMALLEST_DOUBLE: Final = 2.0**-1022


def lanes_of(value: Constant) -> list[Constant] | None:
    """The lanes of a fixed vector, if all are known."""
    type = value.type
    if not isinstance(type, VectorType) or type.scalable or type.count > _MOST_LANES:
        return None
    lanes: list[Constant] = []
    for index in range(type.count):
        lane = value.element(index)
        if lane is None:
            return None
        lanes.append(lane)
    return lanes


def vector_of(type: Type, lanes: list[Constant | None]) -> Constant | None:
    known = [lane for lane in lanes if lane is not None]
    if len(known) != len(lanes):
        return None
    return zero(type) if all(lane.is_zero for lane in known) else const_aggregate(type, known)


def _ordinary(value: Constant) -> float | None:
    """The number in a `float` or `double` on which all modes agree: no NaN, and no subnormal to flush."""
    if not isinstance(value, ConstFloat) or (value.type is not FLOAT and value.type is not DOUBLE):
        return None
    number = value.value
    if number is None or math.isnan(number):
        return None
    return None if 0 < abs(number) < (_SMALLEST_FLOAT if value.type is FLOAT else _SMALLEST_DOUBLE) else number


def _rounded(type: Type, number: float) -> Constant | None:
    if math.isnan(number) or (type is not FLOAT and type is not DOUBLE):
        return None
    if 0 < abs(number) <= (_SMALLEST_FLOAT if type is FLOAT else _SMALLEST_DOUBLE):
        return None
    if type is FLOAT:
        if abs(number) > _LARGEST_FLOAT:
            return None
        # A double has over twice the precision, so rounding one operation twice does no harm.
        number = struct.unpack("f", struct.pack("f", number))[0]
    return const_float(type, number)


def fold_binary(opcode: str, left: Constant, right: Constant) -> Constant | None:
    if isinstance(left, ConstInt) and isinstance(right, ConstInt):
        number = _integer_result(opcode, left, right)
        return None if number is None else const_int(left.type, number)
    firsts, seconds = lanes_of(left), lanes_of(right)
    if firsts is not None and seconds is not None:
        return vector_of(left.type, [fold_binary(opcode, a, b) for a, b in zip(firsts, seconds, strict=True)])
    a, b = _ordinary(left), _ordinary(right)
    if a is None or b is None:
        return None
    if opcode == "fadd":
        return _rounded(left.type, a + b)
    if opcode == "fsub":
        return _rounded(left.type, a - b)
    if opcode == "fmul":
        return _rounded(left.type, a * b)
    return _rounded(left.type, a / b) if opcode == "fdiv" and b != 0 else None


def _integer_result(opcode: str, left: ConstInt, right: ConstInt) -> int | None:
    a, b = left.value, right.value
    if opcode == "add":
        return a + b
    if opcode == "sub":
        return a - b
    if opcode == "mul":
        return a * b
    if opcode == "and":
        return a & b
    if opcode == "or":
        return a | b
    if opcode == "xor":
        return a ^ b
    if opcode in ("shl", "lshr", "ashr"):
        if b >= left.bits:
            return None
        return a << b if opcode == "shl" else (a if opcode == "lshr" else left.signed) >> b
    if b == 0:
        return None
    if opcode in ("udiv", "urem"):
        return a // b if opcode == "udiv" else a % b
    a, b = left.signed, right.signed
    if b == -1 and a == -(1 << (left.bits - 1)):
        return None
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return quotient if opcode == "sdiv" else a - quotient * b


def fold_negation(value: Constant) -> Constant | None:
    number = _ordinary(value)
    return None if number is None else const_float(value.type, -number)


def holds(predicate: str, order: int) -> bool:
    """Whether a comparison is true of operands whose difference has the sign of `order`."""
    relation = predicate[-2:]
    if order == 0:
        return relation in ("eq", "le", "ge")
    return relation == "ne" or relation[0] == ("l" if order < 0 else "g")


def fold_compare(predicate: str, left: Constant, right: Constant, type: Type) -> Constant | None:
    """`type` is that of the result."""
    if isinstance(left, ConstInt) and isinstance(right, ConstInt):
        order = left.signed - right.signed if predicate[0] == "s" else left.value - right.value
        return TRUE if holds(predicate, order) else FALSE
    firsts, seconds = lanes_of(left), lanes_of(right)
    if firsts is not None and seconds is not None:
        pairs = zip(firsts, seconds, strict=True)
        return vector_of(type, [fold_compare(predicate, a, b, type.scalar) for a, b in pairs])
    a, b = _ordinary(left), _ordinary(right)
    if a is None or b is None:
        return None
    if predicate in ("true", "false", "ord", "uno"):
        return TRUE if predicate in ("true", "ord") else FALSE
    return TRUE if holds(predicate, 0 if a == b else -1 if a < b else 1) else FALSE


def fold_cast(opcode: str, value: Constant, type: Type) -> Constant | None:
    if value.is_zero and opcode != "addrspacecast" and _has_zero(type):
        return zero(type)
    if isinstance(value, ConstInt):
        return _cast_integer(opcode, value, type)
    lanes = lanes_of(value)
    if lanes is not None:
        if not isinstance(type, VectorType) or type.count != len(lanes):
            return None
        return vector_of(type, [fold_cast(opcode, lane, type.element) for lane in lanes])
    number = _ordinary(value)
    if number is None:
        return None
    if not isinstance(type, IntType):
        return _rounded(type, number) if opcode in ("fpext", "fptrunc") else None
    if opcode == "bitcast":
        return const_int(type, int.from_bytes(struct.pack("<f" if value.type is FLOAT else "<d", number), "little"))
    if math.isinf(number):
        return None
    whole = const_int(type, int(number))
    return whole if int(number) == (whole.signed if opcode == "fptosi" else whole.value) else None


def _has_zero(type: Type) -> bool:
    scalar = type.scalar
    return isinstance(scalar, IntType) or scalar.space >= 0 or scalar is FLOAT or scalar is DOUBLE


def _cast_integer(opcode: str, value: ConstInt, type: Type) -> Constant | None:
    number = value.signed if opcode in ("sext", "sitofp") else value.value
    if isinstance(type, IntType):
        return const_int(type, number)
    if type is not FLOAT and type is not DOUBLE:
        return None
    if opcode == "bitcast":
        raw = number.to_bytes(value.bits // 8, "little")
        return _rounded(type, struct.unpack("<f" if type is FLOAT else "<d", raw)[0])
    return _rounded(type, float(number)) if abs(number) <= 1 << 53 else None


def fold_intrinsic(name: str, arguments: list[Constant]) -> Constant | None:
    first = arguments[0]
    if not isinstance(first, ConstInt):
        return None
    if name == "llvm.abs":
        return const_int(first.type, abs(first.signed))
    if name == "llvm.ctpop":
        return const_int(first.type, first.value.bit_count())
    second = arguments[-1]
    if not isinstance(second, ConstInt):
        return None
    if name in ("llvm.smax", "llvm.smin"):
        return first if (first.signed > second.signed) == (name == "llvm.smax") else second
    if name in ("llvm.umax", "llvm.umin"):
        return first if (first.value > second.value) == (name == "llvm.umax") else second
    return None


def fold_load(contents: Constant, offset: int, type: Type, layout: DataLayout) -> Constant | None:
    """The `type` that lies `offset` bytes into `contents`."""
    if not layout.is_sized(type) or not layout.is_sized(contents.type):
        return None
    size = layout.store_size(type)
    while 0 <= offset <= layout.store_size(contents.type) - size:
        outer = contents.type
        if outer is type:
            return contents
        if isinstance(contents, Zero) and (_has_zero(type) or type.is_aggregate):
            return zero(type)
        if isinstance(outer, StructType):
            index = len([field for field in range(len(outer.fields)) if layout.offset_of(outer, field) <= offset]) - 1
        elif isinstance(outer, ArrayType) and layout.alloc_size(outer.element):
            index = offset // layout.alloc_size(outer.element)
        else:
            return None
        member = contents.element(index)
        if member is None:
            return None
        contents, offset = member, offset - layout.offset_of(outer, index)
    return None

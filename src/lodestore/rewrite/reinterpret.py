"""Reading a value's bytes as another type, as a store and a load would."""

from __future__ import annotations

from lodestore.ir import (
    I8,
    I32,
    Builder,
    Constant,
    ConstInt,
    DataLayout,
    FloatType,
    IntType,
    PointerType,
    Type,
    Undef,
    Value,
    VectorType,
    const_aggregate,
    const_int,
    int_type,
    undef,
    vector_type,
    zero,
)
from lodestore.rewrite.simplify import find_lane, simplify_binary, simplify_cast


def is_plain_bytes(type: Type, layout: DataLayout) -> bool:
    """Whether a value of `type` is just its bytes in memory, lane by lane, with no bits to spare."""
    if isinstance(type, VectorType):
        return not type.scalable and is_plain_bytes(type.element, layout)
    if isinstance(type, PointerType):
        return type.space not in layout.non_integral and layout.pointer_bits(type.space) % 8 == 0
    if isinstance(type, FloatType):
        return type.bits <= 64 or type.text == "fp128"
    return isinstance(type, IntType) and type.bits % 8 == 0


def _cast(builder: Builder, opcode: str, value: Value, type: Type) -> Value:
    return simplify_cast(opcode, value, type) or builder.cast(opcode, value, type)


def _binary(builder: Builder, opcode: str, left: Value, right: Value) -> Value:
    return simplify_binary(opcode, left, right) or builder.binary(opcode, left, right)


def reinterpret(builder: Builder, value: Value, type: Type) -> Value:
    """`value` as a `type` of the same size. Both are plain bytes, unless they are one type."""
    if value.type is type:
        return value
    if isinstance(value, Undef):
        return undef(type)
    if isinstance(value, Constant) and value.is_zero:
        return zero(type)
    layout = builder.module.layout
    if value.type.space != type.space:
        if value.type.space >= 0:
            bits = int_type(layout.pointer_bits(value.type.space))
            return reinterpret(builder, builder.cast("ptrtoint", value, value.type.with_scalar(bits)), type)
        bits = int_type(layout.pointer_bits(type.space))
        return builder.cast("inttoptr", reinterpret(builder, value, type.with_scalar(bits)), type)
    return _cast(builder, "bitcast", value, type)


def _shift(layout: DataLayout, whole: Type, offset: int, part: Type) -> ConstInt:
    if layout.big_endian:
        offset = layout.store_size(whole) - layout.store_size(part) - offset
    return const_int(whole, 8 * offset)


def bytes_of(builder: Builder, value: Value, offset: int, type: Type) -> Value:
    """The `type` that lies `offset` bytes into a scalar `value`."""
    layout = builder.module.layout
    whole, part = int_type(layout.bit_size(value.type)), int_type(layout.bit_size(type))
    if whole is part:
        return reinterpret(builder, value, type)
    moved = _binary(builder, "lshr", reinterpret(builder, value, whole), _shift(layout, whole, offset, part))
    return reinterpret(builder, _cast(builder, "trunc", moved, part), type)


def joined(builder: Builder, parts: list[Value], type: Type) -> Value:
    """The scalar `type` that `parts` make when they lie side by side."""
    if len(parts) == 1:
        return reinterpret(builder, parts[0], type)
    layout = builder.module.layout
    whole = int_type(layout.bit_size(type))
    result: Value = zero(whole)
    offset = 0
    for part in parts:
        bits = int_type(layout.bit_size(part.type))
        wide = _cast(builder, "zext", reinterpret(builder, part, bits), whole)
        result = _binary(builder, "or", result, _binary(builder, "shl", wide, _shift(layout, whole, offset, bits)))
        offset += bits.bits // 8
    return reinterpret(builder, result, type)


def filled(builder: Builder, byte: Value, type: Type) -> Value:
    """A `type` with `byte` in each of its bytes."""
    if isinstance(byte, Constant) and byte.is_zero:
        return zero(type)
    if isinstance(type, VectorType):
        return builder.broadcast(filled(builder, byte, type.element), type.count)
    whole = int_type(builder.module.layout.bit_size(type))
    ones = const_int(whole, whole.mask // I8.mask)
    return reinterpret(builder, _binary(builder, "mul", _cast(builder, "zext", byte, whole), ones), type)


def _picking(lanes: list[int]) -> Constant:
    return const_aggregate(vector_type(len(lanes), I32), [const_int(I32, lane) for lane in lanes])


def lanes_from(builder: Builder, vector: Value, first: int, count: int) -> Value:
    """`count` lanes from lane `first` on; a single one as a scalar. Poison in other lanes does not spread."""
    if count == 1:
        return find_lane(vector, first) or builder.extract_element(vector, first)
    return builder.shuffle(vector, undef(vector.type), _picking(list(range(first, first + count))))


def with_lanes(builder: Builder, vector: Value, first: int, lanes: Value) -> Value:
    """`vector` with `lanes`, a scalar or a shorter vector, put in from lane `first` on."""
    whole, part = vector.type, lanes.type
    if not isinstance(part, VectorType):
        return builder.insert_element(vector, lanes, first)
    assert isinstance(whole, VectorType)
    count = whole.count
    widened = builder.shuffle(lanes, undef(part), _picking([lane % part.count for lane in range(count)]))
    picks = [count + lane - first if first <= lane < first + part.count else lane for lane in range(count)]
    return builder.shuffle(vector, widened, _picking(picks))

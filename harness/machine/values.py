"""Run-time values.

Every value is an unsigned int holding its bits: floats too, vectors lane after lane, and aggregates as they
lie in memory. A value with any poisoned bit is a `Poison` instead.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

# An int or a Poison. Spelling out the union would need a cast after every check on the hot paths.
Bits = Any
Operation = Callable[..., Bits]


class Fault(Exception):
    """The program did something undefined, or broke a promise that its IR made."""


class Unsupported(Exception):
    """The program uses something that the interpreter does not implement."""


class Poison:
    """The bits in `mask` are poison, for the reason `why`; the others are in `bits`."""

    __slots__ = ("bits", "mask", "why")

    def __init__(self, why: str, bits: int = 0, mask: int = -1) -> None:
        self.why = why
        self.bits = bits
        self.mask = mask

    def __repr__(self) -> str:
        return f"poison ({self.why})"


class Shape(NamedTuple):
    """What arithmetic needs to know of a type."""

    width: int  # of one lane, in bits
    lanes: int = 0  # 0 unless a vector
    float_name: str = ""
    aggregate: bool = False

    @property
    def total(self) -> int:
        return self.width * (self.lanes or 1)

    @property
    def size(self) -> int:
        return (self.total + 7) // 8


@cache
def garbage(width: int) -> int:
    """What undef holds: not zero, so that code relying on it shows."""
    return int.from_bytes(b"\xa5" * (width // 8 + 1), "little") & ((1 << width) - 1)


def signed(value: int, width: int) -> int:
    return value - (1 << width) if value >> (width - 1) else value


def defined(value: Bits, use: str) -> int:
    if type(value) is Poison:
        raise Fault(f"{use} is poison: {value.why}")
    return value  # type: ignore[no-any-return]


def extract(value: Bits, offset: int, width: int) -> Bits:
    ones = (1 << width) - 1
    if type(value) is not Poison:
        return value >> offset & ones
    bits, mask = value.bits >> offset & ones, value.mask >> offset & ones
    return Poison(value.why, bits, mask) if mask else bits


def insert(value: Bits, offset: int, width: int, part: Bits) -> Bits:
    hole = ((1 << width) - 1) << offset
    if type(value) is not Poison and type(part) is not Poison:
        return value & ~hole | part << offset
    why, bits, mask = (value.why, value.bits, value.mask & ~hole) if type(value) is Poison else ("", value, 0)
    if type(part) is Poison:
        why, mask, part = part.why, mask | part.mask << offset & hole, part.bits
    bits = bits & ~hole | part << offset
    return Poison(why, bits, mask) if mask else bits


def reinterpret(value: Bits, shape: Shape) -> Bits:
    """View bits as a type: one poisoned bit poisons its whole scalar or lane."""
    value = extract(value, 0, shape.total)
    if type(value) is not Poison or shape.aggregate:
        return value
    return join(split(value, shape), shape) if shape.lanes else Poison(value.why)


def split(vector: Bits, shape: Shape) -> list[Bits]:
    lanes = [extract(vector, offset, shape.width) for offset in range(0, shape.total, shape.width)]
    if type(vector) is Poison:
        return [Poison(lane.why) if type(lane) is Poison else lane for lane in lanes]
    return lanes


def join(lanes: Iterable[Bits], shape: Shape) -> Bits:
    vector = 0
    for index, lane in enumerate(lanes):
        vector = insert(vector, index * shape.width, shape.width, lane)
    return vector


def propagating(operation: Operation) -> Operation:
    """Lift an operation on ints to one that gives poison when an operand is."""

    def lifted(*operands: Bits) -> Bits:
        for operand in operands:
            if type(operand) is Poison:
                return operand
        return operation(*operands)

    return lifted


def lanewise(operation: Operation, result: Shape, shapes: list[Shape]) -> Operation:
    """Lift a scalar operation to vectors. Scalar operands go to every lane."""
    if not result.lanes:
        return operation

    def lifted(*operands: Bits) -> Bits:
        columns = [
            split(operand, shape) if shape.lanes else [operand] * result.lanes
            for operand, shape in zip(operands, shapes, strict=True)
        ]
        return join(map(operation, *columns), result)

    return lifted


def refines(new: Bits, old: Bits) -> bool:
    """Whether `new` equals `old` wherever `old` is not poison."""
    old_bits, free = (old.bits, old.mask) if type(old) is Poison else (old, 0)
    new_bits, poisoned = (new.bits, new.mask) if type(new) is Poison else (new, 0)
    return not ((old_bits ^ new_bits) | poisoned) & ~free

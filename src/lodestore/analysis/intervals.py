"""Sets of integers of one width, and what operations do to them. `None` is the empty set."""

from __future__ import annotations

from typing import Final

from lodestore.ir.flags import DISJOINT, NNEG, NSW, NUW
from lodestore.ir.offsets import to_signed


class Range:
    """The values whose signed and unsigned readings both lie within bounds, and whose lowest bits are zero."""

    __slots__ = ("bits", "smax", "smin", "trailing_zeros", "umax", "umin")

    def __init__(self, bits: int, smin: int, smax: int, umin: int, umax: int, trailing_zeros: int) -> None:
        self.bits: Final = bits
        self.smin: Final = smin
        self.smax: Final = smax
        self.umin: Final = umin
        self.umax: Final = umax
        self.trailing_zeros: Final = trailing_zeros

    def __repr__(self) -> str:
        return f"<i{self.bits} {self.smin}..{self.smax}, unsigned {self.umin}..{self.umax}>"

    @property
    def constant(self) -> int | None:
        """The signed reading of the only member."""
        return self.smin if self.smin == self.smax else None

    def bounds(self, signed: bool) -> tuple[int, int]:
        return (self.smin, self.smax) if signed else (self.umin, self.umax)

    def includes(self, other: Range) -> bool:
        return (
            self.smin <= other.smin
            and other.smax <= self.smax
            and self.umin <= other.umin
            and other.umax <= self.umax
            and self.trailing_zeros <= other.trailing_zeros
        )

    def union(self, other: Range | None) -> Range:
        if other is None or self.includes(other):
            return self
        signed = min(self.smin, other.smin), max(self.smax, other.smax)
        unsigned = min(self.umin, other.umin), max(self.umax, other.umax)
        zeros = min(self.trailing_zeros, other.trailing_zeros)
        return Range(self.bits, signed[0], signed[1], unsigned[0], unsigned[1], zeros)

    def intersection(self, other: Range | None) -> Range | None:
        if other is None:
            return None
        if other.includes(self):
            return self
        signed = max(self.smin, other.smin), min(self.smax, other.smax)
        unsigned = max(self.umin, other.umin), min(self.umax, other.umax)
        return bounded(self.bits, signed, unsigned, max(self.trailing_zeros, other.trailing_zeros))


def type_bounds(bits: int, signed: bool) -> tuple[int, int]:
    return (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) if signed else (0, (1 << bits) - 1)


def everything(bits: int) -> Range:
    half = 1 << (bits - 1)
    return Range(bits, -half, half - 1, 0, 2 * half - 1, 0)


def single(bits: int, number: int) -> Range:
    signed, unsigned = to_signed(number, bits), number & ((1 << bits) - 1)
    zeros = (unsigned & -unsigned).bit_length() - 1 if unsigned else bits
    return Range(bits, signed, signed, unsigned, unsigned, zeros)


def bounded(bits: int, signed: tuple[int, int], unsigned: tuple[int, int], zeros: int = 0) -> Range | None:
    """The values within both pairs of bounds, each tightened by the other."""
    size = 1 << bits
    zeros = min(zeros, bits)
    found: Range | None = None
    for low, high, shift in ((0, (size >> 1) - 1, 0), (size >> 1, size - 1, size)):
        first = -(-max(low, max(unsigned[0], signed[0] + shift)) >> zeros) << zeros
        last = min(high, min(unsigned[1], signed[1] + shift)) >> zeros << zeros
        if first == last:
            found = single(bits, first).union(found)
        elif first < last:
            found = Range(bits, first - shift, last - shift, first, last, zeros).union(found)
    return found


def _wrap(bits: int, bounds: tuple[int, int], signed: bool) -> tuple[int, int]:
    least, most = type_bounds(bits, signed)
    shift = (bounds[0] - least) >> bits << bits
    return (bounds[0] - shift, bounds[1] - shift) if bounds[1] - shift <= most else (least, most)


def wrapping(bits: int, bounds: tuple[int, int], zeros: int = 0) -> Range | None:
    """The low bits of the numbers within `bounds`."""
    return bounded(bits, _wrap(bits, bounds, True), _wrap(bits, bounds, False), zeros)


def _from_readings(
    bits: int, signed: tuple[int, int], unsigned: tuple[int, int], flags: int, zeros: int
) -> Range | None:
    """The result of an operation that gives these numbers on its operands' signed and unsigned readings."""
    first = bounded(bits, signed, type_bounds(bits, False), zeros) if flags & NSW else wrapping(bits, signed, zeros)
    second = bounded(bits, type_bounds(bits, True), unsigned, zeros) if flags & NUW else wrapping(bits, unsigned, zeros)
    return None if first is None else first.intersection(second)


def exact_bounds(opcode: str, left: tuple[int, int], right: tuple[int, int]) -> tuple[int, int]:
    """Of `add`, `sub`, `mul` or `shl` before any wrapping."""
    if opcode == "add":
        return left[0] + right[0], left[1] + right[1]
    if opcode == "sub":
        return left[0] - right[1], left[1] - right[0]
    if opcode == "shl":
        right = (1 << right[0], 1 << right[1])
    corners = [left[0] * right[0], left[0] * right[1], left[1] * right[0], left[1] * right[1]]
    return min(corners), max(corners)


def binary(opcode: str, left: Range, right: Range, flags: int) -> Range | None:
    bits = left.bits
    zeros = min(left.trailing_zeros, right.trailing_zeros)
    signed, unsigned = right.bounds(True), right.bounds(False)
    if opcode in ("shl", "lshr", "ashr"):
        if right.umin >= bits:
            return None
        signed = unsigned = (right.umin, min(right.umax, bits - 1))
        zeros = left.trailing_zeros + right.umin if opcode == "shl" else max(left.trailing_zeros - unsigned[1], 0)
    elif opcode == "mul":
        zeros = left.trailing_zeros + right.trailing_zeros
    elif opcode == "or" and (flags & DISJOINT or share_no_bits(left, right)):
        opcode, flags = "add", NSW | NUW
    if opcode in ("add", "sub", "mul", "shl"):
        signed = exact_bounds(opcode, left.bounds(True), signed)
        return _from_readings(bits, signed, exact_bounds(opcode, left.bounds(False), unsigned), flags, zeros)
    if opcode in ("lshr", "ashr"):
        low, high = left.bounds(opcode == "ashr")
        fewest, most = unsigned
        return wrapping(bits, (min(low >> fewest, low >> most), max(high >> fewest, high >> most)), zeros)
    if opcode in ("and", "or", "xor"):
        return _bitwise(opcode, left, right)
    return _division(opcode, left, right)


def share_no_bits(left: Range, right: Range) -> bool:
    return left.umax >> right.trailing_zeros == 0 or right.umax >> left.trailing_zeros == 0


def _bitwise(opcode: str, left: Range, right: Range) -> Range | None:
    bits = left.bits
    if left.constant is not None and right.constant is not None:
        first, second = left.umin, right.umin
        return single(bits, first & second if opcode == "and" else first | second if opcode == "or" else first ^ second)
    if opcode == "xor" and right.constant == -1:
        return binary("sub", right, left, 0)
    # Bits that repeat the sign in both operands repeat it in the result.
    reach = 1 << max(max(left.smax, right.smax), ~min(left.smin, right.smin)).bit_length()
    signed = (-reach, reach - 1)
    if opcode == "and":
        rounds_down = right.constant == -1 << right.trailing_zeros
        unsigned = (left.umin & right.umin if rounds_down else 0, min(left.umax, right.umax))
        return bounded(bits, signed, unsigned, max(left.trailing_zeros, right.trailing_zeros))
    least = max(left.umin, right.umin) if opcode == "or" else 0
    most = (1 << max(left.umax, right.umax).bit_length()) - 1
    return bounded(bits, signed, (least, most), min(left.trailing_zeros, right.trailing_zeros))


def _division(opcode: str, left: Range, right: Range) -> Range | None:
    bits = left.bits
    if right.umax == 0:
        return None
    if opcode == "udiv" or (opcode == "sdiv" and left.smin >= 0 and right.smin >= 0):
        return wrapping(bits, (left.umin // right.umax, left.umax // max(right.umin, 1)))
    if opcode == "urem":
        return left if left.umax < right.umin else wrapping(bits, (0, min(left.umax, right.umax - 1)))
    if opcode == "srem":
        most = max(right.smax, -right.smin) - 1
        return wrapping(bits, (max(min(left.smin, 0), -most), min(max(left.smax, 0), most)))
    if right.smin >= 0:
        least = max(right.smin, 1)
        return wrapping(bits, (-(-min(left.smin, 0) // least), max(left.smax, 0) // least))
    most = max(left.smax, -left.smin)
    return wrapping(bits, (-most, most))


def resized(opcode: str, source: Range, bits: int, flags: int) -> Range | None:
    """`trunc`, `zext` or `sext`."""
    zeros = source.trailing_zeros
    if opcode == "trunc":
        return _from_readings(bits, source.bounds(True), source.bounds(False), flags, zeros)
    if flags & NNEG:
        return bounded(bits, source.bounds(True), source.bounds(False), zeros)
    return wrapping(bits, source.bounds(opcode == "sext"), zeros)


def satisfying(value: Range, predicate: str, other: Range) -> Range | None:
    """Those of `value` for which `value predicate x` is true for some `x` of `other`."""
    if predicate == "eq":
        return value.intersection(other)
    smin, smax, umin, umax = value.smin, value.smax, value.umin, value.umax
    if predicate == "ne":
        if other.constant is None:
            return value
        signed = (smin + int(smin == other.smin), smax - int(smax == other.smin))
        unsigned = (umin + int(umin == other.umin), umax - int(umax == other.umin))
        return bounded(value.bits, signed, unsigned, value.trailing_zeros)
    gap = 1 if predicate[2] == "t" else 0
    if predicate[:2] == "sl":
        smax = min(smax, other.smax - gap)
    elif predicate[:2] == "sg":
        smin = max(smin, other.smin + gap)
    elif predicate[:2] == "ul":
        umax = min(umax, other.umax - gap)
    else:
        umin = max(umin, other.umin + gap)
    return bounded(value.bits, (smin, smax), (umin, umax), value.trailing_zeros)

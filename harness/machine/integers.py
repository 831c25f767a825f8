"""Integer operations on defined scalars, with the poison that their flags promise."""

import operator
from functools import cache

from harness.machine.values import Bits, Fault, Operation, Poison, signed

_WRAPPING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
DIVISIONS = ("udiv", "sdiv", "urem", "srem")
BINARY = (*_WRAPPING, *_BITWISE, *DIVISIONS, "shl", "lshr", "ashr")


@cache
def binary(opcode: str, width: int, flags: frozenset[str] = frozenset()) -> Operation:
    if opcode in _WRAPPING:
        return _wrapping(opcode, width, flags)
    if opcode in DIVISIONS:
        return _division(opcode, width, "exact" in flags)
    if "disjoint" in flags:
        return lambda a, b: Poison("or disjoint has common bits") if a & b else a | b
    return _BITWISE.get(opcode) or _shift(opcode, width, flags)


def _wrapping(opcode: str, width: int, flags: frozenset[str]) -> Operation:
    exact, ones, half = _WRAPPING[opcode], (1 << width) - 1, 1 << (width - 1)
    nuw, nsw = "nuw" in flags, "nsw" in flags
    if not nuw and not nsw:
        return lambda a, b: exact(a, b) & ones

    def checked(a: int, b: int) -> Bits:
        result = exact(a, b)
        if nuw and not 0 <= result <= ones:
            return Poison(f"{opcode} nuw wrapped")
        if nsw and not -half <= exact((a ^ half) - half, (b ^ half) - half) < half:
            return Poison(f"{opcode} nsw overflowed")
        return result & ones

    return checked


def _division(opcode: str, width: int, exact: bool) -> Operation:
    ones = (1 << width) - 1

    def divide(a: int, b: int) -> Bits:
        if opcode[0] == "s":
            a, b = signed(a, width), signed(b, width)
        if b == 0 or (b == -1 and a == -(1 << (width - 1))):
            raise Fault(f"{opcode} of {a} by {b}")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        remainder = a - quotient * b
        if exact and remainder:
            return Poison(f"{opcode} exact left a remainder")
        return (quotient if opcode.endswith("div") else remainder) & ones

    return divide


def _shift(opcode: str, width: int, flags: frozenset[str]) -> Operation:
    ones = (1 << width) - 1

    def shift(a: int, b: int) -> Bits:
        if b >= width:
            return Poison(f"{opcode} of i{width} by {b}")
        if opcode != "shl":
            if "exact" in flags and a & ((1 << b) - 1):
                return Poison(f"{opcode} exact dropped bits")
            return a >> b if opcode == "lshr" else signed(a, width) >> b & ones
        result = a << b & ones
        if "nuw" in flags and result >> b != a:
            return Poison("shl nuw wrapped")
        if "nsw" in flags and signed(result, width) >> b != signed(a, width):
            return Poison("shl nsw overflowed")
        return result

    return shift


@cache
def comparison(predicate: str, width: int, flags: frozenset[str] = frozenset()) -> Operation:
    test, half = getattr(operator, predicate[-2:]), 1 << (width - 1)
    if "samesign" in flags:
        return lambda a, b: Poison("icmp samesign on different signs") if (a ^ b) & half else test(a, b)
    if predicate[0] == "s":
        return lambda a, b: test(a ^ half, b ^ half)
    return test  # type: ignore[no-any-return]


@cache
def resize(opcode: str, source: int, width: int, flags: frozenset[str] = frozenset()) -> Operation:
    """trunc, zext, sext, and the casts between pointers and integers."""
    ones, half = (1 << width) - 1, 1 << (source - 1)
    if opcode == "sext":
        return lambda a: ((a ^ half) - half) & ones
    if not flags:
        return lambda a: a & ones

    def checked(a: int) -> Bits:
        result = a & ones
        if (
            ("nneg" in flags and a & half)
            or ("nuw" in flags and result != a)
            or ("nsw" in flags and signed(result, width) != signed(a, source))
        ):
            return Poison(f"{opcode} {' '.join(sorted(flags))} changed the value")
        return result

    return checked


def exact_result(name: str, width: int) -> tuple[Operation, int, int]:
    """For `sadd`, `umul` and their like: the unbounded operation, and the least and greatest that fit."""
    exact, half = _WRAPPING[name[1:]], 1 << (width - 1)
    if name[0] == "u":
        return exact, 0, 2 * half - 1
    return lambda a, b: exact(signed(a, width), signed(b, width)), -half, half - 1


@cache
def intrinsic(name: str, width: int) -> Operation | None:
    """The integer intrinsic `llvm.NAME`, if there is one."""
    ones, half = (1 << width) - 1, 1 << (width - 1)
    if name in ("sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"):
        exact, least, greatest = exact_result(name[:4], width)
        return lambda a, b: max(least, min(greatest, exact(a, b))) & ones
    zero = Poison(f"{name} of zero")
    table: dict[str, Operation] = {
        "umin": min,
        "umax": max,
        "smin": lambda a, b: min(a ^ half, b ^ half) ^ half,
        "smax": lambda a, b: max(a ^ half, b ^ half) ^ half,
        "abs": lambda a, strict: Poison("abs overflowed") if strict and a == half else abs(signed(a, width)),
        "ctpop": lambda a: a.bit_count(),
        "ctlz": lambda a, strict: zero if strict and not a else width - a.bit_length(),
        "cttz": lambda a, strict: (a & -a).bit_length() - 1 if a else zero if strict else width,
        "bswap": lambda a: int.from_bytes(a.to_bytes(width // 8, "little"), "big"),
        "bitreverse": lambda a: int(f"{a:0{width}b}"[::-1], 2),
        "fshl": lambda a, b, n: (a << width | b) << n % width >> width & ones,
        "fshr": lambda a, b, n: (a << width | b) >> n % width & ones,
        "ptrmask": lambda a, mask: a & mask,
        "expect": lambda a, _: a,
    }
    return table.get(name)

"""Floating-point operations on bit patterns. Fast-math flags are ignored, and every NaN made is the same."""

import ctypes
import math
import operator
import struct
from collections.abc import Callable
from functools import cache

from harness.machine.values import Bits, Operation, Poison, Unsupported, signed

_CODES = {"half": ("<e", "<H"), "float": ("<f", "<I"), "double": ("<d", "<Q")}
_LIBM_NAMES = {"minnum": "fmin", "maxnum": "fmax", "roundeven": "rint", "fmuladd": "fma", "frem": "fmod"}
_LIBM = (
    "acos asin atan atan2 cbrt ceil copysign cos cosh erf exp exp2 expm1 floor fma fmax fmin fmod hypot log "
    "log10 log1p log2 nearbyint pow rint round sin sinh sqrt tan tanh trunc"
)


class Format:
    """Converts between a float type's bits and Python floats. When `strict`, a NaN result is poison."""

    def __init__(self, name: str, strict: bool) -> None:
        if name not in _CODES:
            raise Unsupported(f"arithmetic on {name}")
        self.name = name
        self._real, self._bits = map(struct.Struct, _CODES[name])
        self.sign = 1 << (8 * self._real.size - 1)
        quiet = self._bits.unpack(self._real.pack(math.nan))[0]
        self._nan = Poison("the bits of a NaN are unspecified") if strict else quiet

    def decode(self, bits: int) -> float:
        return self._real.unpack(self._bits.pack(bits))[0]  # type: ignore[no-any-return]

    def encode(self, value: float) -> Bits:
        if value != value:
            return self._nan
        try:
            return self._bits.unpack(self._real.pack(value))[0]
        except OverflowError:
            return self.encode(math.copysign(math.inf, value))


format_of = cache(Format)


def constant(text: str, value: float | None, name: str) -> Bits:
    """The bits of a constant, a NaN's included. LLVM spells a float's as those of a double."""
    if value is not None and value == value:
        return format_of(name, False).encode(value)
    bits = int(text.removeprefix("0x").lstrip("HRKLM"), 16)
    return bits >> 32 & 0x8000_0000 | bits >> 29 & 0x7FFF_FFFF if name == "float" else bits


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _extreme(pick: Callable[..., float]) -> Callable[[float, float], float]:
    return lambda a, b: math.nan if a != a or b != b else pick(a, b, key=lambda x: (x, math.copysign(1, x)))


_PLAIN: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
    "rcp": lambda a: _divide(1.0, a),
    "rsqrt": lambda a: math.nan if a < 0 else _divide(1.0, math.sqrt(a)),
    "minimum": _extreme(min),
    "maximum": _extreme(max),
}


@cache
def _libm(name: str, single: bool, arity: int) -> Callable[..., float]:
    real = ctypes.c_float if single else ctypes.c_double
    return ctypes.CFUNCTYPE(real, *[real] * arity)((name + "f" * single, ctypes.CDLL("libm.so.6")))


@cache
def operation(name: str, form: Format, arity: int) -> Operation | None:
    """An instruction, intrinsic or C library function whose operands and result are all of one format."""
    if name == "fneg":
        return lambda a: a ^ form.sign
    if name == "fabs":
        return lambda a: a & ~form.sign
    name = _LIBM_NAMES.get(name, name)
    if name not in _PLAIN and name not in _LIBM.split():
        return None
    exact = _PLAIN.get(name) or _libm(name, form.name != "double", arity)
    encode, decode = form.encode, form.decode
    if arity == 2:
        return lambda a, b: encode(exact(decode(a), decode(b)))
    return lambda *operands: encode(exact(*map(decode, operands)))


@cache
def comparison(predicate: str, form: Format) -> Operation:
    on_nan = predicate[0] == "u" or predicate == "true"
    otherwise = {"ord": True, "true": True, "uno": False, "false": False}.get(predicate)
    test = getattr(operator, predicate[1:]) if otherwise is None else lambda a, b: otherwise

    def compare(a_bits: int, b_bits: int) -> Bits:
        a, b = form.decode(a_bits), form.decode(b_bits)
        return on_nan if a != a or b != b else test(a, b)

    return compare


def from_integer(opcode: str, width: int, form: Format) -> Operation:
    def convert(a: int) -> Bits:
        value = signed(a, width) if opcode == "sitofp" else a
        excess = value.bit_length() - 52
        if excess > 0 and form.name != "double" and value % (1 << excess):
            value = (value >> excess | 1) << excess  # round to odd, so that rounding twice does no harm
        return form.encode(float(value))

    return convert


def to_integer(opcode: str, form: Format, width: int) -> Operation:
    least = -(1 << (width - 1)) if opcode == "fptosi" else 0

    def convert(a: int) -> Bits:
        value = form.decode(a)
        if not math.isfinite(value) or not least <= int(value) < least + (1 << width):
            return Poison(f"{opcode} of {value}")
        return int(value) & ((1 << width) - 1)

    return convert

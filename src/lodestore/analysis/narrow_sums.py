"""Bounds on a sum or a difference that the ranges of its operands, taken apart, do not give.

`if (a >= b) a -= b` never borrows, and `if (a < b) a++` never carries. A front end turns them into `a - (c ? b : 0)`
and `a + c`, so each outcome of `c` is bounded by itself.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.conditions import Condition, implied_by
from lodestore.analysis.intervals import exact_bounds, type_bounds
from lodestore.analysis.narrow_trees import SIGN, ZERO, Sum, bits_of
from lodestore.analysis.ranges import Ranges
from lodestore.ir import I1, Binary, Cast, Select, Value, const_int
from lodestore.ir.flags import NSW, NUW

_MOST_CONDITIONS: Final = 8
_Case = tuple[Value, Value, Condition | None]


def bound_sum(inst: Binary, known: Condition | None, ranges: Ranges) -> list[Sum]:
    """What an operation gives without wrapping, where `known` holds, for the ways to read its operands."""
    if inst.opcode not in ("add", "sub"):
        forms = [form for form, flag in ((ZERO, NUW), (SIGN, NSW)) if inst.flags & flag]
        return [Sum(form, form, type_bounds(bits_of(inst), form == SIGN)) for form in forms]
    cases = [(inst.left, right, given) for right, given in _outcomes(inst.right, known)]
    if len(cases) == 1:
        cases = [(left, inst.right, given) for left, given in _outcomes(inst.left, known)]
    is_ordered = inst.opcode == "sub" and _is_at_least(inst.left, inst.right, known, ranges)
    if len(cases) == 1 and not is_ordered and not inst.flags & (NUW | NSW):
        return []
    sums: list[Sum] = []
    for first, second in ((ZERO, ZERO), (ZERO, SIGN), (SIGN, ZERO), (SIGN, SIGN)):
        each = [_bounds(inst.opcode, case, first, second, ranges) for case in cases]
        low, high = min([low for low, _ in each]), max([high for _, high in each])
        if first == second and inst.flags & (NSW if first == SIGN else NUW):
            least, most = type_bounds(bits_of(inst), first == SIGN)
            low, high = max(low, least), min(high, most)
        sums.append(Sum(first, second, (low, high)))
    return sums


def _outcomes(value: Value, known: Condition | None) -> list[tuple[Value, Condition | None]]:
    if isinstance(value, Select):
        test, when_true, when_false = value.condition, value.if_true, value.if_false
    elif isinstance(value, Cast) and value.opcode in ("zext", "sext") and value.source.type is I1:
        test = value.source
        when_true, when_false = const_int(value.type, 1 if value.opcode == "zext" else -1), const_int(value.type, 0)
    else:
        return [(value, known)]
    return [(when_true, implied_by(test, True, known)), (when_false, implied_by(test, False, known))]


def _bounds(opcode: str, case: _Case, first: int, second: int, ranges: Ranges) -> tuple[int, int]:
    left, right, known = case
    spans = ranges.given(left, known).bounds(first == SIGN), ranges.given(right, known).bounds(second == SIGN)
    low, high = exact_bounds(opcode, spans[0], spans[1])
    if opcode == "sub" and first == second == ZERO and _is_at_least(left, right, known, ranges):
        low = max(low, 0)
    return low, high


def _is_cast(opcode: str, result: Value, source: Value) -> bool:
    return isinstance(result, Cast) and result.opcode == opcode and result.source is source


def _is_at_least(left: Value, right: Value, known: Condition | None, ranges: Ranges) -> bool:
    """Whether a nearby comparison says that `left >= right`, unsigned."""
    for _ in range(_MOST_CONDITIONS):
        if known is None:
            break
        predicate = known.predicate
        big, small = (known.left, known.right) if predicate[1] == "g" else (known.right, known.left)
        is_about_them = (big is left or _is_cast("zext", big, left)) and (
            small is right or _is_cast("zext", small, right) or _is_cast("trunc", right, small)
        )
        if is_about_them and (predicate[0] == "u" or (predicate[0] == "s" and ranges.given(small, known).smin >= 0)):
            return True
        known = known.outer
    return False

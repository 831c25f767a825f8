"""Bounds on sums and tallies from the trip counts of their loops.

A phi that gains at most `k` in an iteration, of a loop that goes round at most `n` times, stays within `k * n` of where
it starts or is set. If all of that fits in its type then, by induction, it never wraps.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.intervals import Range, type_bounds, wrapping
from lodestore.analysis.loops import Loop
from lodestore.analysis.ranges import Ranges
from lodestore.analysis.recurrences import find_recurrences
from lodestore.ir import Function, Instruction, IntType, Phi, Select, Value, phis_of
from lodestore.ir.flags import DISJOINT

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_LARGEST_LOOP: Final = 1000
_Bounds = tuple[int, int]


def find_counted_ranges(function: Function, cx: Context) -> Ranges:
    """For `cx.analysis`: as `find_ranges`, with the phis of counted loops bounded as well."""
    recurrences = cx.analysis(function, find_recurrences)
    ranges = recurrences.ranges
    proved: dict[Value, Range] = {}
    for loop in cx.loops(function).loops:
        phis = [phi for phi in phis_of(loop.header) if isinstance(phi.type, IntType) and phi.type.bits > 1]
        body = loop.instructions() if phis else []
        if 0 < len(body) <= _LARGEST_LOOP:
            facts = recurrences.facts(loop.header)
            limits = [facts.bounds(facts.simplify(limit))[1] for limit in recurrences.limits(loop)]
            for phi in phis if limits else []:
                known = ranges.of(phi)
                for signed in (False, True):
                    bounds = _reach(phi, loop, body, max(min(limits), 0), signed, ranges)
                    least, most = type_bounds(known.bits, signed)
                    if bounds is not None and least <= bounds[0] and bounds[1] <= most:
                        known = proved[phi] = known.intersection(wrapping(known.bits, bounds)) or known
    return Ranges(cx.dominators(function), proved) if proved else ranges


def _hull(all_bounds: list[_Bounds]) -> _Bounds:
    return min([low for low, _ in all_bounds]), max([high for _, high in all_bounds])


def _reach(phi: Phi, loop: Loop, body: list[Instruction], rounds: int, signed: bool, ranges: Ranges) -> _Bounds | None:
    """Where `phi` can get to in `rounds` iterations if nothing wraps."""
    # Each value in `gains` is within those bounds of the phi or of one of the `origins`.
    gains: dict[Value, _Bounds] = {phi: (0, 0)}
    origins: list[_Bounds] = []

    def merge(choices: list[Value]) -> _Bounds:
        origins.extend([ranges.of(choice).bounds(signed) for choice in choices if choice not in gains])
        return _hull([gains.get(choice, (0, 0)) for choice in choices])

    for inst in body:
        operands = inst.operands
        if inst.block is loop.header and isinstance(inst, Phi):
            continue
        if isinstance(inst, (Phi, Select)):
            if any(operand in gains for operand in operands):
                gains[inst] = merge(operands if isinstance(inst, Phi) else operands[1:])
        elif inst.opcode in ("add", "sub") or inst.flags & DISJOINT:
            base = 0 if operands[0] in gains or inst.opcode == "sub" else 1
            if operands[base] in gains:
                low, high = ranges.of(operands[1 - base], inst).bounds(True)
                before = gains[operands[base]]
                if inst.opcode == "sub":
                    low, high = -high, -low
                gains[inst] = before[0] + low, before[1] + high
    if not any(operand in gains for operand in phi.operands):
        return None
    fall, rise = _hull([(0, 0), merge([value for value, block in phi.incoming if loop.contains(block)])])
    for value, block in phi.incoming:
        if not loop.contains(block):
            origins.append(ranges.on_edge(value, block, loop.header).bounds(signed))
    low, high = _hull(origins)
    return low + fall * rounds, high + rise * rounds

"""Guessing which of an array's strides, given in bytes, is the size of an element."""

from __future__ import annotations

from lodestore.analysis.expressions import SYMBOL
from lodestore.analysis.guards.guard import Guard
from lodestore.analysis.guards.hints import LIKELY_STRIDE, USUAL_STRIDE
from lodestore.ir import Access, Argument, Function, Value


def likely_unit_strides(function: Function, guard: Guard, accesses: list[Access]) -> dict[Value, int]:
    """Each such stride with the size that it probably has.

    The parameter's attributes may say. Otherwise, an array of any layout is passed as its address, its extents and
    its strides, and the last stride is the likely one: an even number of arguments after the address. Another stride
    walks down a column.
    """
    positions: dict[Value, int] = {argument: index for index, argument in enumerate(function.arguments)}
    last: dict[Value, tuple[Value, int]] = {}
    dense: set[Value] = set()
    found: dict[Value, int] = {}
    for access in accesses:
        address = guard.address(access, {})
        origin, size = address.origin, access.size
        if not isinstance(origin, Argument) or not size:
            continue
        for monomial, factor in address.offset.terms.items():
            if len(monomial) == 1 and guard.region.rank(monomial[0]):
                dense.add(origin)
            for atom in monomial if len(monomial) == 2 and any(map(guard.region.rank, monomial)) else ():
                stride = atom.value
                if atom.kind != SYMBOL or not isinstance(stride, Argument) or abs(factor) != 1:
                    continue
                attributes = stride.attributes
                if attributes.has(USUAL_STRIDE) or attributes.has(LIKELY_STRIDE):
                    if expected := attributes.number(USUAL_STRIDE) or attributes.number(LIKELY_STRIDE):
                        found[stride] = expected
                elif positions[stride] > positions[last[origin][0] if origin in last else origin]:
                    last[origin] = (stride, size)
    for origin, (last_stride, size) in last.items():
        distance = positions[last_stride] - positions[origin]
        # Where another index steps by elements, only the slice of a vector has a unit stride as well.
        is_likely = distance == 2 and size > 1 if origin in dense else distance % 2 == 0
        if is_likely and _is_descriptor(function, positions[origin], positions[last_stride]):
            found[last_stride] = size
    return found


def _is_descriptor(function: Function, address: int, stride: int) -> bool:
    """Whether the arguments from the two before the address to the stride are all of the stride's type."""
    arguments = function.arguments
    others = arguments[max(address - 2, 0) : address] + arguments[address + 1 : stride]
    return address >= 4 and all(each.type is arguments[stride].type for each in others)

"""Pass the fields of a context struct in place of its address, so that the struct can leave the stack.

The callee must do nothing with the pointer but load from fixed offsets. Those loads move to just before each call,
which gives the same values if the struct is passed by value, or lies in a stack slot that no callee writes and
whose address is stored nowhere. They cannot fault, as they lie inside the slot or the copy.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from lodestore.analysis.addresses import Addresses
from lodestore.analysis.call_graph import CallGraph
from lodestore.analysis.fields import Fields, fields_of, is_written
from lodestore.analysis.readers import find_writer
from lodestore.engine import Context, module_pass
from lodestore.ir import Alloca, Argument, Call, Module, Value
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.signatures import can_change_parameters, has_plain_passing, pass_fields, pass_values, take_fields

_MOST_BYTES: Final = 1 << 30
_MOST_FIELDS: Final = 12
_MOST_PARAMETERS: Final = 24

#: For a pointer and an offset from it: how many bytes there stay as they are during a call, and their alignment.
_Steady = dict[tuple[Value, int], tuple[int, int]]


@module_pass("promote-arguments", "Pass the fields of a context struct in place of its address.")
def promote_arguments(module: Module, cx: Context) -> None:
    if not any(function.is_local and function.arguments for function in module.definitions):
        return
    graph = CallGraph(module)
    steady: _Steady = {}
    for function in graph.bottom_up():
        if can_change_parameters(function, graph, cx.target):
            for index in range(len(function.arguments) - 1, -1, -1):
                _consider(function.arguments[index], graph, steady, cx)


def _consider(argument: Argument, graph: CallGraph, steady: _Steady, cx: Context) -> None:
    function = argument.function
    if argument.type.space < 0 or not has_plain_passing(argument):
        return
    fields = fields_of(argument, cx.layout)
    if any(map(is_written, fields.values())) or not any(type.space >= 0 for _, type in fields):
        return
    calls = graph.calls_to(function)
    extent = max([offset + cx.layout.store_size(type) for offset, type in fields])
    align = _alignment_if_steady(argument, extent, graph, steady, cx)
    if not align:
        return
    if len(fields) > _MOST_FIELDS or len(function.arguments) + len(fields) > _MOST_PARAMETERS:
        cx.missed(calls[0], "not-profitable", None, f"{function.ref} would take too many arguments")
    elif cx.attempt(calls[0], "context-struct", f"{function.ref} only reads {len(fields)} fields"):
        _promote(argument, fields, align, calls)


def _alignment_if_steady(argument: Argument, extent: int, graph: CallGraph, steady: _Steady, cx: Context) -> int:
    """The alignment of `argument` if its first `extent` bytes exist and stay as they are during a call; else 0."""
    addresses = Addresses(cx.layout)
    align, room = 0, _MOST_BYTES
    pending: list[tuple[Value, int]] = [(argument, 0)]
    seen: dict[Value, int] = {}
    while pending:
        pointer, offset = pending.pop()
        address = addresses.of(pointer)
        base, offset = address.anchor.base, offset + address.offset
        if address.anchor.terms or offset < 0 or seen.get(base, offset) != offset:
            return 0
        known = steady.get((base, offset))
        if known is not None and known[0] >= extent:
            room, align = min(room, known[0]), gcd(align, known[1])
            continue
        size: int | None = None
        if isinstance(base, Alloca):
            size, stated = base.size, base.align
        elif not isinstance(base, Argument):
            return 0
        elif base.attributes.has("byval"):
            type = base.attributes.types.get("byval")
            size, stated = None if type is None else cx.layout.alloc_size(type), base.attributes.number("align")
        elif base in seen:
            continue
        elif graph.is_exposed(base.function) or cx.target.is_kernel(base.function):
            return 0
        else:
            seen[base] = offset
            pending += [(call.operands[base.index], offset) for call in graph.calls_to(base.function)]
            continue
        if size is None or offset + extent > size or find_writer(base, own_writes=False) is not None:
            return 0
        known = steady[base, offset] = (size - offset, gcd(stated or 1, offset))
        room, align = min(room, known[0]), gcd(align, known[1])
    for base, offset in seen.items():
        steady[base, offset] = (room, align)
    return align


def _promote(old: Argument, fields: Fields, align: int, calls: list[Call]) -> None:
    function, index = old.function, old.index
    new = take_fields(old, [type for _, type in fields])
    unused: list[Value] = []
    for call in calls:
        if call.operands[index] is old:
            pass_values(call, index, [*new])
        else:
            pass_fields(call, index, list(fields), align)
    for argument, accesses in zip(new, fields.values(), strict=True):
        loads = [access.inst for access in accesses]
        argument.name = loads[0].name
        for load in loads:
            unused += load.operands
            load.replace_with(argument)
    erase_unused(unused)
    old.replace_all_uses_with(function.module.unspecified(old.type))

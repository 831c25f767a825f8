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
from lodestore.analysis.readers import find_writer
from lodestore.analysis.slots import UNKNOWN_OFFSET, step_offset
from lodestore.engine import Context, module_pass
from lodestore.ir import Alloca, Argument, Builder, Call, Cast, GetElementPtr, Load, Module, Type, Use, Value
from lodestore.ir.attributes import NO_ATTRIBUTES, Attributes
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.signatures import can_change_parameters, has_plain_passing, replace_argument, replace_parameter

_MOST_FIELDS: Final = 12
_MOST_PARAMETERS: Final = 24

_Fields = dict[tuple[int, Type], list[Load]]


@module_pass("promote-arguments", "Pass the fields of a context struct in place of its address.")
def promote_arguments(module: Module, cx: Context) -> None:
    if not any(function.is_local and function.arguments for function in module.definitions):
        return
    graph = CallGraph(module)
    for function in graph.bottom_up():
        if can_change_parameters(function, graph, cx.target):
            for index in range(len(function.arguments) - 1, -1, -1):
                _consider(function.arguments[index], graph, cx)


def _consider(argument: Argument, graph: CallGraph, cx: Context) -> None:
    function = argument.function
    if argument.type.space < 0 or argument.type.scalar is not argument.type or not has_plain_passing(argument):
        return
    fields = _fields_read(argument, cx)
    if not fields or not any(type.space >= 0 for _, type in fields):
        return
    calls = graph.calls_to(function)
    extent = max([offset + cx.layout.store_size(type) for offset, type in fields])
    align = _alignment_if_steady(argument, extent, graph, cx)
    if not align:
        return
    if len(fields) > _MOST_FIELDS or len(function.arguments) + len(fields) > _MOST_PARAMETERS:
        cx.missed(calls[0], "not-profitable", None, f"{function.ref} would take too many arguments")
    elif cx.attempt(calls[0], "context-struct", f"{function.ref} only reads {len(fields)} fields"):
        _promote(argument, fields, align, calls)


def _fields_read(argument: Argument, cx: Context) -> _Fields:
    """The loads through `argument`; none if it has any other use than being passed on in a recursive call."""
    fields: _Fields = {}
    pending: list[tuple[Value, int]] = [(argument, 0)]
    while pending:
        pointer, offset = pending.pop()
        for use in pointer.uses:
            user = use.user
            if isinstance(user, Load) and user.accesses[0].is_simple and user.accesses[0].size is not None:
                fields.setdefault((offset, user.type), []).append(user)
            elif isinstance(user, (GetElementPtr, Cast)) and user.type.space >= 0:
                moved = step_offset(user, offset, cx.layout)
                if moved == UNKNOWN_OFFSET:
                    return {}
                pending.append((user, moved))
            elif pointer is not argument or not _is_passed_to_itself(use, argument):
                return {}
    return dict(sorted(fields.items(), key=lambda field: (field[0][0], field[0][1].text)))


def _is_passed_to_itself(use: Use, argument: Argument) -> bool:
    return isinstance(use.user, Call) and use.user.callee is argument.function and use.index == argument.index


def _alignment_if_steady(argument: Argument, extent: int, graph: CallGraph, cx: Context) -> int:
    """The alignment of `argument` if its first `extent` bytes exist and stay as they are during a call; else 0."""
    addresses = Addresses(cx.layout)
    align = 0
    pending: list[tuple[Value, int]] = [(argument, 0)]
    seen: dict[Value, int] = {}
    while pending:
        pointer, offset = pending.pop()
        address = addresses.of(pointer)
        base, offset = address.anchor.base, offset + address.offset
        if address.anchor.terms or offset < 0 or seen.get(base, offset) != offset:
            return 0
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
        align = gcd(align, stated or 1, offset)
    return align


def _promote(old: Argument, fields: _Fields, align: int, calls: list[Call]) -> None:
    function, index = old.function, old.index
    new = replace_parameter(function, index, [type for _, type in fields])
    function.attributes = _reaching_more_through_arguments(function.attributes)
    unused: list[Value] = []
    for call in calls:
        pointer = call.operands[index]
        values: list[Value] = [*new]
        if pointer is not old:
            builder = Builder(call)
            values = [builder.load(t, builder.add_bytes(pointer, offset), gcd(align, offset)) for offset, t in fields]
        replace_argument(call, index, values, NO_ATTRIBUTES)
        call.attributes = _reaching_more_through_arguments(call.attributes)
    for argument, loads in zip(new, fields.values(), strict=True):
        argument.name = loads[0].name
        for load in loads:
            unused += load.operands
            load.replace_with(argument)
    erase_unused(unused)
    old.replace_all_uses_with(function.module.unspecified(old.type))


def _reaching_more_through_arguments(attributes: Attributes) -> Attributes:
    """What was reached through a loaded pointer is now argument memory, of which less may have been allowed."""
    return attributes.without("memory") if "argmem" in (attributes.argument("memory") or "") else attributes

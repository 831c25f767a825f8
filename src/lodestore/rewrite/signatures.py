"""Changing the parameters of a function all of whose callers are known."""

from __future__ import annotations

from math import gcd
from typing import Final

from lodestore.analysis.call_graph import CallGraph
from lodestore.analysis.readers import is_followed
from lodestore.ir import Argument, Attributes, Builder, Call, Function, Type, Value
from lodestore.ir.attributes import NO_ATTRIBUTES
from lodestore.targets import Target

# These restrict a parameter's position or the function's result.
_TIED_TO_SIGNATURE: Final = ("sret", "returned")


def can_change_parameters(function: Function, graph: CallGraph, target: Target) -> bool:
    calls = graph.calls_to(function)
    if not calls or graph.is_exposed(function) or target.is_kernel(function):
        return False
    for call in calls:
        if not is_followed(call) or call.tail == "musttail" or call.function.attributes.has("optnone"):
            return False
    if any(function.attributes.has(name) for name in ("optnone", "allocsize", "allockind")):
        return False
    return not any(call.tail == "musttail" for call in function.instructions(Call))


def has_plain_passing(argument: Argument) -> bool:
    """Whether the calling convention does nothing special with a pointer argument, `byval` and `sret` aside."""
    special = ("byref", "inalloca", "preallocated", "swifterror", "swiftself", "swiftasync", "nest", "allocptr")
    return not any(argument.attributes.has(name) for name in special)


def replace_parameter(function: Function, index: int, types: list[Type], result: Type | None = None) -> list[Argument]:
    """Put parameters of `types` in the place of one, whose uses are the caller's to mend, and return them."""
    old = function.arguments
    function.set_parameters([*[a.type for a in old[:index]], *types, *[a.type for a in old[index + 1 :]]], result)
    new, end = function.arguments, index + len(types)
    for before, after in zip(old[:index] + old[index + 1 :], new[:index] + new[end:], strict=True):
        after.ref = before.ref
        after.attributes = before.attributes
        before.replace_all_uses_with(after)
    return new[index:end]


def replace_argument(call: Call, index: int, values: list[Value], attributes: Attributes) -> None:
    """Make a call agree with `replace_parameter`."""
    callee = call.callee
    assert isinstance(callee, Function)
    call.set_operands(call.operands[:index] + values + call.operands[index + 1 :])
    old = call.argument_attributes
    call.argument_attributes = old[:index] + [attributes] * len(values) + old[index + 1 :]
    call.set_callee(callee)


def take_fields(old: Argument, types: list[Type], result: Type | None = None) -> list[Argument]:
    """`replace_parameter`, for the fields of what `old` points to."""
    function = old.function
    new = replace_parameter(function, old.index, types, result)
    function.attributes = _with_fields_passed(function.attributes)
    for argument in function.arguments:
        argument.attributes = argument.attributes.without(*_TIED_TO_SIGNATURE)
    return new


def pass_fields(call: Call, index: int, fields: list[tuple[int, Type]], align: int) -> None:
    """Pass what a pointer argument holds at these offsets, in its place."""
    builder, pointer = Builder(call), call.operands[index]
    loads: list[Value] = [builder.load(t, builder.add_bytes(pointer, at), gcd(align, at)) for at, t in fields]
    pass_values(call, index, loads)


def pass_values(call: Call, index: int, values: list[Value]) -> None:
    """Make a call agree with `take_fields`."""
    replace_argument(call, index, values, NO_ATTRIBUTES)
    call.attributes = _with_fields_passed(call.attributes)
    call.argument_attributes = [attributes.without(*_TIED_TO_SIGNATURE) for attributes in call.argument_attributes]


def _with_fields_passed(attributes: Attributes) -> Attributes:
    """What was reached through a loaded pointer is now argument memory, of which less may have been allowed."""
    return attributes.without("memory") if "argmem" in (attributes.argument("memory") or "") else attributes

"""Pass the fields of a struct that the callee changes by value, and return them, so that it can leave the stack.

The callee must do nothing with the pointer but load and store at fixed offsets. Every call must pass a stack slot of
the caller's own, whose address is kept nowhere and is in no other operand of the call. Nothing else can then reach
the slot during the call, so the callee may as well work on a copy, which is stored back afterwards.
That store is made even where the callee made none, so the slot loses its lifetime markers.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from lodestore.analysis.addresses import Addresses
from lodestore.analysis.call_graph import CallGraph
from lodestore.analysis.escape import may_capture
from lodestore.analysis.fields import Fields, fields_of, is_written
from lodestore.analysis.readers import is_followed, pointer_sources
from lodestore.engine import Context, module_pass
from lodestore.ir import VOID, Alloca, Argument, Builder, Call, Compare, Module, Return, Type, Value, struct_type
from lodestore.ir.attributes import NO_ATTRIBUTES
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.reinterpret import is_plain_bytes
from lodestore.rewrite.signatures import can_change_parameters, has_plain_passing, pass_fields, take_fields

_MOST_FIELDS: Final = 8
_MOST_PARAMETERS: Final = 24
_MOST_RESULT_BYTES: Final = 64


@module_pass("promote-out-arguments", "Pass and return the fields that a callee changes in its caller's stack slot.")
def promote_out_arguments(module: Module, cx: Context) -> None:
    if not any(function.is_local and function.arguments for function in module.definitions):
        return
    graph = CallGraph(module)
    # A rewrite passes no new pointer into a slot, so these stay true.
    known: dict[Alloca, set[Value]] = {}
    for function in graph.functions:
        if can_change_parameters(function, graph, cx.target):
            for index in range(len(function.arguments) - 1, -1, -1):
                _consider(function.arguments[index], graph.calls_to(function), known, cx)


def _consider(argument: Argument, calls: list[Call], known: dict[Alloca, set[Value]], cx: Context) -> None:
    function, layout = argument.function, cx.layout
    if argument.type.space < 0 or not has_plain_passing(argument) or argument.attributes.has("byval"):
        return
    fields = fields_of(argument, layout)
    if not any(map(is_written, fields.values())):
        return
    extent = 0
    for offset, type in fields:
        # Storing back a field that did not change must leave every bit as it was.
        if offset < extent or not is_plain_bytes(type, layout):
            return
        extent = offset + layout.store_size(type)
    aligns = [_alignment_if_private(call, argument.index, extent, known, cx) for call in calls]
    if not all(aligns):
        return
    result = function.signature.result
    types = [result] * (result is not VOID) + [type for (_, type), each in fields.items() if is_written(each)]
    returned = struct_type(types)
    is_small = layout.is_sized(returned) and layout.alloc_size(returned) <= _MOST_RESULT_BYTES
    if not is_small or len(fields) > _MOST_FIELDS or len(function.arguments) + len(fields) > _MOST_PARAMETERS:
        cx.missed(calls[0], "not-profitable", None, f"{function.ref} would take or return too much")
    elif cx.attempt(calls[0], "returned-fields", f"{function.ref} only uses {len(fields)} fields"):
        _rewrite_callee(argument, fields, returned)
        for call, align in zip(calls, aligns, strict=True):
            _keep_alive(call.operands[argument.index], known, cx)
            _rewrite_call(call, argument.index, fields, align)


def _alignment_if_private(call: Call, index: int, extent: int, known: dict[Alloca, set[Value]], cx: Context) -> int:
    """The alignment of an argument whose first `extent` bytes the call can reach in no other way; else 0."""
    address = Addresses(cx.layout).of(call.operands[index])
    slot = address.anchor.base
    if not isinstance(slot, Alloca) or address.anchor.terms or not 0 <= address.offset <= (slot.size or 0) - extent:
        return 0
    if slot not in known:
        known[slot] = _all_pointers_into(slot, cx)
    is_private = sum([operand in known[slot] for operand in call.operands]) == 1
    return gcd(slot.align or 1, address.offset) if is_private else 0


def _all_pointers_into(slot: Alloca, cx: Context) -> set[Value]:
    """Empty if its address may be kept anywhere."""
    pending: list[Value] = [slot]
    derived = set(pending)
    harmless: set[Argument] = set()
    while pending:
        for use in pending.pop().uses:
            user = use.user
            if pointer_sources(user):
                if user not in derived:
                    derived.add(user)
                    pending.append(user)
            elif user.marker is not None and Addresses(cx.layout).of(use.value).anchor.base is not slot:
                return set()  # it may be another slot's marker too, and so has to stay
            elif isinstance(user, Call) and not user.accesses:
                if not _only_borrows(user, use.index, harmless, cx):
                    return set()
            elif not isinstance(user, Compare) and all(each.address.index != use.index for each in user.accesses):
                return set()
    return derived


def _only_borrows(call: Call, index: int, harmless: set[Argument], cx: Context) -> bool:
    if call.marker is not None:
        return call.intrinsic.startswith("llvm.lifetime.")
    callee = call.called_function
    if index >= len(call.argument_attributes):
        return False
    if callee is not None and is_followed(call):
        parameter = callee.arguments[index]
        if parameter in harmless or fields_of(parameter, cx.layout):
            harmless.add(parameter)
            return True
    return not may_capture(call, index)


def _keep_alive(pointer: Value, known: dict[Alloca, set[Value]], cx: Context) -> None:
    slot = Addresses(cx.layout).of(pointer).anchor.base
    assert isinstance(slot, Alloca)
    for marker in [user for each in known[slot] for user in each.users if user.marker is not None]:
        marker.erase()


def _rewrite_callee(old: Argument, fields: Fields, returned: Type) -> None:
    """It gets a slot for each field, which `sroa` then removes."""
    function = old.function
    new = take_fields(old, [type for _, type in fields], returned)
    function.result_attributes = NO_ATTRIBUTES
    builder = Builder(function.entry.first_non_phi)
    unused: list[Value] = []
    written: list[tuple[Type, Alloca]] = []
    for argument, accesses in zip(new, fields.values(), strict=True):
        slot = builder.alloca(
            argument.type, max([function.module.layout.align_of(argument.type), *[a.align for a in accesses]])
        )
        builder.store(argument, slot)
        if is_written(accesses):
            written.append((argument.type, slot))
        for access in accesses:
            unused.append(access.pointer)
            access.set_address(slot)
    for exit in function.instructions(Return):
        builder = Builder(exit)
        whole: Value = function.module.unspecified(returned)
        for position, part in enumerate([*exit.operands, *[builder.load(type, slot) for type, slot in written]]):
            whole = builder.insert_value(whole, part, [position])
        exit.set_operands([whole])
    erase_unused(unused)
    old.replace_all_uses_with(function.module.unspecified(old.type))


def _rewrite_call(call: Call, index: int, fields: Fields, align: int) -> None:
    pointer, following, users = call.operands[index], call.next, call.uses
    assert following is not None
    has_result = call.type is not VOID
    pass_fields(call, index, list(fields), align)
    call.flags, call.result_attributes = 0, NO_ATTRIBUTES
    for kind in list(call.attached):  # they may describe the old result, or the memory that it touched
        del call.metadata[kind]
    builder = Builder(following, call)
    if has_result:
        result = builder.extract_value(call, [0])
        call.move_debug_uses(result)
        for use in users:
            use.value = result
    written = [offset for (offset, _), accesses in fields.items() if is_written(accesses)]
    for position, offset in enumerate(written, int(has_result)):
        builder.store(builder.extract_value(call, [position]), builder.add_bytes(pointer, offset), gcd(align, offset))

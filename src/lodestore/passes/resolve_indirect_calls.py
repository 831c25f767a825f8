"""Turn a call through a pointer into a choice among direct calls, which address spaces can be followed into.

The pointer must be chosen, by selects and phis, from functions and from the entries of constant tables, so that the
list of callees is complete. The same choices are made among their numbers, which frees a function's address unless a
table holds it. Threads that agree on the pointer stay together.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import Addresses
from lodestore.analysis.spaces.choices import rebuilt_from
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    I32,
    VOID,
    Builder,
    Call,
    Cast,
    Constant,
    ConstExpr,
    Function,
    GetElementPtr,
    GlobalValue,
    GlobalVariable,
    InlineAsm,
    Instruction,
    Load,
    Phi,
    Select,
    Value,
    const_int,
)
from lodestore.rewrite.cfg import split_block
from lodestore.rewrite.cleanup import erase_unused
from lodestore.targets import NO_SPACE

_MOST_CALLEES: Final = 6
_BUDGET: Final = 64


@function_pass("resolve-indirect-calls", "Turn a call through a pointer into a choice among direct calls.")
def resolve_indirect_calls(function: Function, cx: Context) -> None:
    plans: list[tuple[Call, list[Function]]] = []
    for call in function.instructions(Call) if cx.target.flat_space != NO_SPACE else []:
        if isinstance(call.callee, (GlobalValue, InlineAsm)) or call.opcode != "call" or call.tail == "musttail":
            continue
        if call.bundles or call.has_attribute("noduplicate") or call.has_attribute("returns_twice"):
            continue
        callees = _callees(call, cx)
        if not 0 < len(callees) <= _MOST_CALLEES:
            cx.missed(call, "unknown-callee")
        elif function.subprogram and not call.location and any(callee.subprogram for callee in callees):
            cx.missed(call, "no-debug-location")  # LLVM demands one of a direct call
        elif cx.attempt(call, "known-callees", ", ".join([callee.ref for callee in callees])):
            plans.append((call, callees))
    for call, callees in reversed(plans):
        _dispatch(call, callees)


def _callees(call: Call, cx: Context) -> list[Function]:
    """All the functions that the call can reach; none if that is not known."""
    values: list[Value] = [call.callee]
    callees: list[Function] = []
    position = 0
    while position < len(values):
        value = values[position]
        position += 1
        sources: list[Value] = []
        if isinstance(value, Instruction) and not cx.dominators(call.function).is_reachable(value.block):
            return []  # there a select may be its own operand
        if isinstance(value, Function):
            if value.signature is not call.signature or value.convention != call.convention:
                return []
            callees.append(value)
        elif isinstance(value, Load) and value.accesses[0].is_simple:
            table = Addresses(cx.layout).of(value.accesses[0].pointer).anchor.base
            contents = table.known_contents if isinstance(table, GlobalVariable) else None
            if contents is None:
                return []
            sources = [contents]
        elif isinstance(value, Constant):
            if isinstance(value, (ConstExpr, GlobalValue)) or not (value.operands or value.is_zero):
                return []
            sources = [*value.operands]  # a table's entries; null cannot be called
        elif isinstance(value, GetElementPtr) or not (sources := rebuilt_from(value)):
            return []
        values += [source for source in dict.fromkeys(sources) if source not in values]
        if len(values) > _BUDGET:
            return []
    return callees


def _dispatch(call: Call, callees: list[Function]) -> None:
    pointer, following = call.callee, call.next
    assert following is not None
    for kind in ("callees", "prof"):
        if kind in call.metadata:
            del call.metadata[kind]
    number = _number(pointer, callees, {})
    done = split_block(following)
    result = None if call.type is VOID else Builder(done.first_non_phi, call).phi(call.type)
    if result is not None:
        call.replace_all_uses_with(result)
    for position, callee in enumerate(callees[:-1]):
        head = call.block
        others = split_block(call)
        chosen = Builder(call.function.add_block(after=head), call)
        direct = chosen.insert(call.clone([*call.operands[:-1], callee]), call.name)
        chosen.jump(done)
        jump = head.terminator
        builder = Builder(jump, call)
        is_callee = builder.compare("eq", number, position)
        builder.branch(is_callee, direct.block, others).debug_records = jump.take_debug_records() or None
        jump.erase()
        if result is not None:
            result.add_incoming(direct, direct.block)
    call.set_callee(callees[-1])
    if result is not None:
        result.add_incoming(call, call.block)
    erase_unused([pointer, number])


def _number(pointer: Value, callees: list[Function], known: dict[Value, Value]) -> Value:
    """Which of `callees` it is. `_BUDGET` bounds the depth."""
    if pointer in known:
        return known[pointer]
    number: Value = const_int(I32, callees.index(pointer) if isinstance(pointer, Function) else 0)
    if isinstance(pointer, Phi):
        number = known[pointer] = phi = Builder(pointer).phi(I32)
        for value, block in pointer.incoming:
            phi.add_incoming(_number(value, callees, known), block)
    elif isinstance(pointer, Select):
        arms = [_number(arm, callees, known) for arm in rebuilt_from(pointer)]
        number = Builder(pointer).select(pointer.condition, arms[0], arms[1])
    elif isinstance(pointer, Load):
        builder = Builder(pointer.next or pointer)
        for position, callee in list(enumerate(callees))[1:]:
            is_callee = builder.compare("eq", builder.pointer_cast(pointer, callee.type), callee)
            number = builder.select(is_callee, const_int(I32, position), number)
    elif isinstance(pointer, Cast):
        number = _number(pointer.source, callees, known)
    known[pointer] = number
    return number

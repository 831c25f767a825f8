"""What holds for Numba's arrays, though the IR does not say so."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Final

from lodestore.analysis.addresses import Addresses
from lodestore.analysis.guards.hints import LASTING
from lodestore.ir import (
    EMPTY,
    I64,
    PTR,
    TRUE,
    VOID,
    Builder,
    Call,
    Function,
    Load,
    Module,
    Phi,
    Value,
    const_int,
    phis_of,
    zero,
)
from lodestore.rewrite.cleanup import dead_instructions, erase_all, erase_unused

# An array parameter is flattened: meminfo, parent, items, item size, data, then the shape and the strides.
_DATA: Final = re.compile(r"(arg\.[\w.]+)\.4")
_LEADING_TYPES: Final = [PTR, PTR, I64, I64, PTR]


@contextlib.contextmanager
def stating_array_sizes(module: Module) -> Iterator[None]:
    """Meanwhile, assumptions say that shapes are not negative and how many bytes each array has."""
    was_declared = "@llvm.assume" in module.symbols
    assumptions: list[Call] = []
    for function in module.definitions:
        stated = _about_parameters(function) + _about_allocations(function)
        assumptions += stated + _about_choices(function, stated)
    yield
    # Passes may have copied those about allocations.
    calls = [call for function in module.definitions for call in function.instructions(Call)]
    for call in assumptions + [call for call in calls if call.bundle("dereferenceable")]:
        if call.parent is not None:
            operands = call.operands
            call.erase()
            erase_unused(operands)
    for function in module.definitions:
        erase_all(dead_instructions(function))  # the sizes of swapped arrays are cycles of phis
    declaration = module.symbols.get("@llvm.assume")
    if declaration is not None and not was_declared and not declaration.use_count:
        module.remove(declaration)


def _accessible(builder: Builder, data: Value, size: Value) -> Call:
    call = builder.intrinsic("llvm.assume", [], VOID, [TRUE])
    call.set_operands([TRUE, data, size, call.callee])
    call.bundles = [("dereferenceable", 2)]
    call.metadata[LASTING] = EMPTY
    return call


def _about_parameters(function: Function) -> list[Call]:
    named: dict[str, Value] = {argument.name: argument for argument in function.arguments}
    builder = Builder(function.entry.first_non_phi)
    found: list[Call] = []
    for name, data in named.items():
        match = _DATA.fullmatch(name)
        fields = [named.get(f"{match[1]}.{index}") for index in range(5)] if match and data.use_count else []
        if not match or f"{match[1]}.6.0" not in named or [field and field.type for field in fields] != _LEADING_TYPES:
            continue
        size = named[f"{match[1]}.3"]
        is_ordinary: Value = builder.compare("sgt", named[f"{match[1]}.2"], 0)
        axis = 0
        while f"{match[1]}.6.{axis}" in named:
            length, stride = named[f"{match[1]}.5.{axis}"], named[f"{match[1]}.6.{axis}"]
            found.append(builder.intrinsic("llvm.assume", [], VOID, [builder.compare("sge", length, 0)]))
            size = builder.binary("add", size, builder.binary("mul", builder.binary("sub", length, 1), stride))
            is_ordinary = builder.binary("and", is_ordinary, builder.compare("sge", stride, 0))
            axis += 1
        found.append(_accessible(builder, data, builder.select(is_ordinary, size, const_int(I64, 0))))
    return found


def _about_allocations(function: Function) -> list[Call]:
    addresses = Addresses(function.module.layout)
    found: list[Call] = []
    for data in function.instructions(Load):
        meminfo = addresses.meminfo_of(data) if data.type is PTR else None
        if isinstance(meminfo, Call) and data.next is not None and meminfo.arguments[0].type is I64:
            found.append(_accessible(Builder(data.next), data, meminfo.arguments[0]))
    return found


def _about_choices(function: Function, stated: list[Call]) -> list[Call]:
    """For a variable that holds one of several arrays, such as buffers that are swapped at each time step."""
    sizes: dict[Value, Value] = {call.operands[1]: call.operands[2] for call in stated if call.bundles}
    sizes[zero(PTR)] = const_int(I64, 0)
    phis = {phi: None for block in function.blocks for phi in phis_of(block) if phi.type is PTR}
    pending = [phi for phi in phis if not all(value in sizes or value in phis for value in phi.operands)]
    while pending:
        phi = pending.pop()
        if phi in phis:
            del phis[phi]
            pending += [user for user in phi.users if isinstance(user, Phi)]
    twins = {phi: Builder(phi.block.terminator).phi(I64, "size") for phi in phis}
    sizes.update(twins.items())
    for phi, twin in twins.items():
        for value, block in phi.incoming:
            twin.add_incoming(sizes[value], block)
    indexed = [phi for phi in phis if any(user.opcode == "getelementptr" for user in phi.users)]
    return [_accessible(Builder(phi.block.first_non_phi), phi, twins[phi]) for phi in indexed]

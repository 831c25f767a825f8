"""Gives the values of a changed function names that are unique, and numbers without gaps."""

from __future__ import annotations

from lodestore.ir.block import Block
from lodestore.ir.function import Function
from lodestore.ir.instruction import Instruction
from lodestore.ir.names import is_numbered, numbered_ref, quote
from lodestore.ir.types import VOID
from lodestore.ir.values import Value


def settle_names(function: Function) -> None:
    values: list[Value] = list(function.arguments)
    for block in function.blocks:
        values.append(block)
        inst = block.first
        while inst is not None:
            if inst.type is not VOID:
                values.append(inst)
            inst = inst.next
    owners: dict[str, Value] = {}
    number = 0
    clashing: list[Value] = []
    for value in values:
        ref = value.ref
        if not ref or is_numbered(ref):
            wanted = numbered_ref(number)
            number += 1
            if ref != wanted:
                value.respell(wanted)
        elif (owner := owners.setdefault(ref, value)) is not value:
            # The one whose line of input still stands keeps the name.
            if isinstance(value, (Instruction, Block)) and value.span:
                owners[ref] = value
                clashing.append(owner)
            else:
                clashing.append(value)
    suffixes: dict[str, int] = {}
    for value in clashing:
        name = value.name
        ref = value.ref
        while ref in owners:
            suffixes[name] = suffixes.get(name, 0) + 1
            ref = "%" + quote(f"{name}.{suffixes[name]}")
        owners[ref] = value
        value.respell(ref)

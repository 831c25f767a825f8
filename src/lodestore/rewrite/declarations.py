"""The debug records which say that a source variable lives in a stack slot."""

from __future__ import annotations

import re
from typing import Final

from lodestore.ir import Alloca, DebugRecord, Function
from lodestore.ir.metadata import MetadataTable

_WHOLE: Final = "!DIExpression()"
_FRAGMENT: Final = re.compile(r"!DIExpression\((?:DW_OP_LLVM_fragment, (\d+), (\d+))?\)")
_DEEPEST_TYPEDEF: Final = 32


def declarations_of(slot: Alloca) -> list[DebugRecord]:
    records = slot.debug_users
    return [] if records is None else [record for record in records if record.kind == "declare"]


def _variable_bits(metadata: MetadataTable, variable: str) -> int:
    node = metadata.fields(variable).get("type", "")
    for _ in range(_DEEPEST_TYPEDEF):
        fields = metadata.fields(node)
        if "size" in fields or "baseType" not in fields:
            size = fields.get("size", "")
            return int(size) if size.isdecimal() else 0
        node = fields["baseType"]
    return 0


def declarations_of_part(slot: Alloca, start: int, size: int) -> list[DebugRecord]:
    """Models for `describing` a value that holds `size` bytes from `start`. They stand in no block."""
    found: list[DebugRecord] = []
    for record in declarations_of(slot):
        expression = record.fields[2]
        if expression != _WHOLE or size != slot.size:
            expression = _part_expression(slot.function.module.metadata, record, 8 * start, 8 * size)
        if expression:
            found.append(DebugRecord("value", ["", record.fields[1], expression], [], record.location, record.as_call))
    return found


def _part_expression(metadata: MetadataTable, record: DebugRecord, start: int, bits: int) -> str:
    """Empty if the part cannot be described, so that a debugger shows it as optimized out."""
    known = _FRAGMENT.fullmatch(metadata.definition(record.fields[2]))
    if known is None:
        return ""
    base, extent = (int(known[1]), int(known[2])) if known[1] else (0, _variable_bits(metadata, record.fields[1]))
    if not bits or start + bits > extent:
        return ""
    return known[0] if bits == extent else f"!DIExpression(DW_OP_LLVM_fragment, {base + start}, {bits})"


def remove_records(function: Function, doomed: set[DebugRecord]) -> None:
    for inst in function.instructions():
        records = inst.debug_records
        if records is not None and not doomed.isdisjoint(records):
            for record in inst.take_debug_records():
                if record in doomed:
                    record.release()
                else:
                    inst.add_debug_record(record)

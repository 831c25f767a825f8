"""Spelling one instruction or debug record from its objects."""

from __future__ import annotations

from typing import Final

from lodestore.ir.calls import Call
from lodestore.ir.constants import spell_typed
from lodestore.ir.control import Branch, Phi, Special, Switch
from lodestore.ir.debug import VALUE_SLOT, DebugRecord
from lodestore.ir.flags import spell_flags
from lodestore.ir.instruction import NO_ATTACHMENTS, Instruction
from lodestore.ir.memory import Alloca, Atomicity, AtomicRMW, CmpXchg, Fence, Load, MemoryInstruction, Store
from lodestore.ir.names import escape
from lodestore.ir.operations import Binary, Cast, Compare, ExtractValue, GetElementPtr, InsertValue
from lodestore.ir.types import METADATA, VOID
from lodestore.ir.values import Value

_ALIGNMENTS: Final = [f", align {align}" if align else "" for align in range(17)]


def spell_instruction(inst: Instruction, indent: str = "") -> str:
    text = f"{indent}{_operation(inst)}" if inst.type is VOID else f"{indent}{inst.ref} = {_operation(inst)}"
    if inst.location:
        text = f"{text}, !dbg {inst.location}"
    if inst.attached is not NO_ATTACHMENTS:
        for kind, node in inst.attached.items():
            text = f"{text}, !{kind} {node}"
    return text


def spell_record(record: DebugRecord) -> str:
    fields = ["metadata " + field for field in record.fields] if record.as_call else record.fields
    pieces = ", ".join(fields).split(VALUE_SLOT)
    text = pieces[0]
    for index, value in enumerate(record.values):
        text = f"{text}{value.type.text} {value.ref}{pieces[index + 1]}"
    if not record.as_call:
        return f"  #dbg_{record.kind}({text}, {record.location})"
    location = f", !dbg {record.location}" if record.location else ""
    return f"{record.as_call} void @llvm.dbg.{record.kind}({text}){record.call_suffix}{location}"


def words(*parts: str) -> str:
    """The parts that are not empty, with spaces between."""
    return " ".join([part for part in parts if part])


def _typed(values: list[Value]) -> str:
    if not 0 < len(values) <= 3:
        return ", ".join(spell_typed(values))
    # One string for the usual few is twice as fast as joining.
    a = values[0]
    if len(values) == 1:
        return f"{a.type.text} {a.ref}"
    b = values[1]
    if len(values) == 2:
        return f"{a.type.text} {a.ref}, {b.type.text} {b.ref}"
    c = values[2]
    return f"{a.type.text} {a.ref}, {b.type.text} {b.ref}, {c.type.text} {c.ref}"


def _operation(inst: Instruction) -> str:
    operands = inst.operands
    if isinstance(inst, MemoryInstruction):
        return _memory(inst)
    if isinstance(inst, Call):
        return _call(inst)
    if isinstance(inst, Branch):
        return f"br {_typed(operands)}"
    head = inst.opcode + spell_flags(inst.flags) if inst.flags else inst.opcode
    if isinstance(inst, GetElementPtr):
        return f"{head} {inst.source_type.text}, {_typed(operands)}"
    if isinstance(inst, Binary):
        return f"{head} {operands[0].type.text} {operands[0].ref}, {operands[1].ref}"
    if isinstance(inst, Compare):
        return f"{head} {inst.predicate} {operands[0].type.text} {operands[0].ref}, {operands[1].ref}"
    if isinstance(inst, Cast):
        return f"{head} {operands[0].type.text} {operands[0].ref} to {inst.type.text}"
    if isinstance(inst, Phi):
        entries = [f"[ {operands[index].ref}, {block.ref} ]" for index, block in enumerate(inst.blocks)]
        return f"{head} {inst.type.text} {', '.join(entries)}"
    if isinstance(inst, (ExtractValue, InsertValue)):
        return f"{head} {_typed(operands)}, {', '.join([str(index) for index in inst.indices])}"
    if isinstance(inst, Alloca):
        return _alloca(inst)
    if isinstance(inst, Switch):
        cases = [f"    {_typed(operands[index : index + 2])}\n" for index in range(2, len(operands), 2)]
        return f"switch {_typed(operands[:2])} [\n{''.join(cases)}  ]"
    if isinstance(inst, Fence):
        return "fence" + _atomicity(inst.atomicity)
    if isinstance(inst, Special):
        return "".join([inst.pieces[index] + value.ref for index, value in enumerate(operands)]) + inst.pieces[-1]
    if not operands:
        return "ret void" if head == "ret" else head
    return f"{head} {_typed(operands)}"


def _atomicity(atomicity: Atomicity | None) -> str:
    if atomicity is None:
        return ""
    scope = f"syncscope({atomicity.scope})" if atomicity.scope else ""
    return " " + words(scope, atomicity.ordering, atomicity.on_failure)


def _memory(inst: MemoryInstruction) -> str:
    head = inst.opcode
    if inst.atomicity is not None and isinstance(inst, (Load, Store)):
        head += " atomic"
    elif isinstance(inst, CmpXchg) and inst.weak:
        head += " weak"
    if inst.volatile:
        head += " volatile"
    if isinstance(inst, Load):
        head = f"{head} {inst.type.text},"
    elif isinstance(inst, AtomicRMW):
        head = f"{head} {inst.operation}"
    align = _ALIGNMENTS[inst.align] if inst.align < len(_ALIGNMENTS) else f", align {inst.align}"
    return f"{head} {_typed(inst.operands)}{_atomicity(inst.atomicity)}{align}"


def _alloca(inst: Alloca) -> str:
    parts = [words("alloca", inst.usage, inst.allocated_type.text), *spell_typed(inst.operands)]
    if inst.align:
        parts.append(f"align {inst.align}")
    if inst.type.space:
        parts.append(f"addrspace({inst.type.space})")
    return ", ".join(parts)


def _call(call: Call) -> str:
    signature, callee = call.signature, call.callee
    arguments: list[str] = []
    for index, attributes in enumerate(call.argument_attributes):
        value = call.operands[index]
        text = (
            f"{value.type.text} {attributes.text} {value.ref}" if attributes.text else f"{value.type.text} {value.ref}"
        )
        wrapped = index < len(signature.parameters) and signature.parameters[index] is METADATA
        arguments.append("metadata " + text if wrapped and value.type is not METADATA else text)
    function = None if call.parent is None else call.parent.parent
    if call.tail == "musttail" and function is not None and function.signature.variadic:
        arguments.append("...")
    names_space = callee.type.space > 0 or (function is not None and function.module.layout.program_space != 0)
    text = words(
        call.tail,
        call.opcode + spell_flags(call.flags),
        call.convention,
        call.result_attributes.text,
        f"addrspace({callee.type.space})" if names_space else "",
        signature.text if signature.variadic else signature.result.text,
        f"{callee.ref}({', '.join(arguments)})",
        call.attributes.text,
        _bundles(call),
    )
    if call.opcode == "call":
        return text
    labels = spell_typed(call.destinations)
    others = f"unwind {labels[1]}" if call.opcode == "invoke" else f"[{', '.join(labels[1:])}]"
    return f"{text}\n          to {labels[0]} {others}"


def _bundles(call: Call) -> str:
    parts: list[str] = []
    start = len(call.argument_attributes)
    for tag, count in call.bundles:
        name = escape(tag.encode("utf-8", "surrogateescape"))
        parts.append(f'"{name}"({_typed(call.operands[start : start + count])})')
        start += count
    return f"[ {', '.join(parts)} ]" if parts else ""

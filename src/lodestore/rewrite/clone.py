"""Copying blocks and functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, cast

from lodestore.ir import Block, Call, DebugRecord, Function, FunctionType, Instruction, Module, Phi, Value
from lodestore.ir.constants import metadata_operand
from lodestore.ir.metadata import MetadataTable, substitute_nodes
from lodestore.ir.types import METADATA, TOKEN

_SCOPE_LISTS: Final = ("alias.scope", "noalias")
_LOCAL_DEBUG_NODES: Final = frozenset(
    ["DILocation", "DILexicalBlock", "DILexicalBlockFile", "DILocalVariable", "DILabel", "DIImportedEntity"]
)


def can_clone(blocks: Sequence[Block]) -> bool:
    """Whether there may be two copies. Convergent calls are the caller's concern."""
    for block in blocks:
        if block.address_ref or block.terminator.opcode in ("indirectbr", "callbr"):
            return False
        for inst in block.instructions():
            if inst.type is TOKEN or (isinstance(inst, Call) and inst.has_attribute("noduplicate")):
                return False
    return True


def clone_blocks(
    blocks: Sequence[Block], into: Function, mapping: dict[Value, Value], before: Block | None = None
) -> list[Block]:
    """Copy `blocks` into a function, before a block or at its end.

    Operands and phis' blocks are looked up in `mapping`, which gains every block and instruction copied.
    Phis outside the copy, and uses outside of what the blocks define, are the caller's to mend.
    """
    copies = [Block(block.ref) for block in blocks]
    into.insert_blocks(copies, before)
    pairs: list[tuple[Instruction, Instruction]] = []
    for block, copy in zip(blocks, copies, strict=True):
        mapping[block] = copy
        for inst in block.instructions():
            twin = inst.clone([mapping.get(operand, operand) for operand in inst.operands])
            mapping[inst] = twin
            copy.insert(twin)
            pairs.append((inst, twin))
    for inst, twin in pairs:
        for index, operand in enumerate(inst.operands):
            twin.set_operand(index, mapping.get(operand, operand))
        if isinstance(twin, Phi):
            twin.blocks = [cast(Block, mapping.get(block, block)) for block in twin.blocks]
        for record in inst.debug_records or []:
            values = [mapping.get(value, value) for value in record.values]
            twin.add_debug_record(DebugRecord(record.kind, record.fields, values, record.location, record.as_call))
    renew_alias_scopes([twin for _, twin in pairs], into.module)
    return copies


def renew_alias_scopes(copies: Sequence[Instruction], module: Module) -> None:
    """Give copied code its own instance of each scope that it declares: a promise holds for one run of it."""
    metadata = module.metadata
    declarations = [
        inst for inst in copies if isinstance(inst, Call) and inst.intrinsic == "llvm.experimental.noalias.scope.decl"
    ]
    fresh: dict[str, str] = {}
    for call in declarations:
        for scope in metadata.operands(call.operands[0].ref):
            if scope not in fresh:
                fresh[scope] = metadata.add_distinct(metadata.operands(scope)[1:2])
    if not fresh:
        return
    for call in declarations:
        call.set_operand(0, metadata_operand(_renewed(call.operands[0].ref, fresh, metadata)))
    for inst in copies:
        for kind in _SCOPE_LISTS:
            if kind in inst.attached:
                inst.metadata[kind] = _renewed(inst.attached[kind], fresh, metadata)


def _renewed(scopes: str, fresh: dict[str, str], metadata: MetadataTable) -> str:
    return metadata.add(substitute_nodes(metadata.definition(scopes), fresh))


def empty_twin(function: Function, name: str, signature: FunctionType) -> Function:
    """An internal function like `function`, placed after it, with the same parameters' names and no blocks."""
    twin = function.module.new_function(name, signature, ["internal"])
    twin.convention = function.convention
    twin.attributes = function.attributes
    twin.result_attributes = function.result_attributes
    twin.qualifiers = function.qualifiers.copy()
    twin.clauses = [clause for clause in function.clauses if not clause.startswith(("comdat", "!"))]
    twin.line = function.line
    for argument, original in zip(twin.arguments, function.arguments, strict=False):
        argument.ref = original.ref
        argument.attributes = original.attributes
    function.module.add(twin, after=function)
    return twin


def give_own_subprogram(twin: Function, original: Function) -> None:
    """Rescope the debug information in a copy of `original`'s body, as two functions cannot share one scope."""
    subprogram = original.subprogram
    if not subprogram:
        return
    metadata = twin.module.metadata
    roots = [subprogram]
    for inst in twin.instructions():
        texts = [
            inst.location,
            *inst.attached.values(),
            *[v.ref for v in inst.operands if v.type is METADATA],
        ]
        for record in inst.debug_records or []:
            texts += [record.location, *record.fields]
        roots += [node for text in texts for node in ([text] if text[1:].isdigit() else metadata.references(text))]
    fresh = {node: metadata.reserve() for node in _nodes_scoped_in(subprogram, roots, metadata)}
    for node, copy in fresh.items():
        metadata.define(copy, substitute_nodes(metadata.definition(node), fresh))
    twin.clauses.append(f"!dbg {fresh[subprogram]}")
    for inst in twin.instructions():
        for kind, node in inst.metadata.items():
            inst.metadata[kind] = substitute_nodes(node, fresh)
        for record in inst.take_debug_records():
            record.release()
            fields = [substitute_nodes(field, fresh) for field in record.fields]
            location = substitute_nodes(record.location, fresh)
            inst.add_debug_record(DebugRecord(record.kind, fields, record.values, location, record.as_call))


def _nodes_scoped_in(subprogram: str, roots: list[str], metadata: MetadataTable) -> list[str]:
    """`subprogram`, and the local nodes among or below `roots` that lead to it."""
    referrers: dict[str, list[str]] = {}
    pending = list(dict.fromkeys(roots))
    seen = set(pending)
    scoped = {subprogram: None}
    while pending:
        node = pending.pop()
        kind = metadata.kind(node)
        if kind == "DIAssignID":
            scoped[node] = None  # it links instructions of one function only
        elif node == subprogram or not kind or kind in _LOCAL_DEBUG_NODES:
            for target in metadata.references(node):
                referrers.setdefault(target, []).append(node)
                if target not in seen:
                    seen.add(target)
                    pending.append(target)
    pending = [subprogram]
    while pending:
        for node in referrers.get(pending.pop(), []):
            if node not in scoped:
                scoped[node] = None
                pending.append(node)
    return list(scoped)

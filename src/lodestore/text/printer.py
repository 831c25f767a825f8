"""Writing modules. Whatever has not changed is copied from the input, comments included."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from lodestore.ir.block import Block
from lodestore.ir.debug import DebugRecord
from lodestore.ir.function import Function
from lodestore.ir.globals import GlobalAlias, GlobalValue, GlobalVariable
from lodestore.ir.instruction import Instruction
from lodestore.ir.module import Module
from lodestore.ir.names import is_numbered
from lodestore.ir.spelling import Printer
from lodestore.ir.types import METADATA, VOID, function_type
from lodestore.ir.values import Value
from lodestore.text.call_reader import DEBUG_FIELDS
from lodestore.text.instruction_printer import spell_instruction, spell_record, words
from lodestore.text.numbering import settle_names

_BLOCK_ADDRESS: Final = re.compile(r'blockaddress\s*\(\s*(@(?:"[^"]*"|[^\s,]+))\s*,\s*(%(?:"[^"]*"|[^\s)]+))\s*\)')
_OLD_LABEL: Final = "; <label>:"


class TextPrinter(Printer):
    def spell(self, item: object, reprint: bool) -> str:
        if isinstance(item, Module):
            return _ModuleWriter(item, reprint).write()
        if isinstance(item, GlobalValue):
            return _ModuleWriter(item.module, reprint).global_text(item)
        assert isinstance(item, Instruction)
        return _spell_alone(item)


def put_away(function: Function, read: Callable[[Function], None]) -> None:
    """Turn a finished body back into text, which `read` parses again should its blocks be asked for."""
    if function.version:
        writer = _ModuleWriter(function.module, False)
        header, body = writer.definition(function)
        if writer.missing_debug_kinds():
            return
        function.source, function.body, function.version = header, body, 0
        function.module.reshaped = True
    function.forget_blocks()
    function.unread = read


def _spell_alone(inst: Instruction) -> str:
    """One instruction on one line. New values have no number yet, and giving one would shift the others."""
    if not inst.operands and inst.parent is None and inst.opcode not in ("alloca", "ret", "unreachable"):
        return f"{inst.opcode} (erased)"
    unnamed: list[Value] = [value for value in [inst, *inst.operands] if not value.ref]
    for value in unnamed:
        value.ref = "%?"
    text = spell_instruction(inst)
    for value in unnamed:
        value.ref = ""
    return re.sub(r"\n *", " ", text) if "\n" in text else text


class _ModuleWriter:
    def __init__(self, module: Module, reprint: bool) -> None:
        self.module = module
        self.reprint = reprint
        self.line_end = module.newline[:-1]
        self.rewritten: list[Function] = []
        self.debug_calls: dict[str, None] = {}

    def write(self) -> str:
        module = self.module
        parts = [item if isinstance(item, str) else self.global_text(item) for item in module.items]
        if self.rewritten or module.reshaped:
            # Such a directive counts uses, which may have changed.
            parts = [part for part in parts if not part.startswith("uselistorder")]
        additions = [f"{node} = {module.metadata.definition(node)}" for node in module.metadata.added]
        for kind in self.missing_debug_kinds():
            signature = function_type(VOID, [METADATA] * DEBUG_FIELDS[kind])
            additions.append(self.global_text(module.new_function(f"llvm.dbg.{kind}", signature)))
        if additions:
            parts = [part for part in parts if part]
            if parts and not parts[-1].endswith("\n"):
                parts.append(module.newline)
            parts.extend([line + module.newline for line in additions])
        return self._follow_renamed_blocks("".join(parts))

    def missing_debug_kinds(self) -> list[str]:
        """The debug intrinsics that have been written, but are not declared."""
        return [kind for kind in self.debug_calls if f"@llvm.dbg.{kind}" not in self.module.symbols]

    def _follow_renamed_blocks(self, text: str) -> str:
        renamed = {
            (function.ref, block.address_ref): f"blockaddress({function.ref}, {block.ref})"
            for function in self.rewritten
            for block in function.blocks
            if block.address_ref and block.address_ref != block.ref
        }
        if not renamed:
            return text
        return _BLOCK_ADDRESS.sub(lambda found: renamed.get((found[1], found[2]), found[0]), text)

    def global_text(self, symbol: GlobalValue) -> str:
        if not isinstance(symbol, Function):
            return symbol.source if symbol.source and not self.reprint else _variable(symbol)
        if symbol.source and not symbol.version and not self.reprint:
            return symbol.source + symbol.body
        if symbol.is_declaration:
            return _header(symbol)
        return "".join(self.definition(symbol))

    def definition(self, symbol: Function) -> tuple[str, str]:
        """The header and the body of a function that has changed."""
        self.rewritten.append(symbol)
        labels = [block.ref for block in symbol.blocks]
        settle_names(symbol)
        if labels != [block.ref for block in symbol.blocks]:
            symbol.note_edges_changed()  # so that the comments which list predecessors are not copied
        header = symbol.source if symbol.source and symbol.body and not self.reprint else _header(symbol)
        return header, _BodyWriter(self, symbol).write()


class _BodyWriter:
    def __init__(self, writer: _ModuleWriter, function: Function) -> None:
        self.writer = writer
        self.function = function
        self.copying = not writer.reprint
        self.source = function.body.split("\n") if self.copying else [""]
        self.lines: list[str] = []

    def write(self) -> str:
        source = self.source
        self.lines.append(source[0] if len(source) > 1 and _is_comment(source[0]) else self.writer.line_end)
        for block in self.function.blocks:
            self._label(block)
            inst = block.first
            while inst is not None:
                if inst.lead and self.copying:
                    self._copy_comments(inst.line, inst.lead)
                if inst.debug_records is not None:
                    for record in inst.debug_records:
                        self._record(record)
                if inst.span and self.copying:
                    self._copy(inst.line, inst.span)
                else:
                    self._add(spell_instruction(inst, "  "))
                inst = inst.next
        last = len(source) - 1
        first = last
        while first > 1 and source[last].strip() == "}" and _is_comment(source[first - 1]):
            first -= 1
        self.lines += [*source[first:last], "}"]
        return "\n".join(self.lines)

    def _add(self, text: str) -> None:
        end = self.writer.line_end
        self.lines.append(text.replace("\n", end + "\n") + end if end else text)

    def _copy(self, line: int, count: int) -> None:
        first = line - self.function.body_line
        for index in range(first, first + count):
            self.lines.append(self.source[index])

    def _copy_comments(self, line: int, count: int) -> None:
        end = line - self.function.body_line
        comments = self.source[end - count : end]
        if not any(comment.startswith(_OLD_LABEL) for comment in comments):
            self.lines += comments

    def _record(self, record: DebugRecord) -> None:
        if record.span and self.copying:
            self._copy(record.line, record.span)
            return
        if record.as_call:
            self.writer.debug_calls[record.kind] = None
        self._add("  " + spell_record(record))

    def _label(self, block: Block) -> None:
        function = self.function
        is_entry = block is function.entry
        if block.lead and self.copying:
            self._copy_comments(block.line, block.lead)
        elif not is_entry and not (block.span and self.copying):
            self._add("")
        if block.span and self.copying:
            text = self.source[block.line - function.body_line]
            if not function.edge_version or "preds" not in text:
                self.lines.append(text)
                return
        if not is_numbered(block.ref) or block.line:
            self._add(block.ref[1:] + ":")
        elif not is_entry:
            # Before LLVM 9 a numbered block has no label, only a comment.
            self._add(f"{_OLD_LABEL}{block.ref[1:]}:" if function.module.typed_pointers else block.ref[1:] + ":")


def _is_comment(line: str) -> bool:
    return line.lstrip()[:1] in ("", ";")


def _header(function: Function) -> str:
    declared = function.is_declaration
    # Before LLVM 10 a parameter's number cannot be written out.
    hides_numbers = declared or function.module.typed_pointers
    parameters = [
        words(a.type.text, a.attributes.text, "" if hides_numbers and is_numbered(a.ref) else a.ref)
        for a in function.arguments
    ]
    if function.signature.variadic:
        parameters.append("...")
    attachments = " ".join([clause for clause in function.clauses if clause.startswith("!")])
    return words(
        words("declare", attachments) if declared else "define",
        " ".join(function.keywords),
        function.convention,
        function.result_attributes.text,
        function.signature.result.text,
        f"{function.ref}({', '.join(parameters)})",
        " ".join(function.qualifiers),
        function.attributes.text,
        " ".join([clause for clause in function.clauses if not clause.startswith("!")]),
        "" if declared else words(attachments, "{"),
    )


def _variable(symbol: GlobalValue) -> str:
    keywords = [word for word in symbol.keywords if word != "externally_initialized"]
    attributes = ""
    if isinstance(symbol, GlobalAlias):
        keywords += [symbol.kind, f"{symbol.value_type.text},", _aliasee(symbol)]
    elif isinstance(symbol, GlobalVariable):
        keywords.append(f"addrspace({symbol.type.space})" if symbol.type.space else "")
        keywords += [word for word in symbol.keywords if word == "externally_initialized"]
        keywords += ["constant" if symbol.is_constant else "global", symbol.value_type.text]
        keywords.append("" if symbol.initializer is None else symbol.initializer.ref)
        attributes = symbol.attributes.text
    return words(", ".join([f"{symbol.ref} = {words(*keywords)}", *symbol.clauses]), attributes)


def _aliasee(alias: GlobalAlias) -> str:
    target = alias.aliasee
    assert target is not None
    is_bare = target.ref.startswith(("bitcast", "addrspacecast", "inttoptr", "getelementptr"))
    return target.ref if is_bare else f"{target.type.text} {target.ref}"

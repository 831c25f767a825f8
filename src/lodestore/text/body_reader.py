"""Reading a function's body: its blocks, and which lines spell each instruction."""

from __future__ import annotations

import re
from typing import Final

from lodestore.ir.block import Block
from lodestore.ir.debug import DebugRecord
from lodestore.ir.dominators import DominatorTree
from lodestore.ir.errors import InvalidIRError
from lodestore.ir.function import Function
from lodestore.ir.instruction import Instruction
from lodestore.ir.types import VOID
from lodestore.ir.verifier import find_violation
from lodestore.text.instruction_reader import InstructionReader
from lodestore.text.lexer import ParseError, locate, tokenize_exactly, tokenize_lines

_PIECE: Final = 6000
_END_OF_BLOCK: Final = re.compile(r'\n  br [^\n;"]*+(?=\n\n[-\w$.]++:)', re.ASCII)


class _Lines:
    """Follows the parser down the lines. After `locate`, its fields describe the tokens just read."""

    __slots__ = ("ends", "first_line", "index", "lead", "line", "reusable", "span")

    def __init__(self, ends: list[int], first_line: int, reusable: bool) -> None:
        self.ends = ends
        self.first_line = first_line
        self.reusable = reusable
        self.index = 0
        self.line = 0
        self.lead = 0
        self.span = 0

    def locate(self, start: int, end: int) -> None:
        ends = self.ends
        previous = first = self.index
        while ends[first] <= start:
            first += 1
        last = first
        while ends[last] < end:
            last += 1
        self.index = last
        self.line = self.first_line + first
        has_own_lines = self.reusable and first > previous and ends[last] == end
        self.span = last - first + 1 if has_own_lines else 0
        self.lead = first - previous - 1 if has_own_lines else 0


def _end_of_piece(text: str, begin: int) -> int:
    """A long body is read a few blocks at a time, so that its tokens stay in the processor's cache."""
    found = _END_OF_BLOCK.search(text, begin + _PIECE) if len(text) > begin + _PIECE else None
    return len(text) if found is None else found.end()


class BodyReader(InstructionReader):
    def body(self, function: Function) -> None:
        """Parse `function.body` into blocks, and verify them. Raises InputError."""
        try:
            self._read_body(function, False)
            return
        except ParseError:
            function.forget_blocks()
        try:
            self._read_body(function, True)
        except ParseError as error:
            text = function.source + function.body
            raise locate(error, self.module.path, text, len(function.source), len(text), function.line) from None

    def _read_body(self, function: Function, exactly: bool) -> None:
        self.start_function()
        for argument in function.arguments:
            self.define(argument.ref, argument, 0)
        starts: dict[Instruction, int] | None = {} if exactly else None
        text, line, begin = function.body, function.body_line, 0
        while True:
            end = len(text) if exactly else _end_of_piece(text, begin)
            tokens, ends = tokenize_exactly(text) if exactly else tokenize_lines(text[begin:end])
            self.start(tokens)
            lines = _Lines(ends, line, not exactly)
            if end == len(text):
                break
            while self.peek():
                self._read_block(function, lines, starts)
            line, begin = line + len(ends) - 1, end
        while not function.blocks or self.peek() not in ("}", "uselistorder"):
            self._read_block(function, lines, starts)
        if self.accept("}") and self.peek():
            raise self.expected("a definition or a declaration")
        if tokens[ends[-1] - 1] != "}":
            raise ParseError(ends[-1], "expected '}'")
        for ref, index in self.pending.items():
            raise ParseError(index, f"'{ref}' is never defined")
        function.first_dominators = DominatorTree(function)
        violation = find_violation(function, function.first_dominators)
        if violation is not None:
            raise ParseError(0 if starts is None else starts[violation.inst], violation.rule)
        self.start([])
        self.start_function()

    def _read_block(self, function: Function, lines: _Lines, starts: dict[Instruction, int] | None) -> None:
        tokens = self.tokens
        block = self._label(lines)
        block.parent = function
        function.blocks.append(block)
        records: list[DebugRecord] | None = None
        while True:
            start = self.position
            ref = tokens[start]
            if ref.startswith("%"):
                self.position += 1
                self.expect("=")
            else:
                record = self.debug_record()
                if record is not None:
                    lines.locate(start, self.position)
                    record.line = lines.line
                    record.span = lines.span
                    records = [] if records is None else records
                    records.append(record)
                    continue
                if ref.endswith(":") or ref == "}":
                    raise ParseError(start, "the block before this has no terminator")
                ref = ""
            try:
                inst = self.instruction()
            except InvalidIRError as error:
                raise ParseError(start, str(error)) from None
            if inst.type is not VOID:
                self.define(ref, inst, start)
            elif ref:
                raise ParseError(start, "an instruction without a result cannot have a name")
            lines.locate(start, self.position)
            inst.line = lines.line
            inst.span = lines.span
            inst.lead = lines.lead
            inst.debug_records = records
            records = None
            block.link(inst, None)
            if starts is not None:
                starts[inst] = start
            if inst.is_terminator:
                return

    def _label(self, lines: _Lines) -> Block:
        start = self.position
        token = self.peek()
        if not token.endswith(":"):
            return self.define_block("", start)
        self.position += 1
        name = token[:-1]
        # A label may start with a digit without being a number, but a value's name may not.
        block = self.define_block(f'%"{name}"' if name[:1].isdigit() and not name.isdigit() else "%" + name, start)
        lines.locate(start, self.position)
        block.line = lines.line
        block.span = lines.span
        block.lead = lines.lead
        return block

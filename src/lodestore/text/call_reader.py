"""Reading calls, debug records, and the rare instructions that are kept as text around their operands."""

from __future__ import annotations

from typing import Final

from lodestore.ir.attributes import Attributes
from lodestore.ir.calls import Call
from lodestore.ir.constants import InlineAsm, intern, metadata_operand
from lodestore.ir.control import Special
from lodestore.ir.debug import VALUE_SLOT, DebugRecord
from lodestore.ir.function import Function
from lodestore.ir.names import unquote
from lodestore.ir.types import METADATA, TOKEN, VOID, FunctionType, Type, function_type
from lodestore.ir.values import Value
from lodestore.text.lexer import ParseError
from lodestore.text.operand_reader import OperandReader

#: How many fields each kind of debug record has, without its location.
DEBUG_FIELDS: Final = {"value": 3, "declare": 3, "declare_value": 3, "addr": 3, "assign": 6, "label": 1}
SPECIAL_OPCODES: Final = frozenset(
    "landingpad resume catchswitch catchpad cleanuppad catchret cleanupret va_arg indirectbr".split()
)
_ASM_WORDS: Final = ("asm", "sideeffect", "alignstack", "inteldialect", "unwind")


class CallReader(OperandReader):
    def call(self, opcode: str, tail: str) -> Call:
        flags = self.flags()
        convention = self.convention()
        result_attributes = self.value_attributes()
        space = self.address_space(self.module.layout.program_space)
        type = self.type()
        # The callee's type is known only from the arguments, so it is read after them.
        callee_position = self.position
        self._pass_callee()
        operands: list[Value] = []
        types: list[Type] = []
        argument_attributes: list[Attributes] = []
        self.expect("(")
        while not self.accept(")"):
            if operands:
                self.expect(",")
            if tail == "musttail" and self.accept("..."):
                self.expect(")")
                break
            types.append(self.type())
            argument_attributes.append(self.value_attributes())
            operands.append(self._argument(types[-1]))
        attributes = self.function_attributes()
        bundles = self._bundles(operands) if self.peek() == "[" else None
        if opcode != "call":
            self._destinations(opcode, operands)
        end = self.position
        self.position = callee_position
        signature = type if isinstance(type, FunctionType) else self._signature(type, types)
        operands.append(self._callee(signature, space))
        self.position = end
        call = Call(opcode, signature, operands, argument_attributes, flags)
        call.tail = tail
        call.convention = convention
        call.result_attributes = result_attributes
        call.attributes = attributes
        if bundles:
            call.bundles = bundles
        return call

    def _signature(self, result: Type, parameters: list[Type]) -> FunctionType:
        callee = self.module.symbols.get(self.peek())
        if isinstance(callee, Function):
            own = callee.signature
            if own.result is result and not own.variadic and own.parameters == parameters:
                return own
        return function_type(result, parameters)

    def _argument(self, type: Type) -> Value:
        if type is not METADATA:
            return self.value(type)
        start = self.position
        values: list[Value] = []
        text = self.metadata_argument(values)
        if values and text != VALUE_SLOT:
            raise ParseError(start, "only debug records take a '!DIArgList'")
        return values[0] if values else metadata_operand(text)

    def _pass_callee(self) -> None:
        token = self.peek()
        if token.startswith(("@", "%")) or token in ("null", "undef", "poison", "zeroinitializer"):
            self.position += 1
        elif token == "asm":
            while self.peek() in _ASM_WORDS:
                self.position += 1
            self.string()
            self.expect(",")
            self.string()
        elif token in ("dso_local_equivalent", "no_cfi"):
            self.position += 2
        elif token.isidentifier():
            while self.peek().isidentifier():
                self.position += 1
            self.skip_brackets()
        else:
            raise self.expected("a function to call")

    def _callee(self, signature: FunctionType, space: int) -> Value:
        type = self.module.pointer_to(signature, space)
        token = self.peek()
        start = self.position
        if token == "asm":
            self._pass_callee()
            words = self.tokens[start : self.position]
            return intern(InlineAsm(type, self.text_since(start), "sideeffect" in words))
        if token.startswith("@llvm.") and token not in self.module.symbols:
            # Since LLVM 19 an intrinsic needs no declaration.
            self.module.symbols[token] = Function(self.module, token, type, signature, [])
        return self.value(type)

    def _bundles(self, operands: list[Value]) -> list[tuple[str, int]]:
        bundles: list[tuple[str, int]] = []
        self.expect("[")
        while not bundles or self.accept(","):
            tag = unquote(self.string())
            first = len(operands)
            self.expect("(")
            while not self.accept(")"):
                if len(operands) > first:
                    self.expect(",")
                start = self.position
                type = self.type()
                operands.append(self._argument(type))
                if operands[-1].type is not type:
                    raise ParseError(start, "a bundle cannot wrap a value in metadata")
            bundles.append((tag, len(operands) - first))
        self.expect("]")
        return bundles

    def _destinations(self, opcode: str, operands: list[Value]) -> None:
        self.expect("to")
        operands.append(self.label())
        if opcode == "invoke":
            self.expect("unwind")
            operands.append(self.label())
            return
        self.expect("[")
        first = len(operands)
        while not self.accept("]"):
            if len(operands) > first:
                self.expect(",")
            operands.append(self.label())

    def debug_record(self) -> DebugRecord | None:
        """The debug record here, in either of its spellings, if there is one."""
        tokens = self.tokens
        token = tokens[self.position]
        if token != "call" and token != "tail":
            if not token.startswith("#dbg_") or token[5:] not in DEBUG_FIELDS:
                return None
            self.position += 1
            return self._debug_fields(token[5:], "")
        callee = self.position + (3 if token == "tail" else 2)
        if not tokens[callee].startswith("@llvm.dbg.") or tokens[callee - 2 : callee] != ["call", "void"]:
            return None
        kind = tokens[callee][len("@llvm.dbg.") :]
        declared = self.module.symbols.get(tokens[callee])
        # The forms from before LLVM 6 have other arguments, and stay plain calls.
        if kind not in DEBUG_FIELDS or (
            isinstance(declared, Function) and len(declared.arguments) != DEBUG_FIELDS[kind]
        ):
            return None
        self.position = callee + 1
        return self._debug_fields(kind, "tail call" if token == "tail" else "call")

    def _debug_fields(self, kind: str, as_call: str) -> DebugRecord:
        start = self.position
        fields: list[str] = []
        values: list[Value] = []
        self.expect("(")
        while not fields or self.accept(","):
            if as_call:
                self.expect("metadata")
            fields.append(self.metadata_argument(values))
        self.expect(")")
        location = "" if as_call else fields.pop()
        if len(fields) != DEBUG_FIELDS[kind] or VALUE_SLOT in location:
            raise ParseError(start, f"a debug {kind} record has the wrong number of operands")
        suffix = ""
        if as_call:
            attributes = self.function_attributes().text
            suffix = " " + attributes if attributes else ""
            while self.accept(","):
                name, node = self.take(), self.metadata_node()
                if name == "!dbg":
                    location = node
                else:
                    suffix += f", {name} {node}"
        record = DebugRecord(kind, fields, values, location, as_call)
        record.call_suffix = suffix
        return record

    def special(self, opcode: str) -> Special:
        text = _Template(self, opcode)
        type = VOID
        if opcode == "landingpad":
            type = text.type()
            if self.peek() == "cleanup":
                text.word("cleanup")
            while self.peek() in ("catch", "filter"):
                text.word(self.peek())
                text.operand(text.type())
        elif opcode in ("resume", "va_arg", "indirectbr"):
            text.operand(text.type())
            if opcode != "resume":
                text.word(",")
                if opcode == "va_arg":
                    type = text.type()
                else:
                    text.operand_list()
        else:
            type = VOID if opcode.endswith("ret") else TOKEN
            text.word("within" if type is TOKEN else "from")
            text.operand(TOKEN)
            if type is TOKEN:
                text.operand_list()
            if not opcode.endswith("pad"):
                text.word("to" if opcode == "catchret" else "unwind")
                if self.peek() == "to":
                    text.word("to")
                    text.word("caller")
                else:
                    text.operand(text.type())
        return Special(opcode, type, text.operands, text.pieces)


class _Template:
    """Reads on, collecting the text between operands."""

    def __init__(self, reader: CallReader, opcode: str) -> None:
        self.reader = reader
        self.pieces = [opcode]
        self.operands: list[Value] = []

    def word(self, word: str) -> None:
        self.reader.expect(word)
        self.pieces[-1] += word if word in ",]" else " " + word

    def type(self) -> Type:
        type = self.reader.type()
        self.pieces[-1] += type.text if self.pieces[-1].endswith("[") else " " + type.text
        return type

    def operand(self, type: Type) -> None:
        self.pieces[-1] += " "
        self.operands.append(
            metadata_operand(self.reader.metadata_node()) if type is METADATA else self.reader.value(type)
        )
        self.pieces.append("")

    def operand_list(self) -> None:
        self.word("[")
        first = len(self.operands)
        while self.reader.peek() != "]":
            if len(self.operands) > first:
                self.word(",")
            self.operand(self.type())
        self.word("]")

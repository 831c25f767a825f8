"""Reading constants and metadata references."""

from __future__ import annotations

import re
import struct
from typing import Final

from lodestore.ir import constants as make
from lodestore.ir.constants import (
    BlockAddress,
    Constant,
    ConstExpr,
    ConstFloat,
    ConstSplat,
    ConstString,
    intern,
)
from lodestore.ir.errors import InvalidIRError
from lodestore.ir.flags import FLAG_BY_WORD
from lodestore.ir.function import Function
from lodestore.ir.module import Module
from lodestore.ir.operations import CAST_OPCODES, FLOAT_OPCODES, INTEGER_OPCODES, gep_result_type
from lodestore.ir.typecheck import is_storable, is_valid_cast
from lodestore.ir.types import (
    BFLOAT,
    DOUBLE,
    FLOAT,
    HALF,
    I1,
    I8,
    LABEL,
    TOKEN,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    RawType,
    StructType,
    Type,
    VectorType,
)
from lodestore.text.lexer import ParseError
from lodestore.text.type_reader import TypeReader, is_number

_DECIMAL: Final = re.compile(r"[-+]?[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?")
_DOUBLE_BITS: Final = re.compile(r"0x[0-9a-fA-F]{1,16}")
_OTHER_FLOAT: Final = re.compile(
    r"(?:0x[KLMHR]|f0x)[0-9a-fA-F]+|[-+](?:inf|qnan|nan|snan)|[-+]?0x[0-9a-fA-F]*\.[0-9a-fA-F]*[pP][-+]?[0-9]+"
)
_HEX_INTEGER: Final = re.compile(r"[us]0x[0-9a-fA-F]+")
_OTHER_EXPRESSIONS: Final = frozenset(
    "icmp fcmp select fneg extractelement insertelement shufflevector extractvalue insertvalue ptrauth".split()
)


class ConstantReader(TypeReader):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.block_addresses: list[BlockAddress] = []

    def flags(self) -> int:
        flags = 0
        while (flag := FLAG_BY_WORD.get(self.tokens[self.position])) is not None:
            flags |= flag
            self.position += 1
        return flags

    def metadata_node(self) -> str:
        """A reference to a node, or a node written in place."""
        token = self.tokens[self.position]
        start = self.position
        if token == "!DIExpression" and self.tokens[start + 1] == "(" and self.tokens[start + 2] == ")":
            self.position += 3
            return "!DIExpression()"
        node = self.module.metadata.defined.get(token)
        if node is not None:
            self.position += 1
            return node
        if token.startswith("!") and is_number(token[1:]):
            raise ParseError(start, f"metadata '{token}' is never defined")
        self.accept("distinct")
        if not self.peek().startswith("!"):
            raise self.expected("metadata")
        if not self.take().startswith('!"'):
            self.skip_brackets()
        text = self.text_since(start)
        if "\0" in text:  # which marks the place of a value in a debug record
            raise ParseError(start, "metadata cannot hold a zero byte")
        return text

    def typed_constant(self) -> Constant:
        return self.constant(self.type())

    def self_typed_constant(self) -> Constant:
        """A cast or a getelementptr without a type before it."""
        return self._gep() if self.peek() == "getelementptr" else self._cast()

    def constant(self, type: Type) -> Constant:
        token = self.tokens[self.position]
        known = self.module.symbols.get(token) if token.startswith("@") else type.constants.get(token)
        if known is not None and known.type is type:
            self.position += 1
            return known
        start = self.position
        if token.startswith("@"):
            if known is None:
                raise ParseError(start, f"'{token}' is never defined")
            raise ParseError(start, f"'{token}' has type '{known.type}', not '{type}'")
        self.nest()
        made = self._literal(token, type) or self._compound(token, type)
        self.depth -= 1
        if made.type is not type:
            raise ParseError(start, f"this constant has type '{made.type}', not '{type}'")
        return made

    def _literal(self, token: str, type: Type) -> Constant | None:
        made: Constant | None = None
        if isinstance(type, (IntType, RawType)):
            made = _integer(token, type)
        elif isinstance(type, FloatType):
            made = _float(token, type)
            if made is not None and token.endswith(("+nan", "-nan", "snan")):
                self.position += 1
                self.skip_brackets()
                return intern(ConstFloat(type, self.text_since(self.position - 4), None))
        elif (token == "null" and isinstance(type, PointerType)) or (token == "none" and type is TOKEN):
            made = make.zero(type) if token == "null" else intern(Constant(type, token))
        elif token.startswith('c"') and isinstance(type, ArrayType) and type.element is I8:
            made = string = intern(ConstString(type, token))
            if len(string.data) != type.count:
                raise ParseError(self.position, f"this string has {len(string.data)} bytes, not {type.count}")
        if made is None and (is_storable(type) or type.is_aggregate or type is TOKEN):
            if token == "zeroinitializer":
                made = make.zero(type)
            elif token in ("undef", "poison"):
                made = make.undef(type) if token == "undef" else make.poison(type)
        if made is not None:
            self.position += 1
        return made

    def _compound(self, token: str, type: Type) -> Constant:
        if token in ("{", "[", "<"):
            return self._aggregate(type)
        if token in CAST_OPCODES:
            return self._cast()
        if token == "getelementptr":
            return self._gep()
        if token in INTEGER_OPCODES or token in FLOAT_OPCODES or token in _OTHER_EXPRESSIONS:
            return self._expression(type)
        if token == "splat" and isinstance(type, VectorType):
            self.position += 1
            self.expect("(")
            element = self.typed_constant()
            self.expect(")")
            return intern(ConstSplat(type.with_scalar(element.type), f"splat ({element})", [element]))
        if token in ("dso_local_equivalent", "no_cfi"):
            self.position += 1
            target = self.constant(type)
            return intern(Constant(type, f"{token} {target.ref}", [target]))
        if token == "blockaddress":
            return self._block_address(type)
        raise self.expected("a label" if type is LABEL else f"a value of type '{type}'")

    def _aggregate(self, type: Type) -> Constant:
        start = self.position
        if isinstance(type, StructType):
            opening, closing, count = ("<{", "}>", len(type.fields)) if type.packed else ("{", "}", len(type.fields))
        elif isinstance(type, ArrayType):
            opening, closing, count = "[", "]", type.count
        elif isinstance(type, VectorType):
            opening, closing, count = "<", ">", type.count
        else:
            raise self.expected(f"a value of type '{type}'")
        for mark in opening:
            self.expect(mark)
        elements: list[Constant] = []
        while self.peek() != closing[0]:
            if elements:
                self.expect(",")
            position = self.position
            element = self.typed_constant()
            if len(elements) < count and element.type is not type.member(len(elements)):
                raise ParseError(position, f"this element must have type '{type.member(len(elements))}'")
            elements.append(element)
        for mark in closing:
            self.expect(mark)
        if len(elements) != count:
            raise ParseError(start, f"'{type}' has {count} elements, not {len(elements)}")
        return make.const_aggregate(type, elements)

    def _cast(self) -> Constant:
        start = self.position
        opcode = self.take()
        self.expect("(")
        source = self.typed_constant()
        self.expect("to")
        type = self.type()
        self.expect(")")
        if not is_valid_cast(opcode, source.type, type):
            raise ParseError(start, f"'{opcode}' cannot turn '{source.type}' into '{type}'")
        return make.const_cast(opcode, source, type)

    def _gep(self) -> Constant:
        start = self.position
        self.position += 1
        flags = self.flags()
        ranged = self.accept("inrange")
        if ranged:
            self.skip_brackets()
        self.expect("(")
        source_type = self.type()
        operands: list[Constant] = []
        while not operands or self.peek() != ")":
            self.expect(",")
            ranged |= self.accept("inrange")
            operands.append(self.typed_constant())
        self.position += 1
        try:
            type = gep_result_type(source_type, list(operands))
        except InvalidIRError as error:
            raise ParseError(start, str(error)) from None
        if ranged:
            return intern(ConstExpr(type, self.text_since(start), "getelementptr", operands, flags, source_type))
        return make.const_gep(type, source_type, operands, flags)

    def _expression(self, type: Type) -> Constant:
        start = self.position
        opcode = self.take()
        flags = self.flags()
        if opcode in ("icmp", "fcmp"):
            self.take()
        head = self.text_since(start)
        self.expect("(")
        operands = [self.typed_constant()]
        parts = [str(operands[0])]
        while self.accept(","):
            if is_number(self.peek()):
                parts.append(self.take())
            else:
                operands.append(self.typed_constant())
                parts.append(str(operands[-1]))
        self.expect(")")
        if opcode not in _OTHER_EXPRESSIONS and [operand.type for operand in operands] != [type, type]:
            raise ParseError(start, f"'{opcode}' needs two operands of type '{type}'")
        return intern(ConstExpr(type, f"{head} ({', '.join(parts)})", opcode, operands, flags))

    def _block_address(self, type: Type) -> Constant:
        self.position += 1
        self.expect("(")
        function = self.module.symbols.get(self.peek())
        if not isinstance(function, Function):
            raise self.expected("a function")
        self.position += 1
        self.expect(",")
        if not self.peek().startswith("%"):
            raise self.expected("a label")
        address = intern(BlockAddress(type, function, self.take()))
        self.expect(")")
        self.block_addresses.append(address)
        return address


def _integer(token: str, type: Type) -> Constant | None:
    if token in ("true", "false") and type is I1:
        return make.TRUE if token == "true" else make.FALSE
    if is_number(token.removeprefix("-")):
        number = int(token)
    elif _HEX_INTEGER.fullmatch(token):
        number = int(token[3:], 16)
        if token[0] == "s" and number:
            number -= 1 << number.bit_length()  # LLVM takes the highest set bit for the sign
    else:
        return None
    return make.const_int(type, number) if isinstance(type, IntType) else intern(Constant(type, token))


def _float(token: str, type: Type) -> Constant | None:
    if _DECIMAL.fullmatch(token):
        value = float(token)
    elif _DOUBLE_BITS.fullmatch(token):
        value = struct.unpack(">d", int(token, 16).to_bytes(8, "big"))[0]
    else:
        return intern(ConstFloat(type, token, None)) if _OTHER_FLOAT.fullmatch(token) else None
    if value == value and type in (HALF, BFLOAT, FLOAT, DOUBLE) and _is_exact(value, type):
        return make.const_float(type, value)
    return intern(ConstFloat(type, token, None))


def _is_exact(value: float, type: Type) -> bool:
    """Whether `type` holds `value`; LLVM 23 rounds the decimals that it does not."""
    if type is BFLOAT:
        return value == 0
    code = "e" if type is HALF else "f" if type is FLOAT else "d"
    try:
        return bool(struct.unpack(">" + code, struct.pack(">" + code, value))[0] == value)
    except OverflowError:
        return False

"""The token cursor, and the reading of types."""

from __future__ import annotations

from typing import Final

from lodestore.ir.module import Module
from lodestore.ir.typecheck import is_storable
from lodestore.ir.types import (
    KEYWORD_TYPES,
    PTR,
    VOID,
    ArrayType,
    FunctionType,
    StructType,
    Type,
    array_type,
    byte_type,
    function_type,
    int_type,
    pointer_type,
    struct_type,
    target_type,
    vector_type,
)
from lodestore.text.lexer import ParseError, join_tokens

#: How deep types and constants may nest.
NESTING_LIMIT: Final = 200
_WIDEST_INTEGER: Final = 1 << 24
_CLOSERS: Final = {"(": ")", "{": "}", "[": "]"}


def is_number(token: str) -> bool:
    return token.isascii() and token.isdigit() and len(token) < 4000


def nesting_depth(type: Type, known: dict[Type, int], above: int = 0) -> int:
    """How deep aggregates nest in `type`, through named ones too; some number past the limit if it is too deep."""
    if not type.is_aggregate or above > NESTING_LIMIT:
        return int(type.is_aggregate)
    if type not in known:
        known[type] = NESTING_LIMIT + 1  # for when it is met inside itself
        members = type.fields if isinstance(type, StructType) else [type.element] if isinstance(type, ArrayType) else []
        known[type] = 1 + max([nesting_depth(member, known, above + 1) for member in members], default=0)
    return known[type]


class TypeReader:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.tokens: list[str] = []
        self.position = 0
        self.depth = 0
        #: The types that one token spells, the module's named ones among them.
        self.types: dict[str, Type] = dict(KEYWORD_TYPES)

    def start(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.position = 0
        self.depth = 0

    def peek(self) -> str:
        return self.tokens[self.position]

    def take(self) -> str:
        token = self.tokens[self.position]
        if token:
            self.position += 1
        return token

    def accept(self, token: str) -> bool:
        if self.tokens[self.position] == token:
            self.position += 1
            return True
        return False

    def expect(self, token: str) -> None:
        if self.tokens[self.position] != token:
            raise self.expected(f"'{token}'")
        self.position += 1

    def expected(self, what: str) -> ParseError:
        token = self.peek()
        if token == '"':
            return ParseError(self.position, "this string is never closed")
        found = f"found '{token[:40]}'" if token else "but nothing follows"
        return ParseError(self.position, f"expected {what}, {found}")

    def number(self) -> int:
        token = self.tokens[self.position]
        if not is_number(token):
            raise self.expected("a number")
        self.position += 1
        return int(token)

    def string(self) -> str:
        """A string, with its quotes."""
        token = self.peek()
        if len(token) < 2 or not token.startswith('"') or not token.endswith('"'):
            raise self.expected("a string")
        return self.take()

    def skip_brackets(self) -> None:
        """Pass the bracket here and all up to its partner."""
        open_brackets: list[str] = []
        while True:
            token = self.peek()
            if token in _CLOSERS:
                open_brackets.append(_CLOSERS[token])
            elif not open_brackets:
                raise self.expected("an opening bracket")
            elif token in ("", '"', ")", "}", "]"):
                if token != open_brackets[-1]:
                    raise self.expected(f"'{open_brackets[-1]}'")
                open_brackets.pop()
            self.position += 1
            if not open_brackets:
                return

    def text_since(self, start: int) -> str:
        return join_tokens(self.tokens[start : self.position])

    def nest(self) -> None:
        self.depth += 1
        if self.depth > NESTING_LIMIT:
            raise ParseError(self.position, f"types and constants may nest at most {NESTING_LIMIT} deep")

    def address_space(self, default: int) -> int:
        """An optional `addrspace(N)`."""
        if not self.accept("addrspace"):
            return default
        self.expect("(")
        layout = self.module.layout
        symbolic = {'"A"': layout.stack_space, '"G"': layout.globals_space, '"P"': layout.program_space}
        space = symbolic[self.take()] if self.peek() in symbolic else self.number()
        if space >= 1 << 24:
            raise ParseError(self.position - 1, "an address space must fit in 24 bits")
        self.expect(")")
        return space

    def type(self) -> Type:
        type = self.types.get(self.tokens[self.position])
        if type is None:
            type = self._compound_type()
        else:
            self.position += 1
        following = self.tokens[self.position]
        if following == "*" or following == "(" or following == "addrspace":
            return self._derived_type(type)
        return type

    def _derived_type(self, type: Type) -> Type:
        outer = self.depth
        if type is PTR:
            type = pointer_type(self.address_space(0))
        while self.peek() in ("*", "(", "addrspace"):
            self.nest()
            if self.peek() == "(":
                type = self._function_type(type)
                continue
            space = self.address_space(0)
            if self.peek() == "*" and self.module.typed_pointers and type is VOID:
                raise ParseError(self.position, "there are no pointers to 'void': use 'i8*'")
            self.expect("*")
            type = self.module.pointer_to(type, space)
        self.depth = outer
        return type

    def _function_type(self, result: Type) -> FunctionType:
        self.expect("(")
        parameters: list[Type] = []
        variadic = False
        while not variadic and self.peek() != ")":
            if parameters:
                self.expect(",")
            variadic = self.accept("...")
            if not variadic:
                parameters.append(self.type())
        self.expect(")")
        return function_type(result, parameters, variadic)

    def _compound_type(self) -> Type:
        self.nest()
        token = self.peek()
        if token == "{" or (token == "<" and self.tokens[self.position + 1] == "{"):
            type: Type = struct_type(self.struct_fields(), token == "<")
        elif token == "[" or token == "<":
            type = self._sequence_type()
        elif token.startswith("%"):
            type = self.named_type(token)
            self.position += 1
        elif token.startswith(("i", "b")) and is_number(token[1:]):
            bits = int(token[1:])
            if not 0 < bits < _WIDEST_INTEGER:
                raise ParseError(self.position, "this width is out of range")
            type = self.types[self.take()] = int_type(bits) if token[0] == "i" else byte_type(bits)
        elif self.accept("target"):
            type = self._target_type()
        else:
            raise self.expected("a type")
        self.depth -= 1
        return type

    def named_type(self, token: str) -> Type:
        raise ParseError(self.position, f"type '{token}' is never defined")

    def element_type(self) -> Type:
        start = self.position
        type = self.type()
        if not type.is_aggregate and not is_storable(type):
            raise ParseError(start, f"'{type}' cannot be an element of another type")
        return type

    def struct_fields(self) -> list[Type]:
        packed = self.accept("<")
        self.expect("{")
        fields: list[Type] = []
        while self.peek() != "}":
            if fields:
                self.expect(",")
            fields.append(self.element_type())
        self.position += 1
        if packed:
            self.expect(">")
        return fields

    def _sequence_type(self) -> Type:
        start = self.position
        is_vector = self.take() == "<"
        scalable = is_vector and self.accept("vscale")
        if scalable:
            self.expect("x")
        count = self.number()
        self.expect("x")
        element = self.element_type()
        self.expect(">" if is_vector else "]")
        if not is_vector:
            return array_type(count, element)
        if not 0 < count < 1 << 32 or element.is_aggregate or element.scalar is not element:
            raise ParseError(start, "a vector holds one or more numbers or pointers")
        return vector_type(count, element, scalable)

    def _target_type(self) -> Type:
        self.expect("(")
        parts = [self.string()]
        types: list[Type] = []
        while self.accept(","):
            if is_number(self.peek()):
                parts.append(self.take())
            else:
                types.append(self.type())
                parts.append(types[-1].text)
        self.expect(")")
        return target_type(f"target({', '.join(parts)})", types)

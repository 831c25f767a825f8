"""Reading operands inside a function, where a name may be used before it is defined."""

from __future__ import annotations

from lodestore.ir.block import Block
from lodestore.ir.debug import VALUE_SLOT
from lodestore.ir.module import Module
from lodestore.ir.names import PLAIN_NAME, is_numbered, numbered_ref
from lodestore.ir.types import LABEL, Type
from lodestore.ir.values import Value
from lodestore.text.attribute_reader import AttributeReader
from lodestore.text.lexer import ParseError
from lodestore.text.type_reader import is_number


class OperandReader(AttributeReader):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.locals: dict[str, Value] = {}
        #: The names used but not yet defined, each with the index of its first token.
        self.pending: dict[str, int] = {}
        self.next_number = 0

    def start_function(self) -> None:
        self.locals = {}
        self.pending = {}
        self.next_number = 0

    def value(self, type: Type) -> Value:
        token = self.tokens[self.position]
        if not token.startswith("%"):
            return self.constant(type)
        value = self.locals.get(token)
        if value is None:
            value = self.locals[token] = Block(token) if type is LABEL else Value(type, token, [])
            self.pending[token] = self.position
        elif value.type is not type:
            raise ParseError(self.position, f"'{token}' has type '{value.type}', not '{type}'")
        self.position += 1
        return value

    def typed_value(self) -> Value:
        return self.value(self.type())

    def block(self) -> Block:
        block = self.value(LABEL)
        assert isinstance(block, Block)
        return block

    def label(self) -> Block:
        self.expect("label")
        return self.block()

    def claim(self, ref: str, index: int) -> str:
        """Check a name that is being defined, or give the next number in place of an empty one."""
        following = numbered_ref(self.next_number)
        if not ref or ref == following:
            self.next_number += 1
            return following
        if is_numbered(ref) and is_number(ref[1:]):
            number = int(ref[1:])
            if number < self.next_number:
                raise ParseError(index, f"'{ref}' is out of order: the next free number is {self.next_number}")
            self.next_number = number + 1
        elif not PLAIN_NAME.fullmatch(ref, 1) and not ref.startswith('%"'):
            raise ParseError(index, f"'{ref}' is not a valid name")
        return ref

    def define(self, ref: str, value: Value, index: int) -> None:
        value.ref = ref = self.claim(ref, index)
        placeholder = self.locals.setdefault(ref, value)
        if placeholder is value:
            return
        self._settle(ref, placeholder, value.type, index)
        self.locals[ref] = value
        # Not `replace_all_uses_with`, which would count as a change to the text.
        for user in placeholder.users:
            user.exchange(placeholder, value)
            value.add_user(user)
        value.debug_users = placeholder.debug_users
        for record in placeholder.debug_users or []:
            record.values[record.values.index(placeholder)] = value

    def define_block(self, ref: str, index: int) -> Block:
        ref = self.claim(ref, index)
        block = self.locals.get(ref)
        if block is None:
            block = self.locals[ref] = Block(ref)
        else:
            self._settle(ref, block, LABEL, index)
        assert isinstance(block, Block)
        return block

    def _settle(self, ref: str, placeholder: Value, type: Type, index: int) -> None:
        first_use = self.pending.pop(ref, -1)
        if first_use < 0:
            raise ParseError(index, f"'{ref}' is defined twice")
        if placeholder.type is not type:
            raise ParseError(first_use, f"'{ref}' has type '{type}', not '{placeholder.type}'")

    def metadata_argument(self, values: list[Value]) -> str:
        """The text of a metadata argument, with a slot for each value in it, which joins `values`."""
        token = self.tokens[self.position]
        if token == "!DIArgList":
            self.position += 1
            self.expect("(")
            count = 0
            while not self.accept(")"):
                if count:
                    self.expect(",")
                values.append(self.typed_value())
                count += 1
            return f"!DIArgList({', '.join([VALUE_SLOT] * count)})"
        if token.startswith("!") or token == "distinct":
            return self.metadata_node()
        values.append(self.typed_value())
        return VALUE_SLOT

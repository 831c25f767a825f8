"""Modules."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final

from lodestore.ir.attributes import NO_ATTRIBUTES, Attributes
from lodestore.ir.constants import Undef, poison, undef
from lodestore.ir.errors import UsageError
from lodestore.ir.function import Function
from lodestore.ir.globals import GlobalValue, GlobalVariable
from lodestore.ir.layout import DataLayout
from lodestore.ir.metadata import MetadataTable
from lodestore.ir.names import is_numbered, quote, unquote
from lodestore.ir.spelling import spell
from lodestore.ir.types import (
    ArrayType,
    FloatType,
    FunctionType,
    PointerType,
    Scope,
    StructType,
    Type,
    VectorType,
    pointer_type,
)

_GLOBAL_NAME: Final = re.compile(r'@("[^"]*"|[-a-zA-Z$._0-9]+)')
_MANGLED_FLOATS: Final = {"bfloat": "bf16", "ppc_fp128": "ppcf128"}


class Module:
    """`items` is the module in order: its globals, and as strings all the text between them."""

    def __init__(self, path: str = "<string>") -> None:
        self.path = path
        self.triple = ""
        self.layout = DataLayout()
        #: Whether pointers carry their pointee's type, as they did up to LLVM 14.
        self.typed_pointers = False
        self.newline = "\n"
        self.scope = Scope()
        self.metadata = MetadataTable()
        self.items: list[str | GlobalValue] = []
        #: Every global by its spelling (`@f`), intrinsics that are called without a declaration included.
        self.symbols: dict[str, GlobalValue] = {}
        #: Whether a global has been added or removed, or a changed function turned back into text.
        self.reshaped = False

    def __str__(self) -> str:
        return spell(self)

    def reprint(self) -> str:
        """The text with every function and variable printed from its objects, not from the input."""
        return spell(self, reprint=True)

    @property
    def functions(self) -> list[Function]:
        """Definitions and declarations."""
        return [item for item in self.items if isinstance(item, Function)]

    @property
    def definitions(self) -> list[Function]:
        return [function for function in self.functions if not function.is_declaration]

    @property
    def variables(self) -> list[GlobalVariable]:
        return [item for item in self.items if isinstance(item, GlobalVariable)]

    def read_bodies(self) -> None:
        """Read, and so check, every body that is still only text."""
        for function in self.functions:
            function.read_body()

    def function(self, name: str) -> Function:
        found = self.symbols.get("@" + (name if name.isdigit() else quote(name)))
        if not isinstance(found, Function):
            raise UsageError(f"the module has no function called '{name}'")
        return found

    def pointer_to(self, pointee: Type, space: int = 0) -> PointerType:
        """The type of a pointer to `pointee` in this module's dialect."""
        return pointer_type(space, pointee if self.typed_pointers else None)

    def unspecified(self, type: Type) -> Undef:
        """A value for what nothing will read: `poison` where the dialect is sure to have it."""
        return undef(type) if self.typed_pointers else poison(type)

    def fresh_ref(self, name: str) -> str:
        """The spelling of a global name that starts with `name` and is not taken."""
        ref = "@" + quote(name)
        count = 0
        while ref in self.symbols:
            count += 1
            ref = "@" + quote(f"{name}.{count}")
        return ref

    def add(self, new: GlobalValue, after: GlobalValue | None = None) -> None:
        """Put a new global after another, or else after the last."""
        self.metadata.check_open()
        if new.ref in self.symbols:
            raise UsageError(f"the module already has {new.ref}")
        position = len(self.items)
        for index in range(len(self.items) - 1, -1, -1):
            item = self.items[index]
            if item is after or (after is None and isinstance(item, GlobalValue)):
                position = index + 1
                break
        self.items[position:position] = [self.newline * 2, new]
        self.symbols[new.ref] = new
        self.reshaped = True

    def remove(self, old: GlobalValue) -> None:
        """Delete a named global that nothing mentions; see `mentioned_in_text`."""
        if is_numbered(old.ref):
            raise UsageError(f"cannot remove {old.ref}: older dialects allow no gap in the numbers")
        self.items.remove(old)
        del self.symbols[old.ref]
        self.reshaped = True

    def new_function(self, name: str, signature: FunctionType, keywords: Sequence[str] = ()) -> Function:
        """A function without blocks, named `name` or nearly so, that `add` has yet to place."""
        type = self.pointer_to(signature, self.layout.program_space)
        return Function(self, self.fresh_ref(name), type, signature, list(keywords))

    def declare(self, name: str, signature: FunctionType, attributes: Attributes = NO_ATTRIBUTES) -> Function:
        """The function called `name`, which is declared if the module lacks it."""
        known = self.symbols.get("@" + quote(name))
        if known is None:
            function = self.new_function(name, signature)
            function.attributes = attributes
            self.add(function)
            return function
        if not isinstance(known, Function) or known.signature is not signature:
            raise UsageError(f"{known.ref} is in the module already, with type {known.value_type}")
        return known

    def declare_intrinsic(self, base: str, overloads: Sequence[Type], signature: FunctionType) -> Function:
        """An overloaded intrinsic, such as `llvm.smax` for `[I32]`."""
        return self.declare(".".join([base, *map(mangle, overloads)]), signature)

    def mentioned_in_text(self) -> set[str]:
        """The spellings of globals that text we do not parse may refer to: metadata, personalities, comdats."""
        texts = [item if isinstance(item, str) else " ".join(item.clauses) for item in self.items]
        names = _GLOBAL_NAME.findall("\n".join(texts))
        return {"@" + (name if name.isdigit() else quote(unquote(name))) for name in names}


def mangle(type: Type) -> str:
    """How an intrinsic's name spells one of its overloaded types."""
    if isinstance(type, PointerType):
        return f"p{type.space}" + ("" if type.pointee is None else mangle(type.pointee))
    if isinstance(type, VectorType):
        return f"{'nx' if type.scalable else ''}v{type.count}{mangle(type.element)}"
    if isinstance(type, ArrayType):
        return f"a{type.count}{mangle(type.element)}"
    if isinstance(type, FloatType):
        return _MANGLED_FLOATS.get(type.text, f"f{type.bits}")
    if isinstance(type, StructType):
        if type.text.startswith("%"):
            return f"s_{unquote(type.text[1:])}s"
        return f"sl_{''.join(map(mangle, type.fields))}s"
    if isinstance(type, FunctionType):
        parts = "".join(map(mangle, [type.result, *type.parameters]))
        return f"f_{parts}{'vararg' if type.variadic else ''}f"
    return "isVoid" if type.text == "void" else type.text

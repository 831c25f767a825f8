"""Reading a whole module. Entities are taken in the order in which they can depend on each other."""

from __future__ import annotations

import re
from typing import Final

from lodestore.ir.attributes import Attributes
from lodestore.ir.block import Block
from lodestore.ir.function import Function
from lodestore.ir.globals import LINKAGES, GlobalAlias, GlobalValue, GlobalVariable
from lodestore.ir.layout import DataLayout
from lodestore.ir.module import Module
from lodestore.ir.names import unquote
from lodestore.ir.types import VOID, StructType, Type, function_type
from lodestore.text.body_reader import BodyReader
from lodestore.text.lexer import ParseError, locate, tokenize
from lodestore.text.scanner import METADATA_LINES, UNCLOSED, UNKNOWN, Entity, has_typed_pointers, scan
from lodestore.text.type_reader import NESTING_LIMIT, nesting_depth

_KEYWORDS: Final = LINKAGES | frozenset(
    """dso_local dso_preemptable default hidden protected dllimport dllexport thread_local unnamed_addr
    local_unnamed_addr externally_initialized""".split()
)
_STRING_CLAUSES: Final = ("section", "partition", "gc", "code_model")
_CONSTANT_CLAUSES: Final = ("prefix", "prologue", "personality")
_WORD_CLAUSES: Final = (
    "no_sanitize_address",
    "no_sanitize_hwaddress",
    "sanitize_address_dyninit",
    "sanitize_memtag",
)
_MANY_NODES: Final = 1000  # with fewer, compiling the quick check takes longer than the full one
_NODE_DEFINED: Final = re.compile(r"\n(![0-9]+)")


def parse(text: str, path: str = "<string>", lazily: bool = False) -> Module:
    """Read and verify a module. Raises InputError, naming `path`, if the text is malformed.

    `lazily` leaves each function's body, and any error in it, until its blocks are asked for.
    """
    text = text.removeprefix("\ufeff")
    module = Module(path)
    module.typed_pointers = has_typed_pointers(text)
    module.newline = "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
    reader = _ModuleReader(module, text, lazily)
    try:
        reader.read()
    except ParseError as error:
        raise locate(error, path, text, reader.begin, reader.end) from None
    return module


class _ModuleReader(BodyReader):
    def __init__(self, module: Module, text: str, lazily: bool) -> None:
        super().__init__(module)
        self.text = text
        self.lazily = lazily
        #: The part of the text that the tokens come from.
        self.begin = 0
        self.end = 0
        self._aliases: dict[str, Entity] = {}
        #: The entities that become items of their own, though they are only text.
        self._verbatim: dict[Entity, str] = {}
        self._nodes: list[Entity] = []

    def read(self) -> None:
        entities = scan(self.text)
        for entity in entities:
            self._read_independent(entity)
        for entity in entities:
            if entity.kind == "%":
                self._read_type(entity)
        self._check_nesting([entity for entity in entities if entity.kind == "%"])
        for entity in entities:
            if entity.kind == "attributes":
                self._read_group(entity)
        unfinished: dict[Entity, tuple[GlobalValue, list[str], int]] = {}
        for entity in entities:
            if entity.kind in ("@", "define", "declare"):
                unfinished[entity] = (self._read_header(entity), self.tokens, self.position)
        position = 0
        for entity in entities:
            if entity in unfinished:
                symbol, tokens, index = unfinished.pop(entity)
                self._finish(entity, symbol, tokens, index)
                self.module.items += [self.text[position : entity.start], symbol]
                position = entity.end
            elif entity in self._verbatim:
                self.module.items += [self.text[position : entity.start], self._verbatim[entity]]
                position = entity.end
        self.module.items.append(self.text[position:])
        self._resolve_block_addresses()
        self._check_node_references()
        self.text = ""

    def _focus(self, begin: int, end: int) -> None:
        self.begin = begin
        self.end = end

    def _open(self, entity: Entity) -> None:
        self._focus(entity.start, entity.body if entity.kind == "define" else entity.end)
        self.start(tokenize(self.text[self.begin : self.end]))

    def _close(self) -> None:
        if self.peek():
            raise self.expected("a definition or a declaration")

    def _read_independent(self, entity: Entity) -> None:
        """Read what needs nothing else to be known, and note the names of types."""
        kind = entity.kind
        if kind in ("!", METADATA_LINES):
            self._nodes.append(entity)
        if kind == METADATA_LINES:
            lines = self._verbatim[entity] = self.text[entity.start : entity.end]
            self.module.metadata.define_lines(_NODE_DEFINED.findall("\n" + lines), lines)
            return
        if kind == UNCLOSED:
            self._focus(entity.body - 1, entity.body)
            raise ParseError(0, "the file ends before this '{' is closed")
        if kind.startswith("uselistorder"):
            self._verbatim[entity] = self.text[entity.start : entity.end]
        if kind not in ("!", "%", "$", "target", "source_filename", UNKNOWN):
            return
        self._open(entity)
        if kind == UNKNOWN:
            raise self.expected("LLVM IR: a definition or a declaration")
        name = self.take()
        if kind == "target":
            name = self.take()
        self.expect("=")
        if kind == "%":
            self._name_type(name, entity)
            return
        if kind == "!":
            self._read_node(name)
        elif kind == "$":
            self.expect("comdat")
            self.take()
        elif name == "datalayout":
            try:
                self.module.layout = DataLayout(unquote(self.string()))
            except ValueError as error:
                raise ParseError(self.position - 1, str(error)) from None
        elif name == "triple":
            self.module.triple = unquote(self.string())
        else:
            self.string()
        self._close()

    def _read_node(self, name: str) -> None:
        metadata = self.module.metadata
        definition = self.metadata_node()
        if name[1:].isdigit():
            metadata.define(name, definition)
        else:
            metadata.named.setdefault(name[1:], []).extend(metadata.operands(definition))

    def _name_type(self, name: str, entity: Entity) -> None:
        self.expect("type")
        if name in self.types or name in self._aliases:
            raise ParseError(0, f"type '{name}' is defined twice")
        if self.peek() in ("{", "opaque") or self.tokens[self.position + 1] == "{":
            self.types[name] = StructType(name, self.module.scope, [], self.peek() == "<", True)
        else:
            self._aliases[name] = entity

    def _read_type(self, entity: Entity) -> None:
        self._open(entity)
        name = self.peek()
        named = self.types.get(name)
        if named is None:
            self.named_type(name)
        elif isinstance(named, StructType) and named.text == name:
            self.position = 3
            if not self.accept("opaque"):
                named.fields = self.struct_fields()
                named.opaque = False
            self._close()

    def named_type(self, token: str) -> Type:
        """A name for a type that is no struct, which is read when first needed."""
        entity = self._aliases.pop(token, None)
        if entity is None:
            return super().named_type(token)
        begin, end, tokens, position, depth = self.begin, self.end, self.tokens, self.position, self.depth
        self._open(entity)
        self.position, self.depth = 3, depth + 1
        type = self.types[token] = self.type()
        self._close()
        self.begin, self.end, self.tokens, self.position, self.depth = begin, end, tokens, position, depth
        return type

    def _check_nesting(self, definitions: list[Entity]) -> None:
        depths: dict[Type, int] = {}
        for entity in definitions:
            self._open(entity)
            if nesting_depth(self.types[self.peek()], depths) > NESTING_LIMIT:
                raise ParseError(0, f"this type contains itself, or nests more than {NESTING_LIMIT} deep")

    def _read_group(self, entity: Entity) -> None:
        self._open(entity)
        self.take()
        if not self.peek().startswith("#"):
            raise self.expected("the number of an attribute group")
        name = self.take()
        self.expect("=")
        self.expect("{")
        self.groups[name] = self.group()
        self.expect("}")
        self._close()

    def _keywords(self) -> list[str]:
        keywords: list[str] = []
        while self.peek() in _KEYWORDS:
            start = self.position
            self.position += 1
            if self.peek() == "(":
                self.skip_brackets()
            keywords.append(self.text_since(start))
        return keywords

    def _read_header(self, entity: Entity) -> GlobalValue:
        """Read as far as the global's type, so that all can refer to each other afterwards."""
        self._open(entity)
        symbol = self._variable_header() if entity.kind == "@" else self._function_header()
        if symbol.ref in self.module.symbols:
            raise ParseError(self.tokens.index(symbol.ref), f"'{symbol.ref}' is defined twice")
        self.module.symbols[symbol.ref] = symbol
        symbol.line = entity.line
        return symbol

    def _variable_header(self) -> GlobalValue:
        ref = self.take()
        self.expect("=")
        keywords = self._keywords()
        space = self.address_space(0)
        keywords += self._keywords()
        if self.peek() not in ("global", "constant", "alias", "ifunc"):
            raise self.expected("'global' or 'constant'")
        kind = self.take()
        type = self.element_type() if kind in ("global", "constant") else self.type()
        if kind in ("global", "constant"):
            return GlobalVariable(
                self.module, ref, self.module.pointer_to(type, space), type, keywords, kind != "global"
            )
        self.expect(",")
        return GlobalAlias(self.module, ref, self.module.pointer_to(type, self._aliasee_space()), type, keywords, kind)

    def _aliasee_space(self) -> int:
        start = self.position
        if self.peek() in ("bitcast", "addrspacecast", "inttoptr"):
            self.position += 1
            self.skip_brackets()
            self.position = max(i for i in range(start, self.position) if self.tokens[i] == "to" or i == start) + 1
        elif self.peek() == "getelementptr":
            self.position += 1
            self.flags()
            if self.accept("inrange"):
                self.skip_brackets()
            self.expect("(")
            self.type()
            self.expect(",")
        space = max(self.type().space, 0)
        self.position = start
        return space

    def _function_header(self) -> Function:
        self.take()
        clauses: list[str] = []
        while self.peek().startswith("!"):
            clauses.append(f"{self.take()} {self.metadata_node()}")
        keywords = self._keywords()
        convention = self.convention()
        result_attributes = self.value_attributes()
        result = self.type()
        if not self.peek().startswith("@"):
            raise self.expected("the function's name")
        ref = self.take()
        parameters: list[tuple[Type, Attributes, str]] = []
        variadic = self._parameters(parameters)
        qualifiers = self._keywords()
        start = self.position
        space = self.address_space(self.module.layout.program_space)
        if self.position > start:
            qualifiers.append(f"addrspace({space})")
        signature = function_type(result, [type for type, _, _ in parameters], variadic)
        function = Function(self.module, ref, self.module.pointer_to(signature, space), signature, keywords)
        function.convention = convention
        function.result_attributes = result_attributes
        function.qualifiers = qualifiers
        function.clauses = clauses
        function.attributes = self.function_attributes()
        for argument, (_, attributes, name) in zip(function.arguments, parameters, strict=True):
            argument.attributes = attributes
            argument.ref = name
        return function

    def _parameters(self, parameters: list[tuple[Type, Attributes, str]]) -> bool:
        """Fill in the parameters, and say whether `...` follows them."""
        self.start_function()
        names: set[str] = set()
        self.expect("(")
        while not self.accept(")"):
            if parameters:
                self.expect(",")
            if self.accept("..."):
                self.expect(")")
                return True
            start = self.position
            type = self.type()
            attributes = self.value_attributes()
            name = self.claim(self.take() if self.peek().startswith("%") else "", start)
            if type is VOID or name in names:
                raise ParseError(start, "a parameter cannot be void" if type is VOID else f"'{name}' is defined twice")
            names.add(name)
            parameters.append((type, attributes, name))
        return False

    def _finish(self, entity: Entity, symbol: GlobalValue, tokens: list[str], index: int) -> None:
        self._focus(entity.start, entity.body if entity.kind == "define" else entity.end)
        self.start(tokens)
        self.position = index
        if isinstance(symbol, Function):
            while self.peek() not in ("", "{"):
                symbol.clauses.append(self._clause())
        else:
            self._finish_variable(symbol)
        if entity.kind == "define":
            self.expect("{")
        self._close()
        symbol.source = self.text[self.begin : self.end]
        if isinstance(symbol, Function):
            symbol.version = 0
            if entity.kind == "define":
                symbol.body = self.text[entity.body : entity.end]
                symbol.body_line = entity.line + symbol.source.count("\n")
                if self.lazily and "blockaddress" not in symbol.body:
                    symbol.unread = self.body
                else:
                    self.body(symbol)
                    symbol.first_dominators = None  # too much to keep for a whole module

    def _finish_variable(self, symbol: GlobalValue) -> None:
        if isinstance(symbol, GlobalAlias):
            is_bare = self.peek() in ("bitcast", "addrspacecast", "inttoptr", "getelementptr")
            symbol.aliasee = self.self_typed_constant() if is_bare else self.typed_constant()
        elif isinstance(symbol, GlobalVariable) and not {"external", "extern_weak"} & set(symbol.keywords):
            symbol.initializer = self.constant(symbol.value_type)
        while self.accept(","):
            symbol.clauses.append(self._clause())
        attributes = self.function_attributes()
        if isinstance(symbol, GlobalVariable):
            symbol.attributes = attributes

    def _clause(self) -> str:
        start = self.position
        word = self.peek()
        if word.startswith("!"):
            return f"{self.take()} {self.metadata_node()}"
        if word in _CONSTANT_CLAUSES:
            return f"{self.take()} {self.typed_constant()}"
        if word in _STRING_CLAUSES:
            return f"{self.take()} {self.string()}"
        if word == "align":
            return f"{self.take()} {self.number()}"
        if word in ("comdat", "prefalign") or word in _WORD_CLAUSES:
            self.position += 1
            if self.peek() == "(":
                self.skip_brackets()
        elif not self.function_attributes().text and self.position == start:
            raise self.expected("an attribute")
        return self.text_since(start)

    def _check_node_references(self) -> None:
        metadata = self.module.metadata
        texts = [self._verbatim.get(entity) or self.text[entity.start : entity.end] for entity in self._nodes]
        if len(metadata.defined) > _MANY_NODES and metadata.is_complete(texts):
            return
        for entity, text in zip(self._nodes, texts, strict=True):
            found = metadata.first_undefined(text)
            if found is not None:
                self._focus(entity.start + found.start(), entity.end)
                raise ParseError(0, f"metadata '{found[0]}' is never defined")

    def _resolve_block_addresses(self) -> None:
        labels: dict[Function, dict[str, Block]] = {}
        for address in self.block_addresses:
            function = address.operands[0]
            assert isinstance(function, Function)
            if function not in labels:
                labels[function] = {block.ref: block for block in function.blocks}
            block = address.block = labels[function].get(address.label)
            if block is None:
                self._focus(max(self.text.find(address.ref), 0), len(self.text))
                raise ParseError(0, f"{function.ref} has no block '{address.label}'")
            block.address_ref = block.ref

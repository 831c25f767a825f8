"""Values that live at the top of a module: variables and aliases, and what functions share with them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.ir.attributes import NO_ATTRIBUTES
from lodestore.ir.constants import Constant
from lodestore.ir.spelling import spell
from lodestore.ir.types import Type

if TYPE_CHECKING:
    from lodestore.ir.instruction import Instruction
    from lodestore.ir.module import Module

LINKAGES: Final = frozenset(
    """private internal available_externally linkonce weak common appending extern_weak linkonce_odr weak_odr
    external""".split()
)
_INTERPOSABLE: Final = frozenset(["linkonce", "weak", "common", "extern_weak"])
_BOUND_WITHIN_LIBRARY: Final = frozenset(["dso_local", "private", "internal", "hidden", "protected"])


class GlobalValue(Constant):
    """Its `type` is that of its address, and `value_type` that of what lies there.

    `keywords` are the words before the type (linkage, visibility, `unnamed_addr`) and `clauses` the ones
    at the end (`section "x"`, `align 4`, `!dbg !1`), as spelled. Call `touch` after changing a field.
    """

    __slots__ = ("clauses", "keywords", "line", "module", "source", "value_type")

    def __init__(self, module: Module, ref: str, type: Type, value_type: Type, keywords: list[str]) -> None:
        super().__init__(type, ref)
        self.scope = module.scope
        self.module: Final = module
        self.value_type = value_type
        self.keywords = keywords
        self.clauses: list[str] = []
        self.line = 0
        #: The input that spells it (for a function, up to the opening brace); empty once it has changed.
        self.source = ""

    def touch(self) -> None:
        self.source = ""

    def definition(self) -> str:
        """Its whole text."""
        return spell(self)

    def _current_users(self) -> list[Instruction]:
        # Globals keep no list: passes that need many answers scan the module once for themselves.
        return [
            inst
            for function in self.module.functions
            for inst in function.instructions()
            for operand in inst.operands
            if operand is self
        ]

    @property
    def linkage(self) -> str:
        for word in self.keywords:
            if word in LINKAGES:
                return word
        return "external"

    @property
    def is_local(self) -> bool:
        """Whether no other module can name it."""
        return self.linkage in ("private", "internal")

    @property
    def is_interposable(self) -> bool:
        """Whether the linker, or under `-fsemantic-interposition` the loader, may put another definition here."""
        if self.linkage in _INTERPOSABLE:
            return True
        return _BOUND_WITHIN_LIBRARY.isdisjoint(self.keywords) and self.module.metadata.has_flag(
            "SemanticInterposition"
        )

    @property
    def align(self) -> int:
        """The stated alignment, or 0."""
        for clause in self.clauses:
            if clause.startswith("align "):
                return int(clause[len("align ") :])
        return 0


class GlobalVariable(GlobalValue):
    __slots__ = ("attributes", "initializer", "is_constant")

    def __init__(
        self, module: Module, ref: str, type: Type, value_type: Type, keywords: list[str], is_constant: bool
    ) -> None:
        super().__init__(module, ref, type, value_type, keywords)
        self.is_constant = is_constant
        self.initializer: Constant | None = None
        self.attributes = NO_ATTRIBUTES

    @property
    def known_contents(self) -> Constant | None:
        """The initializer, if the variable is certain to hold it for ever."""
        replaceable = self.is_interposable or self.linkage == "appending"
        if not self.is_constant or replaceable or "externally_initialized" in self.keywords:
            return None
        return self.initializer


class GlobalAlias(GlobalValue):
    """An `alias` or an `ifunc`: a name that may stand for any other global."""

    __slots__ = ("aliasee", "kind")

    def __init__(self, module: Module, ref: str, type: Type, value_type: Type, keywords: list[str], kind: str) -> None:
        super().__init__(module, ref, type, value_type, keywords)
        self.kind: Final = kind
        self.aliasee: Constant | None = None

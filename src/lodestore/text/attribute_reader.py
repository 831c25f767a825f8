"""Reading attributes and calling conventions."""

from __future__ import annotations

from typing import Final

from lodestore.ir.attributes import NO_ATTRIBUTES, Attributes
from lodestore.ir.module import Module
from lodestore.ir.types import Type
from lodestore.text.constant_reader import ConstantReader
from lodestore.text.lexer import ParseError, join_tokens

_TYPED: Final = frozenset(["byval", "byref", "elementtype", "inalloca", "preallocated", "sret"])
_OF_VALUES: Final = _TYPED | frozenset(
    """align alignstack allocalign allocptr captures dead_on_return dead_on_unwind dereferenceable
    dereferenceable_or_null immarg initializes inreg nest noalias nocapture noext nofpclass nofree nofreeobj
    nonnull noundef range readnone readonly returned signext swiftasync swifterror swiftself writable
    writeonly zeroext""".split()
)
_OF_FUNCTIONS: Final = frozenset(
    """alignstack allockind allocsize alwaysinline argmemonly builtin cold convergent coro_elide_safe
    coro_only_destroy_when_complete denormal_fpenv disable_sanitizer_instrumentation flatten
    fn_ret_thunk_extern hot hybrid_patchable inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint
    jumptable memory minsize mustprogress naked nobuiltin nocallback nocf_check nocreateundeforpoison
    nodivergencesource noduplicate nofree noimplicitfloat noinline noipa nomerge nonlazybind nooutline
    noprofile norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync nounwind
    null_pointer_is_valid optdebug optforfuzzing optnone optsize preallocated presplitcoroutine readnone
    readonly returns_twice safestack sanitize_address sanitize_alloc_token sanitize_hwaddress
    sanitize_memory sanitize_memtag sanitize_numerical_stability sanitize_realtime
    sanitize_realtime_blocking sanitize_thread sanitize_type shadowcallstack skipprofile speculatable
    speculative_load_hardening ssp sspreq sspstrong strictfp uwtable vscale_range willreturn writeonly""".split()
)
_CONVENTION_FAMILIES: Final = ("amdgpu_", "aarch64_", "ptx_", "spir_", "riscv_")


class AttributeReader(ConstantReader):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.groups: dict[str, Attributes] = {}
        self._known: dict[str, Attributes] = {}

    def convention(self) -> str:
        token = self.tokens[self.position]
        if token in self.types:
            return ""
        start = self.position
        if token == "cc":
            self.position += 1
            return f"cc {self.number()}"
        is_named = token.endswith("cc") or token.startswith(_CONVENTION_FAMILIES)
        if not (is_named and token.isidentifier()) and not (token.startswith("cc") and token[2:].isdigit()):
            return ""
        self.position += 1
        if self.peek() == "(":
            self.skip_brackets()
        return "" if token == "ccc" else self.text_since(start)

    def value_attributes(self) -> Attributes:
        """Those of a parameter, an argument or a result."""
        token = self.tokens[self.position]
        if token not in _OF_VALUES and not token.startswith('"'):
            return NO_ATTRIBUTES
        return self._attributes(_OF_VALUES)

    def function_attributes(self) -> Attributes:
        return self._attributes(_OF_FUNCTIONS)

    def group(self) -> Attributes:
        """The inside of `attributes #0 = { ... }`, where any word is taken for an attribute."""
        start = self.position
        while self.peek().isidentifier() or self.peek().startswith('"'):
            self._pass_attribute()
        return self._build(start)

    def _attributes(self, words: frozenset[str]) -> Attributes:
        start = self.position
        while True:
            token = self.tokens[self.position]
            if token in words or (token.startswith('"') and not token.endswith(":")):
                self._pass_attribute()
            elif words is _OF_FUNCTIONS and token.startswith("#") and token[1:].isdigit():
                self.position += 1
            else:
                break
        if self.position == start:
            return NO_ATTRIBUTES
        key = self.tokens[start] if self.position == start + 1 else " ".join(self.tokens[start : self.position])
        known = self._known.get(key)
        if known is None:
            known = self._known[key] = self._build(start)
        return known

    def _pass_attribute(self) -> None:
        if self.peek().startswith('"'):
            self.string()
            if self.accept("="):
                self.string()
            return
        word = self.take()
        if self.peek() == "(":
            self.skip_brackets()
        elif self.accept("=") or word == "align":
            self.number()

    def _build(self, start: int) -> Attributes:
        """Go over the attributes just passed once more, now taking them apart."""
        end = self.position
        self.position = start
        entries: dict[str, str] = {}
        types: dict[str, Type] = {}
        while self.position < end:
            first = self.position
            name = self.peek()
            if name.startswith("#"):
                entries.update(self.groups.get(self.take(), NO_ATTRIBUTES).entries)
            elif name in _TYPED and self.tokens[first + 1] == "(":
                self.position += 2
                types[name] = self.type()
                self.expect(")")
                entries[name] = f"{name}({types[name]})"
            else:
                self._pass_attribute()
                entries[name] = self.text_since(first)
                if name == "memory" and self.position == first + 1:
                    raise ParseError(first, "'memory' needs its effects in brackets")
        return Attributes(join_tokens(self.tokens[start:end]), entries, types)

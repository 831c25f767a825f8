"""The one way to ask about memory: what `inst.accesses` returns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.ir.constants import ConstInt
from lodestore.ir.types import Type
from lodestore.ir.values import Use, Value

if TYPE_CHECKING:
    from lodestore.ir.instruction import Instruction

# The kinds of access.
PLAIN: Final = "plain"  # one value of `type`: a load or a store
UPDATE: Final = "update"  # an atomic read-modify-write, which may not write
MASKED: Final = "masked"  # the lanes in `mask`, each at its own place in a vector of `type`
PACKED: Final = "packed"  # the lanes in `mask`, side by side: expand-load and compress-store
SCATTERED: Final = "scattered"  # `address` is a vector of pointers: gather and scatter
STRIDED: Final = "strided"  # the lanes in `mask`, `stride` bytes apart
COPY: Final = "copy"  # either side of a memcpy or memmove of `length` bytes
FILL: Final = "fill"  # `length` bytes of `data`: memset
PREFETCH: Final = "prefetch"  # neither reads nor writes
SPECIAL: Final = "special"  # a target's own way to touch at most `size` bytes, if that is known

# The kinds of `inst.marker`.
LIFETIME_START: Final = "lifetime-start"
LIFETIME_END: Final = "lifetime-end"
INVARIANT_START: Final = "invariant-start"
INVARIANT_END: Final = "invariant-end"
OBJECT_SIZE: Final = "object-size"


class Access:
    """One reading or writing of memory. It describes the instruction as it was when asked."""

    __slots__ = (
        "_align",
        "_index",
        "data",
        "inst",
        "kind",
        "length",
        "mask",
        "ordering",
        "passthrough",
        "reads",
        "stride",
        "type",
        "volatile",
        "writes",
    )

    def __init__(
        self,
        inst: Instruction,
        index: int,
        kind: str,
        type: Type | None,
        reads: bool,
        writes: bool,
        align: int,
    ) -> None:
        self.inst: Final = inst
        self._index = index
        self.kind: Final = kind
        self.type: Final = type
        self.reads: Final = reads
        self.writes: Final = writes
        self._align = align
        self.volatile = False
        #: `unordered`, `monotonic`, `acquire` and so on; None if the access is not atomic.
        self.ordering: str | None = None
        #: The operand that is written.
        self.data: Use | None = None
        #: The active lanes. A constant limit on their number is folded in, where the mask is constant too.
        self.mask: Value | None = None
        #: For COPY and FILL the bytes; for a vector a limit on the lanes that `mask` does not show.
        self.length: Value | None = None
        #: What a masked load gives in its inactive lanes; None if they are poison.
        self.passthrough: Value | None = None
        self.stride: Value | None = None

    def __repr__(self) -> str:
        return f"<{self.kind} access of {self.pointer.ref} by {self.inst}>"

    @property
    def address(self) -> Use:
        """The operand slot of the pointer. Use `set_address` if the pointer's type changes."""
        return Use(self.inst, self._index)

    @property
    def pointer(self) -> Value:
        return self.inst.operands[self._index]

    @property
    def space(self) -> int:
        return self.pointer.type.space

    @property
    def size(self) -> int | None:
        """The bytes from the address that may be touched, if that is a constant."""
        kind = self.kind
        if kind in (SCATTERED, STRIDED):
            return None
        type = self.type
        if type is None:
            length = self.length
            return length.value if isinstance(length, ConstInt) and length.signed >= 0 else None
        layout = self.inst.function.module.layout
        return layout.store_size(type) if layout.is_sized(type) else None

    @property
    def align(self) -> int:
        """The alignment in bytes that the address is known to have."""
        if self._align or self.type is None:
            return self._align or 1
        layout = self.inst.function.module.layout
        return layout.align_of(self.type) if layout.is_sized(self.type) else 1

    @property
    def is_simple(self) -> bool:
        """Neither volatile nor atomic."""
        return not self.volatile and self.ordering is None

    @property
    def is_dense(self) -> bool:
        """Whether every one of its bytes is certain to be touched."""
        return self.kind in (PLAIN, COPY, FILL)

    @property
    def can_change_space(self) -> bool:
        """Whether the instruction exists for pointers of other address spaces."""
        return self.inst.accepts_any_pointer

    def set_address(self, pointer: Value) -> None:
        """Access `pointer` instead, choosing the intrinsic's overload for its type where there is one."""
        self.inst.set_address(self._index, pointer)

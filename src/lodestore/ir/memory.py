"""The instructions that allocate, touch or order memory."""

from __future__ import annotations

from typing import Final

from lodestore.ir import effects as fx
from lodestore.ir.accesses import PLAIN, UPDATE, Access
from lodestore.ir.constants import ConstInt
from lodestore.ir.instruction import Instruction
from lodestore.ir.types import I1, VOID, Type, struct_type
from lodestore.ir.values import Use, Value

ORDERINGS: Final = frozenset(["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"])


class Atomicity:
    """How an atomic instruction is ordered. `scope` is the quoted syncscope, or empty for the system."""

    __slots__ = ("on_failure", "ordering", "scope")

    def __init__(self, ordering: str, scope: str = "", on_failure: str = "") -> None:
        self.ordering: Final = ordering
        self.scope: Final = scope
        self.on_failure: Final = on_failure


class Aligned(Instruction):
    """`align` is in bytes; 0 where the text gives none, and the type's own alignment holds."""

    __slots__ = ("_align",)

    def __init__(self, opcode: str, type: Type, operands: list[Value], align: int) -> None:
        super().__init__(opcode, type, operands)
        self._align = align

    @property
    def align(self) -> int:
        return self._align

    @align.setter
    def align(self, align: int) -> None:
        self._align = align
        self.touch()


class Alloca(Aligned):
    """A stack slot. Its one optional operand counts the elements; `usage` is `inalloca` or `swifterror`."""

    __slots__ = ("allocated_type", "usage")

    def __init__(self, type: Type, allocated_type: Type, count: Value | None, align: int, usage: str = "") -> None:
        super().__init__("alloca", type, [] if count is None else [count], align)
        self.allocated_type: Final = allocated_type
        self.usage: Final = usage

    @property
    def size(self) -> int | None:
        """The bytes allocated, if that is a constant."""
        layout = self.function.module.layout
        if not layout.is_sized(self.allocated_type):
            return None
        size = layout.alloc_size(self.allocated_type)
        if not self.operands:
            return size
        count = self.operands[0]
        return size * count.value if isinstance(count, ConstInt) else None

    def _copy(self, operands: list[Value]) -> Instruction:
        return Alloca(self.type, self.allocated_type, operands[0] if operands else None, self.align, self.usage)


class MemoryInstruction(Aligned):
    """A load, store, atomicrmw or cmpxchg. Passes reach its operands through `accesses`."""

    __slots__ = ("atomicity", "volatile")

    def __init__(
        self,
        opcode: str,
        type: Type,
        operands: list[Value],
        align: int,
        volatile: bool,
        atomicity: Atomicity | None,
    ) -> None:
        super().__init__(opcode, type, operands, align)
        self.volatile: Final = volatile
        self.atomicity: Final = atomicity

    def _described(self, access: Access) -> list[Access]:
        access.volatile = self.volatile
        if self.atomicity is not None:
            access.ordering = self.atomicity.ordering
        return [access]

    def _update(self, data: int) -> list[Access]:
        type = self.operands[data].type
        layout = self.function.module.layout
        # Without a stated alignment these are aligned to their size, not as their type is.
        align = self.align or (layout.store_size(type) if layout.is_sized(type) else 1)
        access = Access(self, 0, UPDATE, type, True, True, align)
        access.data = Use(self, data)
        return self._described(access)

    @property
    def effects(self) -> int:
        opcode = self.opcode
        effects = fx.READS if opcode == "load" else fx.WRITES if opcode == "store" else fx.READS | fx.WRITES
        if self.volatile:
            # A volatile access can talk to another thread or a device, and a volatile store may trap.
            effects |= fx.WRITES_HIDDEN | fx.READS_HIDDEN | (fx.MAY_NOT_RETURN if effects & fx.WRITES else 0)
        if self.atomicity is not None and self.atomicity.ordering != "unordered":
            effects |= fx.SYNCHRONIZES
        return effects


class Load(MemoryInstruction):
    __slots__ = ()

    def __init__(
        self,
        type: Type,
        pointer: Value,
        align: int = 0,
        volatile: bool = False,
        atomicity: Atomicity | None = None,
    ) -> None:
        super().__init__("load", type, [pointer], align, volatile, atomicity)

    @property
    def accesses(self) -> list[Access]:
        return self._described(Access(self, 0, PLAIN, self.type, True, False, self._align))

    def _copy(self, operands: list[Value]) -> Instruction:
        return Load(self.type, operands[0], self.align, self.volatile, self.atomicity)


class Store(MemoryInstruction):
    __slots__ = ()

    def __init__(
        self,
        data: Value,
        pointer: Value,
        align: int = 0,
        volatile: bool = False,
        atomicity: Atomicity | None = None,
    ) -> None:
        super().__init__("store", VOID, [data, pointer], align, volatile, atomicity)

    @property
    def accesses(self) -> list[Access]:
        access = Access(self, 1, PLAIN, self.operands[0].type, False, True, self._align)
        access.data = Use(self, 0)
        return self._described(access)

    def _copy(self, operands: list[Value]) -> Instruction:
        return Store(operands[0], operands[1], self.align, self.volatile, self.atomicity)


class AtomicRMW(MemoryInstruction):
    __slots__ = ("operation",)

    def __init__(
        self,
        operation: str,
        pointer: Value,
        data: Value,
        align: int,
        volatile: bool,
        atomicity: Atomicity | None,
    ) -> None:
        super().__init__("atomicrmw", data.type, [pointer, data], align, volatile, atomicity)
        self.operation: Final = operation

    @property
    def accesses(self) -> list[Access]:
        return self._update(1)

    def _copy(self, operands: list[Value]) -> Instruction:
        return AtomicRMW(self.operation, operands[0], operands[1], self.align, self.volatile, self.atomicity)


class CmpXchg(MemoryInstruction):
    """`operands` are the pointer, the expected value and the new one."""

    __slots__ = ("weak",)

    def __init__(
        self, operands: list[Value], weak: bool, align: int, volatile: bool, atomicity: Atomicity | None
    ) -> None:
        super().__init__("cmpxchg", struct_type([operands[2].type, I1]), operands, align, volatile, atomicity)
        self.weak: Final = weak

    @property
    def accesses(self) -> list[Access]:
        return self._update(2)

    def _copy(self, operands: list[Value]) -> Instruction:
        return CmpXchg(operands, self.weak, self.align, self.volatile, self.atomicity)


class Fence(Instruction):
    __slots__ = ("atomicity",)

    def __init__(self, atomicity: Atomicity) -> None:
        super().__init__("fence", VOID, [])
        self.atomicity: Final = atomicity

    @property
    def effects(self) -> int:
        return fx.READS | fx.WRITES | fx.UNLISTED | fx.SYNCHRONIZES

    def _copy(self, operands: list[Value]) -> Instruction:
        return Fence(self.atomicity)

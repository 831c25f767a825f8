"""What all instructions share: operands, a place in a block, flags, metadata and effects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.ir import effects as fx
from lodestore.ir.constants import undef
from lodestore.ir.errors import UsageError
from lodestore.ir.metadata import Attachments
from lodestore.ir.spelling import spell
from lodestore.ir.types import Type
from lodestore.ir.values import Value

if TYPE_CHECKING:
    from lodestore.ir.accesses import Access
    from lodestore.ir.block import Block
    from lodestore.ir.debug import DebugRecord
    from lodestore.ir.function import Function

NO_ATTACHMENTS: Final[dict[str, str]] = {}
#: The instructions that must come first after a block's phis.
PADS: Final = frozenset(["landingpad", "catchswitch", "catchpad", "cleanuppad"])


class Instruction(Value):
    """Read `operands` freely, but change them only through `set_operand`, which keeps use lists right."""

    __slots__ = (
        "_flags",
        "attached",
        "debug_records",
        "lead",
        "line",
        "location",
        "next",
        "opcode",
        "operands",
        "order",
        "parent",
        "previous",
        "span",
    )

    def __init__(self, opcode: str, type: Type, operands: list[Value], flags: int = 0) -> None:
        super().__init__(type, "", [])
        self.opcode: Final = opcode
        self.operands = operands
        self._flags = flags
        #: The block, or None when the instruction is new or has been erased.
        self.parent: Block | None = None
        self.previous: Instruction | None = None
        self.next: Instruction | None = None
        self.order = 0
        #: The `!dbg` node, or empty. This and `attached` are for reading; write through `metadata`.
        self.location = ""
        self.attached = NO_ATTACHMENTS
        #: The debug records that stand just before this instruction.
        self.debug_records: list[DebugRecord] | None = None
        #: The line of the input that it came from (for a copy, the original's), or 0.
        self.line = 0
        # How many lines of input still spell it, and how many lines of comment come before those.
        self.span = 0
        self.lead = 0
        for operand in operands:
            operand.add_user(self)

    def __str__(self) -> str:
        return spell(self)

    def __repr__(self) -> str:
        return f"<{spell(self)}>"

    @property
    def block(self) -> Block:
        if self.parent is None:
            raise UsageError(f"this {self.opcode} instruction is not in a block")
        return self.parent

    @property
    def function(self) -> Function:
        return self.block.function

    @property
    def flags(self) -> int:
        """Bits from `lodestore.ir.flags`."""
        return self._flags

    @flags.setter
    def flags(self, flags: int) -> None:
        if flags != self._flags:
            self._flags = flags
            self.touch()

    @property
    def metadata(self) -> Attachments:
        return Attachments(self)

    @property
    def accesses(self) -> list[Access]:
        """The memory that this is known to touch; `effects` says whether there may be more."""
        return []

    @property
    def access_type(self) -> Type | None:
        """The type of the value moved to or from memory, if there is one."""
        accesses = self.accesses
        return accesses[0].type if accesses else None

    @property
    def marker(self) -> Access | None:
        """For an intrinsic that speaks of memory without touching it (`lifetime.start`), what it names."""
        return None

    @property
    def effects(self) -> int:
        """Bits from `lodestore.ir.effects`. Division by zero and its like are not effects."""
        return 0

    @property
    def is_terminator(self) -> bool:
        return False

    @property
    def is_removable(self) -> bool:
        """Whether it may be deleted once nothing uses its result."""
        return not self.effects & fx.SIDE_EFFECTS and not self.is_terminator

    def touch(self) -> None:
        self.span = 0
        block = self.parent
        if block is not None and block.parent is not None:
            block.parent.version += 1

    def set_operand(self, index: int, value: Value) -> None:
        old = self.operands[index]
        if old is not value:
            if not isinstance(value, Value):
                raise TypeError(f"an operand must be a Value, such as const_int(type, 4), not {value!r}")
            old.drop_user(self)
            self.operands[index] = value
            value.add_user(self)
            self.touch()
            if self.next is None and self.parent is not None:
                self.parent.note_edges_changed(old)

    @property
    def accepts_any_pointer(self) -> bool:
        return True

    def set_address(self, index: int, pointer: Value) -> None:
        """What `Access.set_address` does."""
        self.set_operand(index, pointer)

    def replace_operand(self, old: Value, new: Value) -> None:
        for index in range(len(self.operands)):
            if self.operands[index] is old:
                self.set_operand(index, new)

    def exchange(self, old: Value, new: Value) -> None:
        """Put `new` in one of the places of `old`. Use lists are the caller's to mend."""
        operands = self.operands
        index = 0
        while operands[index] is not old:
            index += 1
        operands[index] = new

    def set_operands(self, operands: list[Value]) -> None:
        for operand in self.operands:
            operand.drop_user(self)
        self.operands = operands
        for operand in operands:
            operand.add_user(self)
        self.touch()
        if self.next is None and self.parent is not None and self.is_terminator:
            self.parent.note_edges_changed(self.parent)

    def add_debug_record(self, record: DebugRecord) -> None:
        """Put `record` just before this instruction, which must be no phi or pad."""
        if self.debug_records is None:
            self.debug_records = []
        self.debug_records.append(record)
        self.function.version += 1

    def take_debug_records(self) -> list[DebugRecord]:
        """Remove the records before this instruction, and return them."""
        records = self.debug_records
        if records is None:
            return []
        self.debug_records = None
        if self.parent is not None:
            self.function.version += 1
        return records

    def comes_before(self, other: Instruction) -> bool:
        """Whether this stands before `other`, which is in the same block."""
        self.block.ensure_order()
        return self.order < other.order

    def move_before(self, other: Instruction) -> None:
        """Move here, or insert here if this is in no block. Debug records stay where they were."""
        if self.parent is not None:
            self.parent.unlink(self)
        other.block.insert(self, other)

    def erase(self) -> None:
        """Delete this instruction, which nothing else may still use."""
        if self.use_count and any(user is not self for user in self.users):
            raise UsageError(f"cannot erase '{self}': it is still used by '{self.users[0]}'")
        if self.parent is not None:
            self.parent.unlink(self)
        self.set_operands([])
        if self.debug_users is not None:
            self.move_debug_uses(undef(self.type))

    def dismantle(self) -> None:
        super().dismantle()
        self.parent = self.previous = self.next = None
        self.operands.clear()

    def replace_with(self, value: Value) -> None:
        """Hand every use to `value`, then erase."""
        self.replace_all_uses_with(value)
        self.erase()

    def clone(self, operands: list[Value] | None = None) -> Instruction:
        """A copy that is in no block yet, with the same operands unless others are given."""
        copy = self._copy(self.operands.copy() if operands is None else operands)
        copy.ref = self.ref
        copy.location = self.location
        copy.attached = self.attached
        copy.line = self.line
        return copy

    def _copy(self, operands: list[Value]) -> Instruction:
        raise NotImplementedError

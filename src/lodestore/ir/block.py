"""Basic blocks: doubly linked lists of instructions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.ir.errors import UsageError
from lodestore.ir.instruction import PADS, Instruction
from lodestore.ir.types import LABEL
from lodestore.ir.values import Value

if TYPE_CHECKING:
    from lodestore.ir.debug import DebugRecord
    from lodestore.ir.function import Function

# Room left between neighbours' order numbers, so that most insertions renumber nothing.
_ORDER_GAP: Final = 1 << 24


class Block(Value):
    """Its users are the terminators that lead to it; phis that name it are not users."""

    __slots__ = ("_ordered", "_orphans", "address_ref", "first", "last", "lead", "line", "parent", "span")

    def __init__(self, ref: str = "") -> None:
        super().__init__(LABEL, ref, [])
        self.parent: Function | None = None
        self.first: Instruction | None = None
        self.last: Instruction | None = None
        #: What `blockaddress` constants call it; empty if there are none. Such a block must stay.
        self.address_ref = ""
        # Where its label is in the input, as for an instruction.
        self.line = 0
        self.span = 0
        self.lead = 0
        self._ordered = False
        # The debug records of an erased last instruction, waiting for the next one.
        self._orphans: list[DebugRecord] | None = None

    @property
    def function(self) -> Function:
        if self.parent is None:
            raise UsageError(f"block {self.ref} is not in a function")
        return self.parent

    @property
    def terminator(self) -> Instruction:
        if self.last is None:
            raise UsageError(f"block {self.ref} is empty")
        return self.last

    @property
    def successors(self) -> list[Block]:
        """One for each edge, so a block may repeat."""
        last = self.last
        return [] if last is None else [operand for operand in last.operands if isinstance(operand, Block)]

    @property
    def predecessors(self) -> list[Block]:
        """One for each edge, so a block may repeat."""
        return [user.parent for user in self._current_users() if user.parent is not None]

    @property
    def first_non_phi(self) -> Instruction:
        inst = self.first
        while inst is not None and inst.opcode == "phi":
            inst = inst.next
        if inst is None:
            raise UsageError(f"block {self.ref} has no terminator")
        return inst

    @property
    def is_pad(self) -> bool:
        """Whether exceptions land here, so that no edge into it can be split."""
        return self.first_non_phi.opcode in PADS

    @property
    def insertion_point(self) -> Instruction | None:
        """The first instruction before which others may go; None in a `catchswitch` block."""
        inst = self.first_non_phi
        return inst.next if inst.opcode in PADS else inst

    def instructions(self) -> list[Instruction]:
        """A fresh list, so the block may be changed while walking it."""
        found: list[Instruction] = []
        inst = self.first
        while inst is not None:
            found.append(inst)
            inst = inst.next
        return found

    def touch(self) -> None:
        self.span = 0
        if self.parent is not None:
            self.parent.version += 1
        for successor in self.successors:
            inst = successor.first
            while inst is not None and inst.opcode == "phi":
                inst.touch()
                inst = inst.next

    def note_edges_changed(self, operand: Value) -> None:
        if isinstance(operand, Block) and self.parent is not None:
            self.parent.note_edges_changed()

    def replace_all_uses_with(self, new: Value) -> None:
        """Redirect every edge. Phis are the caller's to mend."""
        super().replace_all_uses_with(new)
        self.note_edges_changed(self)

    def link(self, inst: Instruction, before: Instruction | None) -> None:
        """`insert` without noting a change, for the parser."""
        previous = self.last if before is None else before.previous
        inst.parent = self
        inst.previous = previous
        inst.next = before
        if previous is None:
            self.first = inst
        else:
            previous.next = inst
        if before is None:
            self.last = inst
        else:
            before.previous = inst

    def insert(self, inst: Instruction, before: Instruction | None = None) -> None:
        """Add `inst`, which is in no block, before `before` or else at the end."""
        if inst.parent is not None:
            raise UsageError(f"'{inst}' is in a block already")
        self.link(inst, before)
        if self._ordered:
            high = 0 if before is None else before.order
            low = high - _ORDER_GAP if inst.previous is None else inst.previous.order
            inst.order = low + (_ORDER_GAP if before is None else min((high - low) >> 1, 1024))
            self._ordered = inst.order > low
        if before is None and self._orphans is not None and inst.opcode != "phi":
            inst.debug_records = self._orphans + inst.take_debug_records()
            self._orphans = None
        inst.lead = 0
        inst.touch()
        if before is None and inst.is_terminator:
            self.note_edges_changed(self)

    def unlink(self, inst: Instruction) -> None:
        """Take `inst` out, leaving its operands and users as they are."""
        inst.touch()
        previous, following = inst.previous, inst.next
        if previous is None:
            self.first = following
        else:
            previous.next = following
        if following is None:
            self.last = previous
            self.note_edges_changed(self)
        else:
            following.previous = previous
        inst.parent = inst.previous = inst.next = None
        records = inst.debug_records
        if records is not None:
            inst.debug_records = None
            if following is None:
                self._orphans = records + (self._orphans or [])
            else:
                if following.debug_records is not None:
                    records.extend(following.debug_records)
                following.debug_records = records

    def splice(self, first: Instruction) -> None:
        """Move `first` and all that follows it in its block, with their debug records, to the end of this."""
        source = first.block
        source.last = first.previous
        if first.previous is None:
            source.first = None
        else:
            first.previous.next = None
        inst: Instruction | None = first
        while inst is not None:
            following = inst.next
            self.link(inst, None)
            inst = following
        if self._orphans is not None:
            first.debug_records = self._orphans + first.take_debug_records()
            self._orphans = None
        self._ordered = False
        self.note_edges_changed(self)

    def ensure_order(self) -> None:
        if not self._ordered:
            order = 0
            inst = self.first
            while inst is not None:
                order += _ORDER_GAP
                inst.order = order
                inst = inst.next
            self._ordered = True

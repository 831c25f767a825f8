"""Everything that is done with a stack slot."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import derived_from, is_erased
from lodestore.ir import Access, Alloca, DataLayout, GetElementPtr, Instruction, Phi, Select, Value, gep_offset
from lodestore.ir.accesses import LIFETIME_END, LIFETIME_START

#: In place of an offset that is negative or no constant.
UNKNOWN_OFFSET: Final = -1
_LONGEST_DERIVATION: Final = 16


def step_offset(pointer: Value, offset: int, layout: DataLayout) -> int:
    """The offset of a derived `pointer`, given that of the pointer it is derived from."""
    if offset == UNKNOWN_OFFSET or not isinstance(pointer, GetElementPtr):
        return offset
    step = gep_offset(pointer, layout)
    if step is None or step.terms or pointer.type.scalar is not pointer.type:
        return UNKNOWN_OFFSET
    return max(offset + step.constant, UNKNOWN_OFFSET)


def slot_of(pointer: Value) -> Alloca | None:
    """The slot that `pointer` is derived from in a few steps."""
    for _ in range(_LONGEST_DERIVATION):
        if is_erased(pointer):
            break
        if isinstance(pointer, Alloca):
            return pointer
        source = derived_from(pointer)
        if source is None:
            break
        pointer = source
    return None


class SlotUses:
    """Complete unless there is an `escape`: a use of the address that is none of those listed here."""

    __slots__ = ("accesses", "derived", "escape", "markers", "merges", "offsets", "slot")

    def __init__(self, slot: Alloca, layout: DataLayout) -> None:
        self.slot: Final = slot
        self.accesses: Final[list[Access]] = []
        #: Where in the slot each of `accesses` starts.
        self.offsets: Final[list[int]] = []
        #: The slot, and the getelementptrs and casts of it, each after its operand.
        self.derived: Final[list[Instruction]] = [slot]
        self.markers: Final[list[Instruction]] = []
        #: The phis and selects that the address flows into. They are not followed.
        self.merges: Final[list[Instruction]] = []
        self.escape: Instruction | None = None
        starts = [0]
        position = 0
        while position < len(starts):
            pointer, offset = self.derived[position], starts[position]
            position += 1
            for user in pointer.users:
                if self._add_accesses(user, pointer, offset):
                    continue
                if user.type.space >= 0 and derived_from(user) is pointer:
                    self.derived.append(user)
                    starts.append(step_offset(user, offset, layout))
                elif isinstance(user, (Phi, Select)):
                    self.merges.append(user)
                else:
                    marker = user.marker
                    if marker is None or marker.kind not in (LIFETIME_START, LIFETIME_END):
                        self.escape = user
                        return
                    self.markers.append(user)

    def _add_accesses(self, user: Instruction, pointer: Value, offset: int) -> bool:
        """Whether `user` has `pointer` as an address and as nothing else."""
        accesses = user.accesses
        if not accesses:
            return False
        uses = 0
        for operand in user.operands:
            if operand is pointer:
                uses += 1
        for access in accesses:
            if access.pointer is pointer:
                uses -= 1
                self.accesses.append(access)
                self.offsets.append(offset)
        return uses == 0

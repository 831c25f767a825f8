"""Scalar replacement of aggregates: stack slots become SSA values.

A slot is touched only if every use of its address is known, and is an access or a lifetime marker. Nothing else
can then read or write it, other threads included, so a load gives what the last store on its path left, or undef
if there was none. Volatile accesses stay, and so do the bytes that they touch.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.slots import UNKNOWN_OFFSET, SlotUses, slot_of
from lodestore.engine import Context, function_pass
from lodestore.ir import VOID, Access, Alloca, DebugRecord, ExtractValue, Function, Instruction, Type, Value, undef
from lodestore.ir import effects as fx
from lodestore.ir.accesses import COPY, PLAIN, PREFETCH
from lodestore.rewrite.aggregates import dissolve_aggregates
from lodestore.rewrite.carve import Carving
from lodestore.rewrite.cleanup import dead_instructions, erase_all, erase_unused
from lodestore.rewrite.declarations import declarations_of, declarations_of_part, remove_records
from lodestore.rewrite.promote import promote_slot
from lodestore.rewrite.speculate import load_before_merging
from lodestore.rewrite.ssa import SSABuilder

_MOST_VISITS: Final = 12
_MOST_ROUNDS: Final = 4


@function_pass("sroa", "Split stack slots and keep their contents in registers.")
def sroa(function: Function, cx: Context) -> None:
    slots: list[Alloca] = []
    unused: list[Instruction] = []
    has_aggregates = False
    for block in function.blocks:
        inst = block.first
        while inst is not None:
            if inst.type is not VOID and not inst.use_count:
                unused.append(inst)
            elif isinstance(inst, Alloca):
                slots.append(inst)
            elif isinstance(inst, ExtractValue):
                has_aggregates = True
            inst = inst.next
    for inst in unused:
        if inst.parent is not None and inst.is_removable and cx.attempt(inst, "unused"):
            erase_unused([inst])
    if slots or has_aggregates:
        _Slots(function, cx, has_aggregates).run(slots)


def _whole_type(uses: SlotUses) -> Type | None:
    """The slot's own type, if every access moves just that."""
    type = uses.slot.allocated_type
    for access in uses.accesses:
        if access.type is not type or access.kind != PLAIN or access.volatile:
            return None
    return None if any(uses.offsets) else type


def _has_no_effect_elsewhere(access: Access) -> bool:
    """Whether the instruction may go, given that what it does to this slot does not matter."""
    inst = access.inst
    if access.volatile or (inst.effects & (fx.WRITES_HIDDEN | fx.UNLISTED) and access.kind != PREFETCH):
        return False
    return access.kind in (PLAIN, COPY, PREFETCH) or (inst.type is VOID and access.writes)


class _Slots:
    def __init__(self, function: Function, cx: Context, has_aggregates: bool) -> None:
        self._function = function
        self._cx = cx
        self._has_aggregates = has_aggregates
        self._ssa = SSABuilder(cx.dominators(function))
        self._queue: list[Alloca] = []
        self._waiting: set[Alloca] = set()
        self._visits: dict[Alloca, int] = {}
        self._obstacles: dict[Alloca, tuple[str, Instruction]] = {}
        self._outdated: set[DebugRecord] = set()

    def run(self, slots: list[Alloca]) -> None:
        for _ in range(_MOST_ROUNDS):
            self._queue = slots.copy()
            self._waiting = set(slots)
            for slot in self._queue:  # which grows meanwhile
                self._waiting.discard(slot)
                if slot.parent is not None and not slot.usage:
                    self._visit(slot)
            slots = [slot for slot in slots if slot.parent is not None]
            if not self._has_aggregates or not self._dissolve_aggregates() or not slots:
                break
        if self._outdated:
            remove_records(self._function, self._outdated)
        for slot in slots:
            if slot.parent is not None and slot in self._obstacles:
                reason, blocker = self._obstacles[slot]
                self._cx.missed(slot, reason, None if blocker.parent is None else blocker)

    def _dissolve_aggregates(self) -> bool:
        changed = dissolve_aggregates(self._function, self._cx)
        dead = dead_instructions(self._function)
        if dead and self._cx.attempt(dead[0], "unused"):
            erase_all(dead)
            return True
        return changed

    def _revisit(self, values: list[Value]) -> None:
        """Look again at the slots that these point to, since their addresses now have other uses."""
        for value in values:
            slot = slot_of(value) if value.type.space >= 0 else None
            if slot is not None and slot not in self._waiting:
                visits = self._visits[slot] = self._visits.get(slot, 0) + 1
                if visits < _MOST_VISITS:
                    self._waiting.add(slot)
                    self._queue.append(slot)
        erase_unused(values)

    def _visit(self, slot: Alloca) -> None:
        cx = self._cx
        uses = SlotUses(slot, cx.layout)
        if uses.escape is not None:
            self._obstacles[slot] = ("address-escapes", uses.escape)
            return
        if uses.merges:
            self._obstacles[slot] = ("address-merged", uses.merges[0])
            freed = load_before_merging(uses.merges, cx)
            self._revisit([slot, *freed] if freed else [])
            return
        type = _whole_type(uses)
        if type is not None:
            if cx.attempt(slot, "promoted-slot"):
                self._promote(uses, type)
        elif not self._remove_if_idle(uses):
            self._carve(uses)

    def _promote(self, uses: SlotUses, type: Type) -> None:
        slot = uses.slot
        declarations: list[DebugRecord] = []
        if slot.debug_users is not None and self._cx.layout.is_sized(type):
            declarations = declarations_of_part(slot, 0, self._cx.layout.alloc_size(type))
        stored = promote_slot(slot, type, uses.accesses, self._ssa, declarations)
        self._erase(uses)
        self._revisit(stored)

    def _erase(self, uses: SlotUses) -> None:
        if uses.slot.debug_users is not None:
            self._outdated.update(declarations_of(uses.slot))
        for marker in uses.markers:
            marker.erase()
        for pointer in reversed(uses.derived):
            pointer.erase()

    def _remove_if_idle(self, uses: SlotUses) -> bool:
        """Remove a slot that is never read, or never written, whatever the offsets."""
        accesses = uses.accesses
        is_read = any(access.reads for access in accesses)
        if is_read and any(access.writes for access in accesses):
            return False
        if not all(_has_no_effect_elsewhere(access) for access in accesses):
            return False
        if self._cx.attempt(uses.slot, "never-written" if is_read else "never-read"):
            operands: list[Value] = []
            for access in accesses:
                inst = access.inst
                operands.extend(inst.operands)
                if inst.use_count:
                    inst.replace_all_uses_with(undef(inst.type))
                inst.erase()
            for pointer in uses.derived:
                operands.extend(pointer.operands)
            self._erase(uses)
            self._revisit(operands)
        return True

    def _carve(self, uses: SlotUses) -> None:
        slot, cx = uses.slot, self._cx
        carving = Carving(uses, cx.layout, cx.target.keeps_float_bits)
        obstacle = carving.obstacle
        self._obstacles.pop(slot, None)
        if obstacle is not None:
            self._obstacles[slot] = ("too-large" if carving.is_too_large else _reason(uses, obstacle), obstacle.inst)
        if not carving.cells or not cx.attempt(slot, "split-slot"):
            return
        for access in uses.accesses:
            self._has_aggregates |= access.type is not None and access.type.is_aggregate
        touched = carving.apply()
        for cell in carving.cells:
            assert cell.slot is not None
            declarations = declarations_of_part(slot, cell.start, cell.end - cell.start)
            touched.extend(promote_slot(cell.slot, cell.type, cell.accesses, self._ssa, declarations))
            cell.slot.erase()
        self._outdated.update(declarations_of(slot))
        for pointer in uses.derived:
            pointer.move_debug_uses(undef(pointer.type))
        self._revisit([*uses.derived, *touched])


def _reason(uses: SlotUses, obstacle: Access) -> str:
    if not obstacle.is_simple:
        return "volatile-or-atomic"
    if obstacle.size is None or uses.offsets[uses.accesses.index(obstacle)] == UNKNOWN_OFFSET:
        return "variable-index"
    return "mixed-types"

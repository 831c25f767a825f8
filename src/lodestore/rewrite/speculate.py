"""Turning a load from one of several addresses into a choice between loads, which frees the addresses.

Each new load sees the memory that the old one saw. It either runs only when the old one would have read the same
place, or cannot fail: it lies within a stack slot, or within what was accessed just before.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.addresses import Address, Addresses, derived_from
from lodestore.ir import Alloca, Block, Builder, Call, Instruction, Load, Phi, Select, Value
from lodestore.ir import effects as fx
from lodestore.ir.layout import alignment_at
from lodestore.rewrite.cleanup import erase_unused

if TYPE_CHECKING:
    from lodestore.engine import Context

_FARTHEST_LOAD: Final = 32
_MOST_CHOICES: Final = 32
_MOST_USERS: Final = 256
_CHANGES_MEMORY: Final = fx.WRITES | fx.SYNCHRONIZES


class _Plan:
    """A load `offset` bytes from a pointer: directly with `align`, or from each of the choices of `merge`."""

    __slots__ = ("align", "merge", "offset", "parts")

    def __init__(self, offset: int, align: int, merge: Instruction | None, parts: list[_Plan]) -> None:
        self.offset: Final = offset
        self.align: Final = align
        self.merge: Final = merge
        self.parts: Final = parts


def _choices(merge: Instruction) -> list[Value]:
    return [merge.if_true, merge.if_false] if isinstance(merge, Select) else merge.operands


def _effects_since_phis(inst: Instruction) -> int:
    effects = 0
    earlier = inst.previous
    for _ in range(_FARTHEST_LOAD):
        if earlier is None or isinstance(earlier, Phi):
            return effects
        effects |= earlier.effects
        earlier = earlier.previous
    return fx.UNKNOWN


class _Planner:
    def __init__(self, size: int, addresses: Addresses, doomed: set[Instruction], flat_space: int) -> None:
        self._size = size
        self._flat_space = flat_space
        self._addresses = addresses
        self._doomed = doomed
        self._budget = _MOST_CHOICES

    def plan(self, pointer: Value, offset: int, at: Instruction, promised: int) -> _Plan | None:
        """`promised` is the old load's alignment if it is certain to read here once `at` is reached, or else 0."""
        address = self._addresses.of(pointer)
        base = address.anchor.base
        if base not in self._doomed:
            place = Address(address.anchor, address.offset + offset)
            align = self._safe_alignment(place, pointer.type.space, at) or promised
            if align:
                return _Plan(offset, align, None, [])
        if address.anchor.terms or not isinstance(base, (Phi, Select)):
            return None
        return self._through(base, address.offset + offset, at, promised)

    def _through(self, merge: Instruction, offset: int, at: Instruction, promised: int) -> _Plan | None:
        choices = _choices(merge)
        self._budget -= len(choices)
        if self._budget < 0:
            return None
        if isinstance(merge, Phi):
            between = _effects_since_phis(at)
            if at.parent is not merge.parent or between & _CHANGES_MEMORY:
                return None
            promised = 0 if between & fx.MAY_LEAVE else promised
        parts: list[_Plan] = []
        for index, pointer in enumerate(choices):
            if isinstance(merge, Phi):
                end = merge.blocks[index].terminator
                is_only_way = len(end.block.successors) == 1
                is_quiet = end.opcode in ("br", "switch")
                part = self.plan(pointer, offset, end, promised if is_only_way else 0) if is_quiet else None
            else:
                part = self.plan(pointer, offset, at, 0)
            if part is None:
                return None
            parts.append(part)
        return _Plan(offset, 0, merge, parts)

    def _reaches(self, space: int, valid: Value) -> bool:
        """Whether a pointer that is `valid` stays so when cast to `space`."""
        return space in (valid.type.space, self._flat_space)

    def _safe_alignment(self, address: Address, space: int, at: Instruction) -> int:
        """The alignment with which a load in `space` just before `at` cannot fail; 0 if it can."""
        slot = address.anchor.base
        if isinstance(slot, Alloca) and not address.anchor.terms:
            fits = 0 <= address.offset <= (slot.size or 0) - self._size and self._reaches(space, slot)
            return alignment_at(slot.align or 1, address.offset) if fits else 0
        earlier = at.previous
        for _ in range(_FARTHEST_LOAD):
            # A call may free memory, and so may another thread once we have synchronized with it.
            if earlier is None or earlier.effects & (_CHANGES_MEMORY if isinstance(earlier, Call) else fx.SYNCHRONIZES):
                break
            for access in earlier.accesses:
                if access.is_simple and access.is_dense and (access.size or 0) >= self._size:
                    touched = self._addresses.of(access.pointer)
                    is_same = touched.anchor is address.anchor and touched.offset == address.offset
                    if is_same and self._reaches(space, access.pointer):
                        return access.align
            earlier = earlier.previous
        return 0


def _find_loads(pointers: list[Instruction], doomed: set[Instruction]) -> list[Instruction] | None:
    """The loads through `pointers`, if nothing else uses those or the pointers made of them, which join `doomed`."""
    loads: list[Instruction] = []
    budget = _MOST_USERS + 4 * len(pointers)
    for pointer in pointers:  # which grows meanwhile
        budget -= pointer.use_count
        if budget < 0:
            return None
        for user in pointer.users:
            if isinstance(user, Load) and user.accesses[0].is_simple:
                loads.append(user)
            elif not isinstance(user, (Phi, Select)) and derived_from(user) is not pointer:
                return None
            elif user not in doomed:
                doomed.add(user)
                pointers.append(user)
    return loads


def load_before_merging(merges: list[Instruction], cx: Context) -> list[Value]:
    """Remove `merges`, phis and selects of pointers, if all can go. Returns the pointers that they chose from."""
    pointers = list(dict.fromkeys(merges))
    doomed = set(pointers)
    loads = _find_loads(pointers, doomed)
    if loads is None:
        return []
    addresses = Addresses(cx.layout)
    plans: list[_Plan] = []
    for load in loads:
        access = load.accesses[0]
        size = access.size
        if not size:
            return []
        plan = _Planner(size, addresses, doomed, cx.target.flat_space).plan(access.pointer, 0, load, access.align)
        if plan is None or plan.merge is None:
            return []
        plans.append(plan)
    if not cx.attempt(merges[0], "load-before-merge"):
        return []
    for load, plan in zip(loads, plans, strict=True):
        load.replace_with(_emit(plan, load.accesses[0].pointer, load, load))
    freed = [operand for pointer in pointers for operand in pointer.operands]
    erase_unused(pointers)
    return freed


def _emit(plan: _Plan, pointer: Value, at: Instruction, load: Instruction) -> Value:
    merge, builder = plan.merge, Builder(at, load)
    if merge is None:
        return builder.load(load.type, builder.add_bytes(pointer, plan.offset), plan.align)
    if isinstance(merge, Select):
        if_true = _emit(plan.parts[0], merge.if_true, at, load)
        return builder.select(merge.condition, if_true, _emit(plan.parts[1], merge.if_false, at, load))
    assert isinstance(merge, Phi)
    values: dict[Block, Value] = {}
    phi = builder.phi(load.type, load.name)
    for part, (choice, source) in zip(plan.parts, merge.incoming, strict=True):
        if source not in values:
            values[source] = _emit(part, choice, source.terminator, load)
        phi.add_incoming(values[source], source)
    return phi

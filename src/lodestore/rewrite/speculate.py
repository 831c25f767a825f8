"""Turning a load from one of several stack slots into a choice between loads, which frees their addresses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.addresses import Addresses
from lodestore.ir import Alloca, Block, Builder, Instruction, Load, Phi, Select, Value
from lodestore.ir import effects as fx
from lodestore.ir.layout import alignment_at

if TYPE_CHECKING:
    from lodestore.engine import Context

_FARTHEST_LOAD: Final = 32
_WIDEST_PHI: Final = 32


def _choices(merge: Instruction) -> list[Value]:
    return [merge.if_true, merge.if_false] if isinstance(merge, Select) else merge.operands


def _safe_alignment(pointer: Value, size: int, addresses: Addresses) -> int:
    """The alignment with which `size` bytes can always be loaded from `pointer`; 0 if they cannot."""
    address = addresses.of(pointer)
    slot = address.anchor.base
    if not isinstance(slot, Alloca) or address.anchor.terms or not 0 <= address.offset <= (slot.size or 0) - size:
        return 0
    return alignment_at(slot.align or 1, address.offset)


def _sees_memory_of_edges(load: Load, phi: Phi) -> bool:
    """Whether nothing writes between the ends of the phi's predecessors and `load`."""
    if load.parent is not phi.parent or any(source.terminator.effects for source in phi.blocks):
        return False
    inst = load.previous
    for _ in range(_FARTHEST_LOAD):
        if inst is None or isinstance(inst, Phi):
            return True
        if inst.effects & fx.WRITES:
            break
        inst = inst.previous
    return False


def _can_speculate(user: Instruction, merge: Instruction, addresses: Addresses) -> bool:
    if not isinstance(user, Load) or len(merge.operands) > _WIDEST_PHI:
        return False
    access = user.accesses[0]
    size = access.size
    if not access.is_simple or size is None or (isinstance(merge, Phi) and not _sees_memory_of_edges(user, merge)):
        return False
    return all(_safe_alignment(pointer, size, addresses) for pointer in _choices(merge))


def load_before_merging(merges: list[Instruction], cx: Context) -> list[Value]:
    """Remove `merges`, phis and selects of pointers, if all can go. Returns the pointers that they chose from."""
    addresses = Addresses(cx.layout)
    merges = list(dict.fromkeys(merges))
    if not all(_can_speculate(user, merge, addresses) for merge in merges for user in merge.users):
        return []
    freed: list[Value] = []
    for merge in merges:
        if cx.attempt(merge, "load-before-merge"):
            for load in merge.users:
                load.replace_with(_merged_loads(load, merge, addresses))
            freed.extend(merge.operands)
            merge.erase()
    return freed


def _merged_loads(load: Instruction, merge: Instruction, addresses: Addresses) -> Value:
    def load_from(pointer: Value, before: Instruction) -> Value:
        return Builder(before, load).load(load.type, pointer, _safe_alignment(pointer, 0, addresses))

    if isinstance(merge, Select):
        return Builder(load).select(merge.condition, load_from(merge.if_true, load), load_from(merge.if_false, load))
    assert isinstance(merge, Phi)
    values: dict[Block, Value] = {}
    phi = Builder(merge).phi(load.type, load.name)
    for pointer, source in merge.incoming:
        if source not in values:
            values[source] = load_from(pointer, source.terminator)
        phi.add_incoming(values[source], source)
    return phi

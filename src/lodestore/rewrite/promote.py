"""Turning a stack slot that is only loaded and stored whole into SSA values."""

from __future__ import annotations

from lodestore.ir import Access, Alloca, Block, DebugRecord, DominatorTree, Instruction, Phi, Type, Use, Value, undef
from lodestore.rewrite.ssa import SSABuilder


def _place_in_block(access: Access) -> int:
    return access.inst.order


def _by_block(accesses: list[Access]) -> dict[Block, list[Access]]:
    """Each block's accesses, in the order in which they run."""
    found: dict[Block, list[Access]] = {}
    shuffled: set[Block] = set()
    for access in accesses:
        block = access.inst.block
        here = found.get(block)
        if here is None:
            found[block] = [access]
        else:
            if access.inst.comes_before(here[-1].inst):
                shuffled.add(block)
            here.append(access)
    for block in shuffled:
        found[block].sort(key=_place_in_block)
    return found


def _forward_only_store(store: Use, accesses: list[Access], dominators: DominatorTree) -> bool:
    """Most slots are stored once, before every load."""
    if not dominators.is_reachable(store.user.block):
        return False
    for access in accesses:
        if access.reads and not dominators.is_available(store.user, access.inst):
            return False
    for access in accesses:
        if access.reads:
            access.inst.replace_with(store.value)
    return True


def _forward_stores(slot: Alloca, type: Type, accesses: list[Access], ssa: SSABuilder) -> dict[Block, Phi]:
    """Replace each load by what reaches it. Returns the phis that it took."""
    dominators = ssa.dominators
    last_stores: list[Use] = []
    exposed: list[Instruction] = []
    for block, here in _by_block(accesses).items():
        is_reachable = dominators.is_reachable(block)
        held: Use | None = None
        for access in here:
            if access.data is not None:
                held = access.data
            elif not is_reachable:
                access.inst.replace_with(undef(type))  # there, a load may be its own stored value
            elif held is None:
                exposed.append(access.inst)
            else:
                access.inst.replace_with(held.value)
        if held is not None and is_reachable:
            last_stores.append(held)
    if not exposed:
        return {}
    variable = ssa.variable(type, slot.name)
    for store in last_stores:
        variable.define(store.user.block, store.value)
    scope = last_stores[0].user.block if last_stores else None
    for load in exposed:
        if scope is not None and (load.parent is scope or not dominators.dominates(scope, load.block)):
            scope = None
    variable.scope = scope
    results: dict[Value, Value] = {load: variable.at_start(load.block) for load in exposed}
    for load in exposed:
        result = results[load]
        while result in results:
            result = results[result]
        results[load] = result
        load.replace_with(result)
    return variable.phis


def promote_slot(
    slot: Alloca, type: Type, accesses: list[Access], ssa: SSABuilder, declarations: list[DebugRecord]
) -> list[Value]:
    """Erase `accesses`, which all move a `type` at one address, and return the values that were stored.

    The variables of `declarations` are described by those values from then on.
    """
    stores = [access.data for access in accesses if access.data is not None]
    phis = None
    if len(stores) != 1 or not _forward_only_store(stores[0], accesses, ssa.dominators):
        phis = _forward_stores(slot, type, accesses, ssa)
    stored: list[Value] = []
    for store in stores:
        value = store.value
        stored.append(value)
        for record in declarations:
            store.user.add_debug_record(record.describing(value))
        store.user.erase()
    if phis:
        ssa.finish()
        for record in declarations:
            for block, phi in phis.items():
                place = None if phi.parent is None else block.insertion_point
                if place is not None:
                    place.add_debug_record(record.describing(phi))
    return stored

"""Turning a stack slot that is only loaded and stored whole into SSA values."""

from __future__ import annotations

from lodestore.ir import Access, Alloca, Block, DebugRecord, Instruction, Phi, Type, Value, undef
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


def _find_incoming(
    loads: list[Instruction],
    definitions: dict[Block, Value],
    slot: Alloca,
    type: Type,
    ssa: SSABuilder,
    results: dict[Value, Value],
) -> dict[Block, Phi] | None:
    """Enter in `results` what reaches each of `loads` from other blocks. Returns the phis that it took."""
    dominators = ssa.dominators
    scope = next(iter(definitions), None)
    for load in loads:
        if scope is not None and (load.parent is scope or not dominators.dominates(scope, load.block)):
            scope = None
    if scope is not None and len(definitions) == 1:
        for load in loads:
            results[load] = definitions[scope] if dominators.is_reachable(load.block) else undef(type)
        return None
    variable = ssa.variable(type, slot.name)
    variable.scope = scope
    for block, value in definitions.items():
        variable.define(block, value)
    for load in loads:
        results[load] = variable.at_start(load.block)
    return variable.phis


def promote_slot(
    slot: Alloca, type: Type, accesses: list[Access], ssa: SSABuilder, declarations: list[DebugRecord]
) -> list[Value]:
    """Erase `accesses`, which all move a `type` at one address, and return the values that were stored.

    The variables of `declarations` are described by those values from then on.
    """
    dominators = ssa.dominators
    definitions: dict[Block, Value] = {}
    results: dict[Value, Value] = {}
    loads: list[Instruction] = []
    exposed: list[Instruction] = []
    stores: list[Instruction] = []
    stored: list[Value] = []
    for block, here in _by_block(accesses).items():
        held: Value | None = None
        for access in here:
            inst, data = access.inst, access.data
            if data is not None:
                held = data.value
                stores.append(inst)
                stored.append(held)
                for record in declarations:
                    inst.add_debug_record(record.describing(held))
                continue
            loads.append(inst)
            if held is None:
                exposed.append(inst)
            else:
                # In unreachable code a load may be its own stored value.
                results[inst] = held if dominators.is_reachable(block) else undef(type)
        if held is not None and dominators.is_reachable(block):
            definitions[block] = held
    phis = _find_incoming(exposed, definitions, slot, type, ssa, results) if exposed else None
    for inst in stores:
        inst.erase()
    for inst in loads:
        result = results[inst]
        while result in results:
            result = results[result]
        results[inst] = result
        inst.replace_with(result)
    if not phis:
        return stored
    ssa.finish()
    for record in declarations:
        for block, phi in phis.items():
            place = None if phi.parent is None else block.insertion_point
            if place is not None:
                place.add_debug_record(record.describing(phi))
    return stored

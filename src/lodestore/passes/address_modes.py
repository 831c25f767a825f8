"""Put addresses into the forms that the target's loads and stores accept, and beside them.

An address is taken apart into a base, scaled indices and a constant. A constant comes out of an index only where the
index is as wide as an address, or a wrap flag says that extending the parts gives the same as extending the sum. The
new arithmetic has no flags, so it is the old address wherever that was not poison, and comes from the same base.
Where the base register decides which memory is meant, no constant is split off.

A copy of an address computes the same wherever the original is available. A load is moved only down the one path to its
user, and past nothing that writes or synchronizes, so it reads the same bytes.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.address_costs import AddressCosts, addressed_accesses
from lodestore.analysis.address_parts import LONGEST_CHAIN, AddressParts, pointer_step, take_apart
from lodestore.engine import Context, function_pass
from lodestore.ir import I8, Access, Block, Builder, Function, Instruction, Load, Value
from lodestore.ir import effects as fx
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.expand import Expander

_FARTHEST_USER: Final = 32


@function_pass("address-modes", "Fold offsets and scaled indices into the target's addressing modes.")
def address_modes(function: Function, cx: Context) -> None:
    costs = AddressCosts(cx.target, cx.layout)
    blocks = cx.dominators(function).order
    folded = [group for group in _groups(function, costs, cx) if _gains(group, costs, cx)]
    old = [parts.access.pointer for group in folded for parts in group]
    for group in folded:
        _fold(group, costs)
    erase_unused(old)
    for block in blocks:
        for inst in block.instructions():
            if isinstance(inst, Load):
                _sink_load(inst, cx)
    for block in blocks:
        _sink_addresses(block, costs, cx)


def _groups(function: Function, costs: AddressCosts, cx: Context) -> list[list[AddressParts]]:
    """Accesses a constant apart, the first of which dominates the others and is in the same loop."""
    dominators, loops = cx.dominators(function), cx.loops(function)
    groups: list[list[AddressParts]] = []
    latest: dict[object, list[AddressParts]] = {}
    for block in dominators.order:
        loop = loops.loop_of(block)
        for inst in block.instructions():
            for access in addressed_accesses(inst):
                parts = take_apart(access, costs, loop)
                if not parts.terms and costs.takes(access, parts.offset):
                    continue
                key = (parts.base, tuple(parts.terms), loop)
                group = latest.get(key)
                if group is None or not dominators.dominates(group[0].access.inst.block, block):
                    group = latest[key] = []
                    groups.append(group)
                group.append(parts)
    return groups


def _is_one_mode(group: list[AddressParts], costs: AddressCosts) -> bool:
    """Whether each access can do its whole sum itself."""
    terms = group[0].terms
    return len(terms) == 1 and all(costs.may_split(one.access, one.offset, terms[0][2]) for one in group)


def _anchor(group: list[AddressParts], costs: AddressCosts) -> int | None:
    """A constant to add to the shared part so that every access can reach from there."""
    is_whole = costs.target.base_selects_memory(group[0].access.space)
    for anchor in [0] if is_whole else [0, min([parts.offset for parts in group])]:
        if all(costs.may_split(parts.access, parts.offset - anchor) for parts in group):
            return anchor
    return None


def _gains(group: list[AddressParts], costs: AddressCosts, cx: Context) -> bool:
    first = group[0]
    saved = _cost_as_it_stands(group, costs)
    anchor = _anchor(group, costs)
    if _is_one_mode(group, costs):
        cost = 0
    elif anchor is None:
        if saved and (first.terms or len(group) > 1):
            by_base = cx.target.base_selects_memory(first.access.space)
            cx.missed(first.access.inst, "base-must-stay-inside" if by_base else "offset-out-of-range")
        return False
    else:
        cost = sum([costs.scaled_sum(scale) for _, _, scale in first.terms]) + (anchor != 0)
    cost *= costs.words_of(first.base)
    cost += sum([extension != "" for _, extension, _ in first.terms])
    return cost < saved and cx.attempt(first.access.inst, "offset-folded")


def _cost_as_it_stands(group: list[AddressParts], costs: AddressCosts) -> float:
    """Of the instructions that would go. One that other addresses use too counts by its share."""
    shares: dict[Instruction, float] = {parts.access.inst: 1.0 for parts in group}
    depths: dict[Instruction, int] = {}
    for parts in group:
        for depth, inst in enumerate(parts.path):
            depths[inst] = max(depths.get(inst, 0), depth)
    cost = 0.0
    for inst in sorted(depths, key=lambda inst: depths[inst]):
        users = inst.users if inst.use_count <= _FARTHEST_USER + len(group) else []
        if users and all(user in shares or (user.opcode == "getelementptr" and inst.type.space < 0) for user in users):
            shares[inst] = sum([shares.get(user, 0.0) for user in users], 0.0) / len(users)
            cost += shares[inst] * costs.of(inst)
    return cost


def _fold(group: list[AddressParts], costs: AddressCosts) -> None:
    first = group[0]
    builder = Builder(first.access.inst)
    anchor = 0 if _is_one_mode(group, costs) else _anchor(group, costs) or 0
    shared = builder.pointing_at(first.base, I8)
    index_type = costs.layout.index_type(shared.type.space)
    for index, extension, scale in first.terms:
        wide = builder.resize(index, index_type, extension != "zext")
        shared = builder.add_bytes(shared, Expander(builder).scaled(wide, scale))
    shared = builder.add_bytes(shared, anchor)
    for parts in group:
        builder = Builder(parts.access.inst)
        pointer = builder.add_bytes(shared, parts.offset - anchor)
        parts.access.set_address(builder.pointer_cast(pointer, parts.access.pointer.type))


def _sink_addresses(block: Block, costs: AddressCosts, cx: Context) -> None:
    """Instruction selection sees one block at a time, so copy into it what its accesses can absorb."""
    copies: dict[tuple[Instruction, Value], Instruction] = {}
    for inst in block.instructions():
        for access in addressed_accesses(inst):
            chain = _absorbed(access, costs)
            if all(link.parent is block for link in chain) or not cx.attempt(inst, "address-beside-access"):
                continue
            pointer = chain[-1].operands[0]
            for link in reversed(chain):
                key = (link, pointer)
                if key not in copies:
                    copies[key] = Builder(inst).insert(link.clone([pointer, *link.operands[1:]]))
                pointer = copies[key]
            access.set_address(pointer)
            erase_unused([chain[0]])


def _absorbed(access: Access, costs: AddressCosts) -> list[Instruction]:
    """The last steps to the address, last first, that its addressing mode covers and that no other user keeps."""
    chain: list[Instruction] = []
    pointer, offset, scale = access.pointer, 0, 0
    while isinstance(pointer, Instruction) and len(chain) < LONGEST_CHAIN:
        step = pointer_step(pointer, costs)
        if step is None or len(step.terms) > (scale == 0):
            break
        offset += step.constant
        scale = step.terms[0][1] if step.terms else scale
        if not costs.takes(access, offset, scale) or (pointer.parent is not access.inst.parent and costs.of(pointer)):
            break
        chain.append(pointer)
        pointer = step.base
    while chain and chain[-1].opcode == "bitcast":
        chain.pop()
    return chain


def _sink_load(load: Load, cx: Context) -> None:
    user = load.users[0] if load.use_count == 1 else None
    if user is None or load.next is user or not cx.target.folds_load(user) or not load.accesses[0].is_simple:
        return
    previous = user.previous
    if isinstance(previous, Load) and previous.use_count == 1 and previous.users[0] is user:
        return  # only one operand can come from memory
    home = load.block
    if user.block is not home and (user.block.use_count > 1 or user.block.predecessors != [home]):
        return
    inst = load.next
    for _ in range(_FARTHEST_USER):
        if inst is None or inst is user:
            break
        if inst.effects & ~fx.READS:
            cx.missed(load, "write-before-user", inst)
            return
        inst = inst.next or user.block.first
    if inst is user and cx.attempt(load, "load-beside-user"):
        load.move_before(user)

"""Turn small tables of pointers into selects.

An access at a variable index into a stack slot that nothing else can reach touches one of a few places. A load
becomes a load of each and a choice among them; a store rewrites each, all but one with what it held. `sroa` can
then keep the table in registers.

clang makes a constant global of a table that starts out with the addresses of shared arrays, but no GPU's loader
can fill those in. Each function that reads such a table, and keeps no pointer to it, gets its own on the stack.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from lodestore.analysis.addresses import Address, Addresses
from lodestore.analysis.call_graph import globals_in
from lodestore.analysis.ranges import Ranges
from lodestore.analysis.readers import find_writer_among
from lodestore.analysis.slots import UNKNOWN_OFFSET, SlotUses
from lodestore.engine import Context, module_pass
from lodestore.engine.passes import is_optimizable
from lodestore.ir import (
    I32,
    Access,
    Alloca,
    Builder,
    Call,
    Constant,
    ConstExpr,
    Function,
    GlobalAlias,
    GlobalVariable,
    Instruction,
    Load,
    Module,
    Store,
    Use,
    Value,
    const_int,
    flags,
)
from lodestore.ir.names import is_numbered
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.narrowing import allow_casts
from lodestore.rewrite.reinterpret import is_plain_bytes
from lodestore.targets import NO_SPACE

_MOST_CHOICES: Final = 8
_LARGEST_TABLE: Final = 128
_MODEST: Final = 1 << 30


@module_pass("expand-pointer-tables", "Turn small tables of pointers into selects.")
def expand_pointer_tables(module: Module, cx: Context) -> None:
    for variable in module.variables if cx.target.shared_space != NO_SPACE else []:
        contents = variable.known_contents
        if contents is not None and any(named.type.space == cx.target.shared_space for named in globals_in([contents])):
            _move_to_stack(variable, contents, cx)
    for function in filter(is_optimizable, module.definitions):
        for inst in function.entry.instructions():
            if isinstance(inst, Alloca):
                _expand(inst, cx)


def _move_to_stack(table: GlobalVariable, contents: Constant, cx: Context) -> None:
    module = cx.module
    if not table.is_local or "unnamed_addr" not in table.keywords or is_numbered(table.ref):
        return
    uses = [
        Use(inst, index)
        for function in module.definitions
        for inst in function.instructions()
        for index, operand in enumerate(inst.operands)
        if operand is table or (isinstance(operand, Constant) and operand.operands and table in globals_in([operand]))
    ]
    others = [variable.initializer for variable in module.variables]
    others += [item.aliasee for item in module.items if isinstance(item, GlobalAlias)]
    if table in globals_in([other for other in others if other is not None]) or table.ref in module.mentioned_in_text():
        return
    addresses = Addresses(cx.layout)
    blocker = find_writer_among(uses) or next(
        (u.user for u in uses if not _can_redirect(u, table, addresses, cx)), None
    )
    if blocker is not None:
        cx.missed(blocker, "escapes", blocker, f"{table.ref} holds shared addresses, but cannot move to the stack")
    elif uses and cx.attempt(uses[0].user, "shared-addresses", f"no loader can initialize {table.ref}"):
        slots: dict[Function, Alloca] = {}
        for use in uses:
            function = use.user.function
            if function not in slots:
                slots[function] = _stack_copy(table, contents, function, cx)
            _redirect(use, slots[function], addresses, cx)
        module.remove(table)


def _readers(use: Use) -> list[Access] | None:
    """The accesses that `use` leads to by getelementptrs and casts; None if it leads to anything else."""
    found: list[Access] = []
    pending = [use]
    while pending:
        use = pending.pop()
        accesses = [access for access in use.user.accesses if access.address.index == use.index]
        if accesses and accesses[0].can_change_space and accesses[0].is_simple:
            found += accesses
        elif use.user.opcode in ("getelementptr", "bitcast", "addrspacecast"):
            pending += use.user.uses
        else:
            return None
    return found


def _can_redirect(use: Use, table: GlobalVariable, addresses: Addresses, cx: Context) -> bool:
    anchor = addresses.of(use.value).anchor
    if anchor.base is not table or anchor.terms or use.value.type.scalar is not use.value.type:
        return False
    if use.value.type.space == cx.target.flat_space:
        return True
    readers = _readers(use)
    return readers is not None and all(addresses.of(access.pointer).anchor.base is table for access in readers)


def _stack_copy(table: GlobalVariable, contents: Constant, function: Function, cx: Context) -> Alloca:
    place = function.entry.first_non_phi
    align = table.align or cx.layout.align_of(table.value_type)
    builder = Builder(place)
    slot = builder.alloca(table.value_type, align, "table")
    pending = [(0, contents)]
    while pending:
        offset, part = pending.pop()
        if part.type.is_aggregate and part.operands and not isinstance(part, ConstExpr):
            members = [(offset + cx.layout.offset_of(part.type, i), member) for i, member in enumerate(part.operands)]
            pending += reversed(members)
        else:
            builder.store(part, builder.add_bytes(slot, offset, flags.INBOUNDS), gcd(align, offset))
    allow_casts(cx.module, cx.target.shared_space, cx.target)
    return slot


def _redirect(use: Use, slot: Alloca, addresses: Addresses, cx: Context) -> None:
    old = use.value
    for access in _readers(use) or []:
        if "invariant.load" in access.inst.metadata:
            del access.inst.metadata["invariant.load"]
    if old.type.space == cx.target.flat_space:
        builder = Builder(slot.next or slot)
        use.value = builder.pointer_cast(builder.add_bytes(slot, addresses.of(old).offset, flags.INBOUNDS), old.type)
        allow_casts(cx.module, slot.type.space, cx.target)
        for call in slot.function.instructions(Call):
            if call.tail == "tail":  # it promises that the callee reads none of our slots
                call.tail = ""
                call.touch()
        return
    # No cast leads from the stack to constant memory, so each address is made anew.
    for access in _readers(use) or []:
        builder, pointer = Builder(access.inst), access.pointer
        moved = builder.add_bytes(slot, _offset(addresses.of(pointer), builder))
        access.set_address(builder.pointer_cast(moved, pointer.type.in_space(slot.type.space)))
        if isinstance(access.inst, Call):
            access.inst.tail = ""
    if use.value is old:
        use.value = cx.module.unspecified(old.type)
        erase_unused(_derived(use.user))


def _derived(inst: Instruction) -> list[Instruction]:
    found = [inst]
    for step in found:
        found += step.users
    return found


def _offset(address: Address, builder: Builder) -> Value:
    """In bytes. The low bits are enough for an address inside a table."""
    total: Value = const_int(I32, address.offset)
    for index, scale in address.anchor.terms:
        term = builder.binary("mul", builder.resize(index, I32, signed=True), scale)
        total = term if isinstance(total, Constant) and total.is_zero else builder.binary("add", term, total)
    return total


def _expand(slot: Alloca, cx: Context) -> None:
    size = slot.size
    if size is None or size > _LARGEST_TABLE:
        return
    uses = SlotUses(slot, cx.layout)
    variable = [access for access, offset in zip(uses.accesses, uses.offsets, strict=True) if offset == UNKNOWN_OFFSET]
    if not any(access.type is not None and access.type.space >= 0 for access in variable):
        return
    if uses.escape is not None or uses.merges or not all(access.is_simple for access in uses.accesses):
        return
    addresses, ranges = Addresses(cx.layout), Ranges(cx.dominators(slot.function))
    plans: list[tuple[Access, Address, list[int]]] = []
    for access in variable:
        address = addresses.of(access.pointer)
        places = _places(access, address, size, ranges) if address.anchor.base is slot else []
        if not 0 < len(places) <= _MOST_CHOICES:
            cx.missed(access.inst, "not-profitable", None, "the table has too many entries to choose among")
            return
        plans.append((access, address, places))
    if cx.attempt(variable[0].inst, "small-table"):
        pointers = [access.pointer for access in variable]
        offsets = [_offset(address, Builder(access.inst)) for access, address, _ in plans]
        for (access, _, places), offset in zip(plans, offsets, strict=True):
            _choose(access, slot, offset, places)
        erase_unused([*pointers, *offsets])


def _places(access: Access, address: Address, size: int, ranges: Ranges) -> list[int]:
    """The offsets at which a load or store may touch its slot."""
    width = access.size
    if not isinstance(access.inst, (Load, Store)) or width is None:
        return []
    # The places that a store does not choose get back what they held, which must be every bit.
    if access.writes and not is_plain_bytes(access.type or access.inst.type, access.inst.function.module.layout):
        return []
    low = high = address.offset
    stride = 0
    for index, scale in address.anchor.terms:
        known = ranges.of(index, access.inst)
        low += min(known.smin * scale, known.smax * scale)
        high += max(known.smin * scale, known.smax * scale)
        stride = gcd(stride, scale << min(known.trailing_zeros, 8))
    if not stride:
        return []
    if low < -_MODEST or high > _MODEST:
        low, high = 0, size
    return [place for place in range(address.offset % stride, size - width + 1, stride) if low <= place <= high]


def _choose(access: Access, slot: Alloca, offset: Value, places: list[int]) -> None:
    inst, type, data = access.inst, access.type, access.data
    assert type is not None
    builder = Builder(inst)
    chosen: Value | None = None
    for place in places:
        entry, align = builder.add_bytes(slot, place, flags.INBOUNDS), gcd(slot.align or 1, place)
        held: Value = builder.load(type, entry, align)
        if data is not None:
            builder.store(builder.select(builder.compare("eq", offset, place), data.value, held), entry, align)
        else:
            chosen = held if chosen is None else builder.select(builder.compare("eq", offset, place), held, chosen)
    if chosen is not None:
        chosen.name = inst.name
        inst.replace_all_uses_with(chosen)
    inst.erase()

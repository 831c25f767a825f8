"""Moving a cell's load before its loop, and its store to the loop's exits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.cells import Cell, Vouched, find_cells
from lodestore.analysis.loops import Loop
from lodestore.ir import (
    DOUBLE,
    FALSE,
    FLOAT,
    I1,
    TRUE,
    Access,
    Block,
    Branch,
    Builder,
    Call,
    Compare,
    DominatorTree,
    Function,
    Instruction,
    IntType,
    Value,
    int_type,
    phis_of,
    zero,
)
from lodestore.ir.types import scalar_bits
from lodestore.rewrite.cfg import split_block, split_edges
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.guards import without_flags
from lodestore.rewrite.ssa import SSABuilder
from lodestore.rewrite.versions import SCOPE_DECLARATION

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_TAGS: Final = ("tbaa", "alias.scope", "noalias")


def promote_cells(function: Function, nests: list[Loop], cx: Context, vouched: Vouched, explain: bool) -> bool:
    """Keep in registers whatever the nests can. Returns whether there was anything."""
    cells = [
        cell
        for nest in nests
        for cell in find_cells(function, nest, cx, vouched, explain)
        if cx.attempt(cell.accesses[0].inst, "kept-in-register" if cell.writes else "hoisted-load")
    ]
    if not cells:
        return False
    # Last first, since a cell's address may be what an earlier cell loads.
    cells.reverse()
    preheaders = {loop: _preheader(loop) for loop in dict.fromkeys([cell.loop for cell in cells])}
    exits = {loop: _own_exits(loop) for loop in dict.fromkeys([cell.loop for cell in cells if cell.writes])}
    ssa = SSABuilder(DominatorTree(function))
    pointers = [_hoisted(cell.pointer, cell.loop, preheaders[cell.loop]) for cell in cells]
    addresses = [access.pointer for cell in cells for access in cell.accesses]
    pending: list[Instruction] = []
    for cell, pointer in zip(cells, pointers, strict=True):
        pending += _rewrite(cell, pointer, preheaders[cell.loop], exits[cell.loop] if cell.writes else [], ssa)
    ssa.finish()
    for flag in pending:
        _store_if_set(flag)
    erase_unused(addresses)
    return True


def _preheader(loop: Loop) -> Block:
    block = loop.preheader
    if block is None:
        block = split_edges(loop.entering, loop.header, "preheader")
        _add_to_loops(block, loop.parent, loop.header)
    return block


def _own_exits(loop: Loop) -> list[Block]:
    """A block for each way out, which nothing else leads to."""
    blocks: list[Block] = []
    for inside, outside in loop.exit_edges:
        if len(outside.predecessors) > 1:
            target, outside = outside, split_edges([inside], outside, "write.back")
            _add_to_loops(outside, loop.parent, target)
        blocks.append(outside)
    return blocks


def _add_to_loops(block: Block, loop: Loop | None, successor: Block) -> None:
    while loop is not None:
        if loop.contains(successor):
            loop.add(block)
        loop = loop.parent


def _hoisted(value: Value, loop: Loop, preheader: Block) -> Value:
    if isinstance(value, Instruction) and loop.defines(value):
        for operand in value.operands:
            _hoisted(operand, loop, preheader)
        value.move_before(preheader.terminator)
    return value


def _tags(models: list[Instruction], loop: Loop) -> dict[str, str]:
    """Those that all of `models` have, and that still hold outside the loop."""
    is_scoped = any(isinstance(inst, Call) and inst.intrinsic == SCOPE_DECLARATION for inst in loop.instructions())
    return {
        kind: node
        for kind, node in models[0].attached.items()
        if kind in (_TAGS[:1] if is_scoped else _TAGS) and all(inst.attached.get(kind) == node for inst in models)
    }


def _first_value(cell: Cell, pointer: Value, preheader: Block) -> Value:
    witness = cell.witness
    if witness is None:
        return zero(cell.type)  # never read, and never written back
    first = cell.accesses[0].inst
    align = 1 if cell.is_speculative else witness.align
    load = Builder(preheader.terminator, first).load(cell.type, pointer, align, first.name)
    if cell.is_speculative:
        without_flags(pointer)
    load.attached = _tags([witness.inst, *[access.inst for access in cell.accesses]], cell.loop)
    if not cell.writes and not cell.is_speculative and witness in cell.accesses:
        for kind in ("invariant.load", "range", "nonnull"):
            node = first.attached.get(kind)
            if node is not None and all(access.inst.attached.get(kind) == node for access in cell.accesses):
                load.metadata[kind] = node
    return load


def _branch_to(store: Access) -> Branch | None:
    sources = store.inst.block.predecessors
    branch = sources[0].terminator if len(sources) == 1 else None
    return branch if isinstance(branch, Branch) and branch.condition is not None else None


def _reads(value: Value, opcodes: tuple[str, ...], cell: Cell) -> bool:
    if not isinstance(value, Instruction) or value.opcode not in opcodes:
        return False
    return any(access.inst in value.operands for access in cell.accesses)


def _tests_earlier_load(branch: Branch, cell: Cell) -> bool:
    """Whether the loop starts by a branch on the old value, which LLVM has already loaded before it."""
    test, witness, loop = branch.condition, cell.witness, cell.loop
    if not isinstance(test, Compare) or branch.block is not loop.header or witness is None or not witness.reads:
        return False
    phis = [phi for phi in phis_of(loop.header) if phi in test.operands]
    return any(all(phi.value_from(block) is witness.inst for block in loop.entering) for phi in phis)


def _can_do_without_flag(cell: Cell) -> bool:
    """Whether each store is conditional, and either follows a branch on the old value or adds an integer to it.

    Memory that held an undefined value would then do so still, so a store that changes no bit can be left out.
    """
    if not cell.writes or cell.witness is None or cell.loop.header.function.module.typed_pointers:
        return False
    for store in cell.accesses:
        if store.data is not None:
            branch = _branch_to(store)
            if branch is None:
                return False
            is_tested = _reads(branch.operands[0], ("icmp", "fcmp"), cell) or _tests_earlier_load(branch, cell)
            if not is_tested and not _reads(store.data.value, ("add",), cell):
                return False
    return isinstance(cell.type, IntType) or cell.type in (FLOAT, DOUBLE)


def _keep_branches(cell: Cell) -> None:
    """A running maximum seldom changes. Made a select, a float's would have each iteration wait for the last."""
    for store in cell.accesses:
        branch = _branch_to(store) if store.writes else None
        if branch is not None and "prof" not in branch.attached:
            weights = "i32 1, i32 2000" if branch.if_true is store.inst.block else "i32 2000, i32 1"
            branch.metadata["prof"] = branch.function.module.metadata.add(f'!{{!"branch_weights", {weights}}}')


def _rewrite(cell: Cell, pointer: Value, preheader: Block, exits: list[Block], ssa: SSABuilder) -> list[Instruction]:
    """Returns, for each store that it puts at an exit, the instruction before it, which holds its condition."""
    value, is_dirty = ssa.variable(cell.type, "cell"), ssa.variable(I1, "dirty")
    # LLVM threads jumps over a flag, and then neither unrolls nor vectorizes the loop.
    needs_flag = not _can_do_without_flag(cell)
    is_read = not needs_flag or any(access.reads for access in cell.accesses)
    initial = _first_value(cell, pointer, preheader) if is_read else zero(cell.type)
    if not needs_flag:
        if not isinstance(cell.type, IntType):
            _keep_branches(cell)
        initial = Builder(preheader.terminator).unary("freeze", initial)
    value.define(preheader, initial)
    is_dirty.define(preheader, FALSE)
    # A store stands for the value that it writes until all loads are gone, as that may be one of them.
    copies: dict[Instruction, Instruction] = {}
    for access in cell.accesses:
        if access.data is not None:
            data = access.data.value
            copy = copies[access.inst] = Builder(access.inst).select(TRUE, data, data)
            value.define(access.inst.block, copy)
            is_dirty.define(access.inst.block, TRUE)
    latest: dict[Block, Value] = {}
    for access in cell.accesses:
        inst = access.inst
        if access.writes:
            latest[inst.block] = copies[inst]
        else:
            inst.replace_all_uses_with(latest.get(inst.block) or value.at_start(inst.block))
    flags: list[Instruction] = []
    stores = [access for access in cell.accesses if access.writes]
    for block in exits:
        final = value.at_start(block)
        builder = Builder(block.first_non_phi, stores[0].inst)
        if needs_flag:
            condition = is_dirty.at_start(block)
        else:
            bits = int_type(scalar_bits(cell.type))
            ends = [builder.cast("bitcast", each, bits) for each in (final, initial)]
            condition = builder.unary("freeze", builder.compare("ne", ends[0], ends[1]))
        target = builder.pointing_at(pointer, cell.type)
        flags.append(builder.binary("and", condition, TRUE))
        store = builder.store(final, target, min(access.align for access in stores))
        store.attached = _tags([access.inst for access in stores], cell.loop)
    for stand_in in copies.values():
        stand_in.replace_with(stand_in.operands[1])
    for access in cell.accesses:
        access.inst.erase()
    return flags


def _store_if_set(flag: Instruction) -> None:
    condition, store = flag.operands[0], flag.next
    assert store is not None and store.next is not None
    flag.erase()
    if condition is FALSE:
        store.erase()
    elif condition is not TRUE:
        head = store.block
        rest = split_block(store.next, "written")
        body = split_block(store, "write")
        jump = head.terminator
        Builder(jump).branch(condition, body, rest)
        jump.erase()

"""Running one of two copies of some blocks, by a test."""

from __future__ import annotations

from collections.abc import Sequence

from lodestore.ir import Block, Builder, DominatorTree, Instruction, Phi, Use, Value, phis_of
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.clone import clone_blocks
from lodestore.rewrite.ssa import SSABuilder


def fork_region(
    gate: Block, blocks: Sequence[Block], test: Value, mapping: dict[Value, Value]
) -> tuple[Block, Block, list[tuple[Phi, Instruction]]]:
    """Run a copy of `blocks` where `test` holds. They are entered only by the jump that ends `gate`.

    `mapping` gains the copies. Returns the new gates of the copy and of the original, and each phi that was made to
    join the two, with the original of what it joins.
    """
    function, entry = gate.function, gate.successors[0]
    inside = set(blocks)
    leaving = [(inst, _uses_outside(inst, inside)) for block in blocks for inst in block.instructions()]
    own_gate = split_edges([gate], entry, "otherwise")
    copy_gate = clone_blocks([own_gate, *blocks], function, mapping, own_gate)[0]
    copy_gate.name = "known"
    jump = gate.terminator
    Builder(jump).branch(test, copy_gate, own_gate).debug_records = jump.take_debug_records() or None
    jump.erase()
    for block in blocks:
        copy = mapping[block]
        assert isinstance(copy, Block)
        for successor in block.successors:
            for phi in phis_of(successor) if successor not in inside else []:
                value = phi.value_from(block)
                phi.add_incoming(mapping.get(value, value), copy)
    ssa = SSABuilder(DominatorTree(function))
    joins: list[tuple[Phi, Instruction]] = []
    for inst, uses in leaving:
        if uses:
            twin = mapping[inst]
            assert isinstance(twin, Instruction)
            variable = ssa.variable(inst.type, inst.name)
            variable.define(inst.block, inst)
            variable.define(twin.block, twin)
            for use in uses:
                use.value = variable.at_use(use)
            joins += [(phi, inst) for phi in variable.phis.values()]
    ssa.finish()
    return copy_gate, own_gate, joins


def _uses_outside(inst: Instruction, inside: set[Block]) -> list[Use]:
    return [
        use
        for use in inst.uses
        if (use.user.blocks[use.index] if isinstance(use.user, Phi) else use.user.parent) not in inside
    ]

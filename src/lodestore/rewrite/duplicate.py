"""Giving some of a block's predecessors a copy of their own, as jump threading and loop rotation do."""

from __future__ import annotations

from collections.abc import Sequence

from lodestore.ir import VOID, Block, Branch, Call, DominatorTree, Function, Instruction, Phi, Value, phis_of, undef
from lodestore.ir import effects as fx
from lodestore.rewrite.cfg import can_split_edges
from lodestore.rewrite.clone import can_clone, clone_blocks
from lodestore.rewrite.ssa import SSABuilder


def obstacle_to_copying(block: Block, most_instructions: int) -> Instruction | None:
    """The instruction that makes `block` too long to copy, or that may exist only once."""
    inst: Instruction | None = block.first_non_phi
    if not isinstance(block.terminator, Branch) or not can_split_edges(block.predecessors, block):
        return block.terminator
    while inst is not None and inst is not block.last:
        most_instructions -= 1
        if most_instructions < 0 or inst.opcode == "alloca" or inst.effects & (fx.CONVERGENT | fx.SYNCHRONIZES):
            return inst
        if _promises_beyond_block(inst):
            return inst
        inst = inst.next
    return None if can_clone([block]) else block.terminator


def _promises_beyond_block(inst: Instruction) -> bool:
    """Alias scopes and parallel loops relate the accesses of one iteration, which a copy of some would split up."""
    if isinstance(inst, Call) and inst.intrinsic == "llvm.experimental.noalias.scope.decl":
        return True
    return "llvm.access.group" in inst.attached


def _confine_debug_uses(block: Block) -> None:
    """Beyond the block, a record could mean any copy of its values."""
    instructions = block.instructions()
    inside = {record for inst in instructions for record in inst.debug_records or []}
    for inst in instructions:
        records = inst.debug_users
        if records is not None:
            inst.debug_users = [record for record in records if record in inside] or None
            for record in records:
                if record not in inside:
                    record.replace(inst, undef(inst.type))


class Duplicates:
    """Copies any number of blocks, then mends SSA form once. Until `finish`, a use may mean any copy of a value."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._copies: dict[Block, list[dict[Value, Value]]] = {}
        self._made: list[Block] = []

    def copy(self, block: Block, sources: Sequence[Block]) -> Block:
        """Lead the edges from `sources`, which are not all that `block` has, to a new copy of it."""
        mapping: dict[Value, Value] = {}
        (twin,) = clone_blocks([block], self._function, mapping, before=block)
        moved = set(sources)
        for phi, copy in zip(phis_of(block), phis_of(twin), strict=True):
            entries = [(value, source) for value, source in phi.incoming if source in moved]
            copy.blocks = [source for _, source in entries]
            copy.set_operands([value for value, _ in entries])
            for _, source in entries:
                phi.remove_incoming(source)
        for successor in block.successors:
            for phi in phis_of(successor):
                value = phi.value_from(block)
                phi.add_incoming(mapping.get(value, value), twin)
        for source in sources:
            source.terminator.replace_operand(block, twin)
        self._copies.setdefault(block, []).append(mapping)
        self._made += [block, twin]
        return twin

    def finish(self) -> list[Phi]:
        """Returns the phis that may now have a single value."""
        if not self._copies:
            return []
        ssa = SSABuilder(DominatorTree(self._function))
        for block in self._copies:
            _confine_debug_uses(block)
        originals = [(inst, copies) for block, copies in self._copies.items() for inst in block.instructions()]
        for inst, copies in originals:
            if inst.type is VOID or inst not in copies[0]:
                continue
            uses = [use for use in inst.uses if use.user.parent is not inst.parent or isinstance(use.user, Phi)]
            if not uses:
                continue
            variable = ssa.variable(inst.type, inst.name)
            for version in [inst, *[mapping[inst] for mapping in copies]]:
                assert isinstance(version, Instruction)
                variable.define(version.block, version)
            for use in uses:
                use.value = variable.at_use(use)
        ssa.finish()
        return [phi for block in dict.fromkeys(self._made) for phi in phis_of(block)]

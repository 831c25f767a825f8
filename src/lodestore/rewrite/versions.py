"""Two copies of some code, and a branch between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, cast

from lodestore.analysis.guards.decisions import Decisions
from lodestore.analysis.guards.hints import DOMAIN, FALLBACK
from lodestore.analysis.guards.overlap import Array
from lodestore.analysis.loops import Loop
from lodestore.ir import VOID, Block, Builder, DominatorTree, Function, Instruction, Phi, Value, phis_of
from lodestore.ir import effects as fx
from lodestore.ir.constants import metadata_operand
from lodestore.rewrite.cfg import remove_unreachable_blocks, replace_terminator_by_jump
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.clone import can_clone, clone_blocks
from lodestore.rewrite.simplify import simplify
from lodestore.rewrite.ssa import SSABuilder

if TYPE_CHECKING:
    from lodestore.engine.context import Context

SCOPE_DECLARATION: Final = "llvm.experimental.noalias.scope.decl"
NO_UNROLLING: Final = '!{!"llvm.loop.unroll.runtime.disable"}'


def add_fallback(head: Block, blocks: Sequence[Block], condition: Value) -> dict[Value, Value]:
    """Run `blocks` if `condition` is true, and otherwise a new copy of them. Returns the map to that copy.

    `head` must end in a jump to the first of them, which is the only way in.
    """
    function, entry = head.function, blocks[0]
    inside = set(blocks)
    escaping = [
        inst
        for block in blocks
        for inst in block.instructions()
        if inst.type is not VOID and any(user.parent not in inside for user in inst.users)
    ]
    mapping: dict[Value, Value] = {}
    copies = clone_blocks(blocks, function, mapping)
    for block, copy in zip(blocks, copies, strict=True):
        for successor in block.successors:
            if successor not in inside:
                for phi in phis_of(successor):
                    value = phi.value_from(block)
                    phi.add_incoming(mapping.get(value, value), copy)
        # Blocks that nothing reaches may lead into the original, but do not lead into the copy.
        sources = {head, *copy.predecessors}
        for phi in phis_of(copy):
            for source in [source for source in phi.blocks if source not in sources]:
                phi.remove_incoming(source)
    jump = head.terminator
    Builder(jump).branch(condition, entry, copies[0]).debug_records = jump.take_debug_records() or None
    jump.erase()
    if escaping:
        _merge(escaping, mapping, inside, SSABuilder(DominatorTree(function)))
    return mapping


def _merge(escaping: list[Instruction], mapping: dict[Value, Value], inside: set[Block], ssa: SSABuilder) -> None:
    for inst in escaping:
        twin = mapping[inst]
        assert isinstance(twin, Instruction)
        variable = ssa.variable(inst.type, inst.name)
        variable.define(inst.block, inst)
        variable.define(twin.block, twin)
        for use in inst.uses:
            user = use.user
            if (user.blocks[use.index] if isinstance(user, Phi) else user.block) not in inside:
                use.value = variable.at_use(use)
    ssa.finish()


def mark_fallbacks(loops: Sequence[Loop], mapping: dict[Value, Value], are_short: bool = False) -> None:
    """Mark the copies of `loops`, so that no pass guards or enlarges them again."""
    hints = [f'!{{!"{FALLBACK}"}}', *[NO_UNROLLING] * are_short]
    for loop in loops:
        add_hints([cast(Block, mapping[latch]) for latch in loop.latches], hints)


def add_hints(latches: Sequence[Block], hints: list[str]) -> None:
    metadata = latches[0].function.module.metadata
    old = latches[0].terminator.attached.get("llvm.loop")
    node = metadata.add_distinct([*([] if old is None else metadata.operands(old)[1:]), *map(metadata.add, hints)])
    for latch in latches:
        latch.terminator.metadata["llvm.loop"] = node


def add_scopes(arrays: Sequence[Array], start: Instruction | None) -> None:
    """Say in alias scopes which arrays are apart: each time that `start` is reached, or else in the whole call."""
    arrays = [array for array in arrays if array.apart]
    if not arrays:
        return
    module = arrays[0].accesses[0].inst.function.module
    metadata = module.metadata
    domain = metadata.add_distinct([DOMAIN])
    scopes = {array: metadata.add_distinct([domain]) for array in arrays}
    for array, scope in scopes.items():
        if start is not None and not module.typed_pointers:
            Builder(start).intrinsic(SCOPE_DECLARATION, [], VOID, [metadata_operand(metadata.add(f"!{{{scope}}}"))])
        for access in array.accesses:
            inst = access.inst
            if len(inst.accesses) > 1:
                continue  # a scope would speak of both sides of a copy
            for kind, added in (("alias.scope", [scope]), ("noalias", [scopes[other] for other in array.apart])):
                old = metadata.operands(inst.attached[kind]) if kind in inst.attached else []
                inst.metadata[kind] = "!{" + ", ".join(old + added) + "}"


def obstacle_to_guarding(loop: Loop) -> Instruction | None:
    """What keeps a copy of `loop` from standing under a branch."""
    for inst in [*loop.instructions(), *[block.terminator for block in loop.entering]]:
        is_plain = inst.opcode in ("br", "switch") if inst.is_terminator else inst.opcode != "alloca"
        if not is_plain or inst.effects & fx.CONVERGENT:
            return inst
    return None if can_clone(loop.blocks) else loop.header.terminator


def apply_decisions(decisions: Decisions) -> None:
    unused: list[Value] = []
    for choice, index in decisions.choices:
        choice.replace_all_uses_with(choice.operands[index])
        unused.append(choice)
    for block, target in decisions.ways:
        unused.append(block.terminator.operands[0])
        replace_terminator_by_jump(block, target)
    erase_unused(unused)


def tidy(blocks: list[Block], function: Function, cx: Context) -> None:
    """Remove what decisions have cut off, and fold what they have made trivial, such as adding no wraparound."""
    remove_unreachable_blocks(function, cx.dominators(function))
    dominators = cx.dominators(function)
    for block in blocks:
        for inst in block.instructions() if dominators.is_reachable(block) else []:
            simpler = simplify(inst, dominators) if inst.parent is not None and inst.use_count else None
            if simpler is not None:
                inst.replace_all_uses_with(simpler)
                erase_unused([inst])

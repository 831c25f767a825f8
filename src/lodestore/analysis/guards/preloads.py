"""Whether an address can be loaded from before its loop, though the loop may never use it."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.guards.decisions import Decisions
from lodestore.analysis.guards.projection import Projection
from lodestore.analysis.loops import Loop
from lodestore.analysis.ranges import Ranges
from lodestore.analysis.speculation import LONGEST_SLICE, can_speculate, makes_poison
from lodestore.ir import Instruction, IntType, Value
from lodestore.ir.flags import INBOUNDS, NSW, NUSW, NUW, POISON_FLAGS

#: At full width, these give the low bits that their expressions do, whatever is known of their operands.
_MODULAR: Final = frozenset("getelementptr add sub mul shl bitcast ptrtoint inttoptr".split())


def is_known_early(pointer: Value, loop: Loop, projection: Projection, decisions: Decisions) -> bool:
    """Whether the expression of `pointer` is right as soon as `loop` starts.

    Expressions trust flags, and the branches on the way to each instruction. Neither need hold where the access is
    skipped.
    """
    recurrences = projection.recurrences
    width, decided = recurrences.bits(pointer), dict(decisions.choices)
    # With each value, whether only its low bits matter.
    pending = [(pointer, True)]
    seen: set[tuple[Value, bool]] = set()
    while pending:
        item = pending.pop()
        inst, is_modular = item
        if item in seen or not isinstance(inst, Instruction) or not can_speculate(inst):
            continue
        seen.add(item)
        if len(seen) > LONGEST_SLICE:
            return False
        if inst in projection.settled:
            pending.append((projection.settled[inst], is_modular))
            continue
        is_wide = all(recurrences.bits(each) == width for each in (inst, *inst.operands))
        is_modular = is_modular and inst.opcode in _MODULAR and (is_wide or inst.opcode == "getelementptr")
        harmless = NSW | NUW | NUSW | INBOUNDS if is_modular else NSW if is_wide and width == 64 else 0
        if inst.flags & POISON_FLAGS & ~harmless or makes_poison(inst):
            return False
        if loop.defines(inst) and not is_modular and (inst in decided or _is_narrowed(inst, loop, recurrences.ranges)):
            return False
        pending.extend([(each, is_modular and recurrences.bits(each) == width) for each in inst.operands])
    return True


def _is_narrowed(inst: Instruction, loop: Loop, ranges: Ranges) -> bool:
    """Whether a branch in the loop says more about an operand."""
    for operand in inst.operands:
        if isinstance(operand.type, IntType):
            here = ranges.of(operand, inst)
            if not here.includes(ranges.of(operand, loop.header)):
                return True
    return False

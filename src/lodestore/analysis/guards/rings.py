"""Indices that count and wrap within a few bits, as `ring[i & 7]` does.

LLVM 22's vectorizer takes such an access for a consecutive one, behind a test that the index does not wrap. It drops
that test if the loop has a like one for a wider index, and then runs past the ring. Whatever makes the loop fit to
vectorize can bring that on, so it gets no guard.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import Recurrences
from lodestore.analysis.speculation import arithmetic_behind
from lodestore.ir import ConstInt, Instruction

_WIDEST_RING: Final = 31


def find_ring_index(nest: Loop, recurrences: Recurrences) -> Instruction | None:
    """One in an innermost loop of `nest`."""
    for loop in [loop for loop in nest.nest if not loop.children]:
        pointers = dict.fromkeys([access.pointer for inst in loop.instructions() for access in inst.accesses])
        for inst in dict.fromkeys([inst for pointer in pointers for inst in arithmetic_behind(pointer)]):
            if loop.defines(inst) and _keeps_low_bits(inst, recurrences):
                parts = recurrences.of(inst.operands[0]).split(loop)
                if parts is not None and parts[1].terms:
                    return inst
    return None


def _keeps_low_bits(inst: Instruction, recurrences: Recurrences) -> bool:
    if inst.opcode in ("zext", "sext"):
        return 0 < recurrences.bits(inst.operands[0]) <= _WIDEST_RING
    if inst.opcode not in ("and", "urem"):
        return False
    constant = inst.operands[1]
    if not isinstance(constant, ConstInt):
        return False
    # A mask that clears low bits as well is the same index, scaled.
    size = constant.value if inst.opcode == "urem" else (constant.value | (constant.value - 1)) + 1
    return 0 < size <= 1 << _WIDEST_RING and size & (size - 1) == 0

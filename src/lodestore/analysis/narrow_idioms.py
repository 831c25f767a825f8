"""Two shapes of narrow code that have a shorter form once they are in 32 bits."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.loops import LoopForest
from lodestore.ir import (
    Binary,
    Branch,
    Cast,
    Compare,
    ConstInt,
    DominatorTree,
    Instruction,
    IntType,
    Phi,
    Select,
    Value,
)


class Counter:
    """`phi + offset`, which moves by a power of two until it equals a limit, wrapping on the way if need be.

    `entry` is the phi's operand from outside the loop.
    """

    def __init__(self, phi: Phi, entry: int, offset: int, step: int) -> None:
        self.phi: Final = phi
        self.entry: Final = entry
        self.offset: Final = offset
        self.step: Final = step


def _sum(value: Value) -> tuple[Value, int]:
    if isinstance(value, Binary) and value.opcode == "add" and isinstance(value.right, ConstInt):
        return value.left, value.right.signed
    return value, 0


def find_counter(test: Instruction, index: int, loops: LoopForest, dominators: DominatorTree) -> Counter | None:
    """Operand `index` as a counter, if `test` is made in every iteration and ends the loop on the first equality."""
    branch, loop = test.block.terminator, loops.loop_of(test.block)
    if not isinstance(test, Compare) or test.predicate not in ("eq", "ne") or not isinstance(branch, Branch):
        return None
    latch = None if loop is None else loop.latch
    if loop is None or latch is None or branch.condition is not test or not dominators.dominates(test.block, latch):
        return None
    phi, offset = _sum(test.operands[index])
    if loop.contains(branch.if_true if test.predicate == "eq" else branch.if_false):
        return None
    if not isinstance(phi, Phi) or phi.block is not loop.header or len(phi.blocks) != 2:
        return None
    entry = 1 - phi.blocks.index(latch)
    stepped, step = _sum(phi.operands[1 - entry])
    is_fixed = dominators.is_available(test.operands[1 - index], phi.blocks[entry].terminator)
    return Counter(phi, entry, offset, step) if stepped is phi and abs(step).bit_count() == 1 and is_fixed else None


class Feedback:
    """`shifted ^ (taps if bit else 0)` written as a select: a step of a CRC or of a shift register.

    The bit is number `position` of `tested`, or its sign if that is -1.
    """

    def __init__(self, shifted: Value, taps: Value, tested: Value, position: int) -> None:
        self.shifted: Final = shifted
        self.taps: Final = taps
        self.tested: Final = tested
        self.position: Final = position


def _tested_bit(test: Value) -> tuple[Value, int, bool] | None:
    """A value, a bit of it, and whether `test` is true when that bit is set."""
    if isinstance(test, Cast) and test.opcode == "trunc":
        return test.source, 0, True
    if not isinstance(test, Compare) or not isinstance(test.right, ConstInt):
        return None
    masked, against = test.left, (test.predicate, test.right.signed)
    if against in (("slt", 0), ("sgt", -1)):
        return masked, -1, test.predicate == "slt"
    if against in (("eq", 0), ("ne", 0)) and isinstance(masked, Binary) and masked.opcode == "and":
        mask = masked.right
        if isinstance(mask, ConstInt) and mask.value.bit_count() == 1:
            return masked.left, mask.value.bit_length() - 1, test.predicate == "ne"
    return None


def find_feedback(select: Value) -> Feedback | None:
    if not isinstance(select, Select) or not isinstance(select.type, IntType) or select.condition.use_count != 1:
        return None
    bit = _tested_bit(select.condition)
    if bit is None:
        return None
    tested, position, when_set = bit
    mixed, plain = (select.if_true, select.if_false) if when_set else (select.if_false, select.if_true)
    if not (isinstance(mixed, Binary) and mixed.opcode == "xor" and mixed.left is plain and mixed.use_count == 1):
        return None
    is_shift = isinstance(plain, Binary) and plain.opcode in ("shl", "lshr") and isinstance(plain.right, ConstInt)
    return Feedback(plain, mixed.right, tested, position) if is_shift and isinstance(mixed.right, ConstInt) else None

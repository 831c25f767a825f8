"""Quick looks at a loop, which spare most loops of an ordinary program the search for a guard."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.conditions import implied_by_edge
from lodestore.analysis.guards.hints import is_unlikely
from lodestore.analysis.guards.region import Region
from lodestore.analysis.loops import Loop
from lodestore.analysis.translation import extreme_predicate
from lodestore.ir import (
    Argument,
    Branch,
    Call,
    Compare,
    ConstInt,
    FloatType,
    Function,
    GetElementPtr,
    Instruction,
    Load,
    Phi,
    Select,
    Store,
    Value,
    phis_of,
)
from lodestore.ir import effects as fx

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_STEPS: Final = frozenset("add sub or sext zext trunc getelementptr bitcast".split())
_FARTHEST_COUNTER: Final = 4
#: An array of any layout takes at least this many arguments.
_DESCRIPTOR: Final = 7
_FLOAT_WORK: Final = {"fdiv": 5, "llvm.sqrt": 5, "llvm.fmuladd": 2} | dict.fromkeys(
    ["fadd", "fsub", "fmul", "fcmp", "llvm.fabs"], 1
)
_MUCH_WORK: Final = 6


def is_sign_test(test: Value) -> bool:
    if not isinstance(test, Compare) or test.predicate != "slt":
        return False
    right = test.right
    return isinstance(right, ConstInt) and right.is_zero


def is_wraparound(select: Select) -> bool:
    """`index < 0 ? ... : ...`, or `i < -1 ? length : 0`, which is what LLVM makes of it for the index `i + 1`."""
    test, addend = select.condition, select.if_false
    if is_sign_test(test):
        return True
    is_less = isinstance(test, Compare) and test.predicate == "slt" and isinstance(test.right, ConstInt)
    return is_less and isinstance(addend, ConstInt) and addend.is_zero and not isinstance(select.if_true, ConstInt)


def is_opaque(inst: Instruction) -> bool:
    """Whether it stands between all accesses, whatever a guard says."""
    effects = inst.effects
    if effects & fx.UNLISTED:
        return bool(effects & fx.WRITES) and not effects & fx.ARGUMENTS_ONLY
    return bool(effects & fx.SYNCHRONIZES) or (effects != 0 and not all(access.is_simple for access in inst.accesses))


def _follows_counter(value: Value, loop: Loop, depth: int = _FARTHEST_COUNTER) -> bool:
    if not isinstance(value, Instruction) or not loop.defines(value):
        return False
    if isinstance(value, Phi):
        return value.block is loop.header
    return (
        depth > 0 and value.opcode in _STEPS and any(_follows_counter(each, loop, depth - 1) for each in value.operands)
    )


def seems_counted(loop: Loop) -> bool:
    for inside, outside in loop.exit_edges:
        staying = [block for block in inside.successors if block is not outside]
        is_regular = len(staying) == 1 and (inside is loop.header or inside is loop.latch)
        condition = implied_by_edge(inside, staying[0]) if is_regular else None
        while condition is not None:
            if _follows_counter(condition.left, loop) != _follows_counter(condition.right, loop):
                return True
            condition = condition.outer
    return False


def may_gain_by_guard(function: Function, loop: Loop, instructions: list[Instruction], cx: Context) -> bool:
    if not seems_counted(loop):
        return False
    has_descriptors = len(function.arguments) >= _DESCRIPTOR
    for inst in instructions:
        if isinstance(inst, Select) and is_wraparound(inst):
            return True
        if inst.opcode == "mul" and has_descriptors and any(isinstance(each, Argument) for each in inst.operands):
            return True
    for inside, outside in loop.exit_edges:
        branch = inside.terminator
        if isinstance(branch, Branch) and is_unlikely(branch, outside):
            return True
    if not any(isinstance(inst, Store) for inst in instructions) or any(map(is_opaque, instructions)):
        return False
    return (
        all(map(seems_counted, loop.nest))
        if loop.children
        else resists_vectors(loop) or has_fixed_address(function, loop, cx)
    )


def may_gain_at_any_stride(function: Function, loop: Loop, cx: Context) -> bool:
    """Whether a loop inside has a sum or a fixed address, so that jamming can pay without vector loads."""
    return any(
        any(isinstance(phi.type, FloatType) for phi in phis_of(inner.header)) or has_fixed_address(function, inner, cx)
        for inner in loop.nest[1:]
        if not inner.children
    )


def resists_vectors(loop: Loop) -> bool:
    """Whether an innermost loop has much arithmetic that suits vectors, beside something that keeps LLVM from them:
    a second exit, a floating-point value that it carries, or an element that it stores and may read later."""
    instructions = loop.instructions()
    work = [_FLOAT_WORK.get(inst.intrinsic if isinstance(inst, Call) else inst.opcode, 0) for inst in instructions]
    if loop.children or sum(work) < _MUCH_WORK:
        return False
    if len(loop.exiting) > 1 or any(isinstance(phi.type, FloatType) for phi in phis_of(loop.header)):
        return True
    pointers = [access.pointer for inst in instructions for access in inst.accesses if access.writes]
    read = [access.pointer for inst in instructions for access in inst.accesses if access.pointer not in pointers]
    return any(array_of(one) is array_of(other) for one in pointers for other in read)


def array_of(pointer: Value) -> Value:
    while isinstance(pointer, GetElementPtr):
        pointer = pointer.operands[0]
    return pointer


def has_fixed_address(function: Function, loop: Loop, cx: Context) -> bool:
    region = Region(function, cx, loop)
    return any(
        isinstance(inst, (Load, Store)) and region.is_fixed(inst.accesses[0].pointer) for inst in region.instructions
    )


def may_have_boundary(loop: Loop, instructions: list[Instruction]) -> bool:
    """Whether something besides its exits compares the loop's counter."""
    exits = [block.terminator.operands[0] for block in loop.exiting]
    return any(
        (inst.opcode in ("icmp", "srem", "urem") or (inst.opcode == "call" and extreme_predicate(inst) != ""))
        and (inst not in exits or inst.use_count > 1)
        and any(_follows_counter(operand, loop) for operand in inst.operands)
        for inst in instructions
    )

"""Copies of the instructions that touch no memory, for one row, as a scalar or in all lanes."""

from __future__ import annotations

from lodestore.analysis.nests.body import Path
from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.nests.plan import ELEMENTWISE, may_trap
from lodestore.ir import (
    I32,
    I64,
    Argument,
    Call,
    Cast,
    ConstInt,
    GetElementPtr,
    Instruction,
    Select,
    Value,
    const_int,
    splat,
)
from lodestore.ir.types import scalar_bits
from lodestore.rewrite.jam.state import State


def set_inductions(state: State, nest: Nest, rows: list[int]) -> None:
    builder = state.builder
    for phi, expr in nest.inductions.items():
        parts = expr.affine(nest.loop)
        assert parts is not None
        is_pointer = phi.type.space >= 0
        type = I64 if is_pointer else phi.type
        for row in rows:
            value = state.expand(expr, phi.type, row)
            if state.width > 1:
                step = state.widen(state.expand(parts[1], type, row))
                steps = builder.binary("mul", step, state.numbers(type, list(range(state.width))))
                value = (
                    builder.add_bytes(value, steps) if is_pointer else builder.binary("add", state.widen(value), steps)
                )
            state.values[phi, row] = value


def choose(state: State, choices: list[tuple[Value, Path | None]], row: int) -> Value:
    """What a phi gives where branches join."""
    result = state.get(choices[-1][0], row)
    for value, path in choices[:-1]:
        chosen = state.get(value, row)
        result = chosen if path is None else state.select(state.path(path, row), chosen, result)
    return result


def compute(state: State, inst: Instruction, row: int, is_wide: bool) -> Value:
    builder = state.builder
    operands = [state.get(operand, row) for operand in inst.operands]
    if not is_wide or isinstance(inst, GetElementPtr):
        return _copy(state, inst, operands)
    if isinstance(inst, Cast):
        return _cast(state, inst, state.widen(operands[0]))
    if isinstance(inst, Select):
        return _copy(state, inst, [operands[0], state.widen(operands[1]), state.widen(operands[2])])
    if (
        inst.opcode in ("shl", "lshr", "ashr")
        and scalar_bits(inst.type) >= 32
        and not isinstance(operands[1], ConstInt)
    ):
        # As with conversions: a scalar shift takes its count modulo the width, and a vector shift does not.
        mask = splat(operands[1].type, const_int(inst.type, scalar_bits(inst.type) - 1))
        operands[1] = builder.binary("and", operands[1], mask)
    if not isinstance(inst, Call):
        return _copy(state, inst, [state.widen(operand) for operand in operands])
    if inst.intrinsic not in ELEMENTWISE:
        lanes = range(state.width)
        return state.pack([_copy(state, inst, [state.element(one, lane) for one in operands]) for lane in lanes])
    arguments = [state.widen(one) if one.type.scalar is inst.type else one for one in operands[:-1]]
    call = builder.intrinsic(inst.intrinsic, [arguments[0].type], arguments[0].type, arguments, inst.name)
    call.flags = inst.flags
    return call


def _cast(state: State, inst: Cast, source: Value) -> Value:
    """A float out of an integer's range is poison, but programs count on what the scalar instruction makes of it."""
    builder, type = state.builder, source.type.with_scalar(inst.type)
    if inst.opcode in ("fptosi", "fptoui") and scalar_bits(type) < 32:
        return builder.cast("trunc", builder.cast("fptosi", source, type.with_scalar(I32)), type)
    if inst.opcode == "fptoui":
        return state.pack([_copy(state, inst, [state.element(source, lane)]) for lane in range(state.width)])
    return builder.insert(Cast(inst.opcode, source, type, inst.flags), inst.name)


def _copy(state: State, inst: Instruction, operands: list[Value]) -> Instruction:
    if isinstance(inst, Call) and may_trap(inst) and state.runs_in_vain:
        # A function may insist that its arguments are not poison, and an intrinsic that some are constants.
        operands = [
            state.builder.unary("freeze", one) if isinstance(one, (Argument, Instruction)) else one for one in operands
        ]
    return state.builder.insert(inst.clone(operands))

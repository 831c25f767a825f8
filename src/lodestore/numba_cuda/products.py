"""Whether libNVVM could fuse a kernel's multiplications and additions otherwise once the passes have run.

It fuses a product with a sum in the same block, so the outcome changes if a product is hoisted, shared, folded
or forwarded through memory, and where a sum has two to choose from. None of that can happen to a lone product of
values that each iteration loads anew, used only by a sum beside it. For anything else `fusion` asks libNVVM.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from lodestore.analysis.addresses import ANY_OBJECT, Addresses
from lodestore.analysis.loops import Loop
from lodestore.engine import Context
from lodestore.ir import (
    Argument,
    Call,
    Constant,
    ConstFloat,
    FloatType,
    Function,
    GlobalVariable,
    Instruction,
    Load,
    Phi,
    Store,
    Value,
)

# Other functions of libdevice are inlined as arithmetic that may begin with a sum or end with a product.
_WITHOUT_ARITHMETIC: Final = re.compile(
    r"llvm\.|__nv_(sqrt|floor|ceil|trunc|rint|fabs|fmin|fmax|isnan|isinf|isfinite)[df]?$"
)
_MAY_COPY: Final = re.compile(r"(llvm\.(nvvm\.)?|__nv_)(fabs|fm[ia][nx]|m[ia][nx](num|imum)|copysign)")
_COPIES: Final = frozenset("phi select fneg fpext fptrunc bitcast insertvalue extractvalue".split())

#: For each load and store, the arrays that it may be in.
_Objects = dict[Instruction, set[Value]]


def _has_arithmetic(inst: Instruction) -> bool:
    return isinstance(inst, Call) and not _WITHOUT_ARITHMETIC.match(inst.callee.name)


def _is_product(inst: Instruction) -> bool:
    if not isinstance(inst.type, FloatType):
        return False
    is_scaling = inst.opcode == "fdiv" and isinstance(inst.operands[1], Constant)
    return inst.opcode == "fmul" or is_scaling or _has_arithmetic(inst)


def _is_sum(inst: Instruction) -> bool:
    return inst.opcode == "fadd" or inst.opcode == "fsub" or _has_arithmetic(inst)


def _is_copy(inst: Instruction) -> bool:
    """Whether libNVVM may find that it leaves an operand as it is, but for the sign."""
    if isinstance(inst, Call):
        return _MAY_COPY.match(inst.callee.name) is not None
    if inst.opcode in ("fadd", "fsub"):
        return any(isinstance(operand, ConstFloat) and operand.value == 0 for operand in inst.operands)
    return inst.opcode in _COPIES


def may_be_fused_otherwise(function: Function, cx: Context) -> bool:
    """Ask before branches are simplified, while the blocks are still those that libNVVM would get."""
    instructions = function.instructions()
    products = [inst for inst in instructions if _is_product(inst)]
    if not products:
        return False
    addresses = Addresses(cx.layout)
    objects: _Objects = {
        inst: set(addresses.objects(addresses.of(inst.accesses[0].pointer).anchor))
        for inst in instructions
        if isinstance(inst, (Load, Store))
    }
    if any(ANY_OBJECT in found for found in objects.values()) or any(_travels_to_sum(p, objects) for p in products):
        return True
    added = [product for product in products if any(map(_is_sum, product.users))]
    if not added:
        return False
    # Another product, added or not, may turn out to be the same one. Another user may part it from its sum.
    product = added[0]
    if len(products) > 1 or product.use_count > 1 or product.users[0].parent is not product.parent:
        return True
    return not (_is_variable(product, objects) and _is_new_each_time(product, objects, cx))


def _partners(access: Instruction, objects: _Objects) -> list[Instruction]:
    """For a load, the stores to the same array; for a store, the loads."""
    return [other for other, found in objects.items() if other.opcode != access.opcode and found & objects[access]]


def _travels_to_sum(product: Instruction, objects: _Objects) -> bool:
    seen = {product}
    pending = [product]
    while pending:
        value = pending.pop()
        for user in value.users:
            if (value is not product and _is_sum(user)) or (user.opcode == "ret" and user.function.use_count):
                return True
            copies = _partners(user, objects) if isinstance(user, Store) else [user] * _is_copy(user)
            pending += [copy for copy in copies if copy not in seen]
            seen.update(copies)
    return False


def _is_variable(product: Instruction, objects: _Objects) -> bool:
    """Whether it depends on an argument or on memory that others fill, so that unrolling cannot fold it."""
    for value in _sources(product, lambda inst: not isinstance(inst, (Phi, Load))):
        if isinstance(value, Load):
            is_shared = all(isinstance(source, GlobalVariable) and not source.is_constant for source in objects[value])
            is_input = all(isinstance(source, Argument) for source in objects[value]) and not _partners(value, objects)
            if is_shared or is_input:
                return True
        elif isinstance(value, Argument):
            return True
    return False


def _is_new_each_time(product: Instruction, objects: _Objects, cx: Context) -> bool:
    loop = cx.loops(product.function).loop_of(product.block)
    while loop is not None:
        if not any(isinstance(value, Load) and _changes(value, loop, objects) for value in _within(product, loop)):
            return False
        loop = loop.parent
    return True


def _changes(load: Load, loop: Loop, objects: _Objects) -> bool:
    if not loop.defines(load):
        return False
    return any(_is_carried(value, loop) for value in _within(load, loop)) or any(
        map(loop.defines, _partners(load, objects))
    )


def _is_carried(value: Value, loop: Loop) -> bool:
    return isinstance(value, Phi) and value.parent is loop.header


def _within(inst: Instruction, loop: Loop) -> set[Value]:
    """What `inst` is computed from in one iteration."""
    return _sources(inst, lambda other: loop.defines(other) and not _is_carried(other, loop))


def _sources(inst: Instruction, is_followed: Callable[[Instruction], bool]) -> set[Value]:
    found: set[Value] = set()
    pending = list(inst.operands)
    while pending:
        value = pending.pop()
        if value not in found:
            found.add(value)
            if isinstance(value, Instruction) and is_followed(value):
                pending += value.operands
    return found

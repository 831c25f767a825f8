"""Instruction simplification: finding an existing value or a constant that an instruction may be replaced by.

Nothing here changes the IR. A result is the instruction's own or, where that may be poison or undef, one of
the values that it could have had. Floating-point operations fold only when all their operands are constants.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from lodestore.ir import (
    FALSE,
    I1,
    TRUE,
    Alloca,
    Argument,
    Binary,
    Call,
    Cast,
    Compare,
    Constant,
    ConstExpr,
    ConstInt,
    DominatorTree,
    ExtractValue,
    GetElementPtr,
    InsertValue,
    Instruction,
    IntType,
    Phi,
    Select,
    Type,
    Unary,
    Undef,
    Value,
    VectorOperation,
    VectorType,
    const_int,
    poison,
    splat,
    splat_element,
    swapped_predicate,
    undef,
    zero,
)
from lodestore.ir.operations import COMMUTATIVE
from lodestore.rewrite.fold import (
    fold_binary,
    fold_cast,
    fold_compare,
    fold_intrinsic,
    fold_negation,
    holds,
    lanes_of,
    vector_of,
)

_LONGEST_CHAIN: Final = 300
_ZERO_IS_IDENTITY: Final = frozenset("add sub or xor shl lshr ashr".split())
_KEEPS_ZERO: Final = frozenset("shl lshr ashr udiv sdiv urem srem".split())
_EXTREMA: Final = frozenset(["llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin"])


def simplify(inst: Instruction, dominators: DominatorTree | None = None) -> Value | None:
    """A value that can replace `inst`, or None. `dominators` lets more phis go."""
    found: Value | None = None
    if isinstance(inst, GetElementPtr):
        found = _simplify_gep(inst)
    elif isinstance(inst, Compare):
        found = simplify_compare(inst.opcode, inst.predicate, inst.left, inst.right)
    elif isinstance(inst, Cast):
        found = simplify_cast(inst.opcode, inst.source, inst.type) or _undo_pointer_cast(inst)
    elif isinstance(inst, Binary):
        found = simplify_binary(inst.opcode, inst.left, inst.right)
    elif isinstance(inst, Phi):
        found = simplify_phi(inst, dominators)
    elif isinstance(inst, Select):
        found = simplify_select(inst.condition, inst.if_true, inst.if_false)
    elif isinstance(inst, ExtractValue):
        found = find_member(inst.aggregate, inst.indices)
    elif isinstance(inst, InsertValue):
        found = _simplify_insert(inst)
    elif isinstance(inst, Unary):
        found = _simplify_unary(inst)
    elif isinstance(inst, VectorOperation):
        found = _simplify_vector(inst)
    elif isinstance(inst, Call):
        found = _simplify_call(inst)
    return None if found is inst else found


def _integer(value: Value) -> ConstInt | None:
    """The integer in `value`, or in each of its lanes."""
    if isinstance(value, ConstInt):
        return value
    lane = splat_element(value) if isinstance(value.type, VectorType) else None
    return lane if isinstance(lane, ConstInt) else None


def _truth(type: Type, value: bool) -> Constant:
    return splat(type.with_scalar(I1), TRUE if value else FALSE)


def is_never_poison(value: Value) -> bool:
    """Whether `value` is neither poison nor undef, in any part."""
    if isinstance(value, Constant):
        return not isinstance(value, (Undef, ConstExpr)) and all(map(is_never_poison, value.operands))
    if isinstance(value, Argument):
        return value.attributes.has("noundef")
    return isinstance(value, Alloca) or (isinstance(value, Unary) and value.opcode == "freeze")


def simplify_binary(opcode: str, left: Value, right: Value) -> Value | None:
    if isinstance(left, Constant):
        if isinstance(right, Constant):
            folded = fold_binary(opcode, left, right)
            if folded is not None:
                return folded
        elif opcode in COMMUTATIVE:
            left, right = right, left
    if opcode[0] == "f":
        return None
    known = _integer(right)
    if known is not None:
        found = _with_constant(opcode, left, right, known)
        if found is not None:
            return found
    if isinstance(left, Constant) and left.is_zero and opcode in _KEEPS_ZERO:
        return left
    if left is right:
        return left if opcode in ("and", "or") else zero(left.type) if opcode in ("sub", "xor") else None
    return _absorbed(opcode, left, right) or (_absorbed(opcode, right, left) if opcode in COMMUTATIVE else None)


def _with_constant(opcode: str, left: Value, right: Value, known: ConstInt) -> Value | None:
    if known.value == 0:
        return left if opcode in _ZERO_IS_IDENTITY else right if opcode in ("mul", "and") else None
    if known.signed == -1 and opcode in ("and", "or"):
        return left if opcode == "and" else right
    if known.value == 1:
        if opcode in ("mul", "udiv", "sdiv"):
            return left
        if opcode in ("urem", "srem"):
            return zero(left.type)
    if opcode == "and" and isinstance(left, Cast) and left.opcode == "zext":
        narrow = left.source.type.scalar
        if isinstance(narrow, IntType) and known.value & narrow.mask == narrow.mask:
            return left
    return None


def _absorbed(opcode: str, inner: Value, other: Value) -> Value | None:
    """`(a op b) op b`, where the second operation undoes or repeats the first."""
    if not isinstance(inner, Binary):
        return None
    if inner.right is other:
        rest = inner.left
    elif inner.left is other and inner.opcode != "sub":
        rest = inner.right
    else:
        return None
    first = inner.opcode
    if opcode in ("and", "or") and first in ("and", "or"):
        return inner if opcode == first else other
    undone = (opcode == "xor" and first == "xor") or (opcode == "sub" and first == "add")
    return rest if undone or (opcode == "add" and first == "sub") else None


def simplify_compare(opcode: str, predicate: str, left: Value, right: Value) -> Value | None:
    if isinstance(left, Constant):
        if isinstance(right, Constant):
            folded = fold_compare(predicate, left, right, left.type.with_scalar(I1))
            if folded is not None:
                return folded
        else:
            left, right, predicate = right, left, swapped_predicate(predicate)
    if opcode == "fcmp":
        return _truth(left.type, predicate == "true") if predicate in ("true", "false") else None
    if left is right:
        return _truth(left.type, holds(predicate, 0))
    known = _integer(right)
    if known is None:
        return None
    signed = predicate[0] == "s"
    bits = known.bits
    low, high = (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) if signed else (0, (1 << bits) - 1)
    source = left
    if isinstance(left, Cast) and (left.opcode == "zext" or (left.opcode == "sext" and signed)):
        source = left.source
        narrow = source.type.scalar
        assert isinstance(narrow, IntType)
        low, high = (0, narrow.mask) if left.opcode == "zext" else (~(narrow.mask >> 1), narrow.mask >> 1)
    number = known.signed if signed else known.value
    at_low, at_high = holds(predicate, low - number), holds(predicate, high - number)
    if at_low == at_high and (not low < number < high or holds(predicate, 0) == at_low):
        return _truth(left.type, at_low)
    # A comparison that only asks whether a bit is set is that bit.
    if source.type.scalar is I1 and (at_high if low == 0 else at_low):
        return source
    return None


def simplify_cast(opcode: str, source: Value, type: Type) -> Value | None:
    if source.type is type:
        return source
    if isinstance(source, Constant):
        if isinstance(source, Undef) and opcode in ("bitcast", "trunc"):
            return poison(type) if source.is_poison else undef(type)
        return fold_cast(opcode, source, type)
    if isinstance(source, Cast) and source.source.type is type:
        first = source.opcode
        if (opcode == "bitcast" and first == "bitcast") or (opcode == "trunc" and first in ("zext", "sext")):
            return source.source
    return None


def _undo_pointer_cast(inst: Cast) -> Value | None:
    """An integer that went through a pointer. The other way round would change what a pointer may reach."""
    source = inst.source
    if inst.opcode != "ptrtoint" or not isinstance(source, Cast) or source.opcode != "inttoptr":
        return None
    type, layout = inst.type, inst.function.module.layout
    if source.source.type is not type or not isinstance(type, IntType) or source.type.space in layout.non_integral:
        return None
    return source.source if type.bits <= layout.pointer_bits(source.type.space) else None


def simplify_select(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    known = _integer(condition)
    if known is not None:
        return if_true if known.value else if_false
    if if_true is if_false:
        return if_true
    if condition.type is if_true.type:
        if (if_true is TRUE or if_true is condition) and (if_false is FALSE or if_false is condition):
            return condition
        if if_true is FALSE and if_false is condition:
            return FALSE
    if isinstance(condition, Compare) and condition.opcode == "icmp" and if_true.type.space < 0:
        left, right = condition.left, condition.right
        if (left is if_true and right is if_false) or (left is if_false and right is if_true):
            return if_false if condition.predicate == "eq" else if_true if condition.predicate == "ne" else None
    return None


def simplify_phi(phi: Phi, dominators: DominatorTree | None = None) -> Value | None:
    same: Value | None = None
    blank: Undef | None = None
    for value in phi.operands:
        if isinstance(value, Undef):
            if blank is None or blank.is_poison:
                blank = value
        elif value is not phi and value is not same:
            if same is not None:
                return None
            same = value
    if same is None:
        return blank or undef(phi.type)
    if blank is not None and not blank.is_poison and not is_never_poison(same):
        return None
    if not isinstance(same, Instruction):
        return same
    if same.parent is phi.parent or same.parent is None:
        return None
    if dominators is None:
        return same if blank is None and not same.is_terminator else None
    return same if dominators.is_available(same, phi) else None


def _simplify_gep(gep: GetElementPtr) -> Value | None:
    operands = gep.operands
    if operands[0].type is not gep.type:
        return None
    for position in range(len(operands) - 1, 0, -1):
        index = operands[position]
        if not isinstance(index, Constant) or not index.is_zero:
            return None
    return operands[0]


def find_member(aggregate: Value, indices: Sequence[int]) -> Value | None:
    """What extractvalue would give, if that is a constant or was put there by insertvalue."""
    path = list(indices)
    for _ in range(_LONGEST_CHAIN):
        if not path:
            return aggregate
        if isinstance(aggregate, InsertValue):
            written = aggregate.indices
            depth = min(len(written), len(path))
            if written[0] != path[0] or written[:depth] != path[:depth]:
                aggregate = aggregate.aggregate
            elif len(written) > len(path):
                return None
            else:
                path = path[depth:]
                aggregate = aggregate.member
        elif isinstance(aggregate, ExtractValue):
            path = aggregate.indices + path
            aggregate = aggregate.aggregate
        elif isinstance(aggregate, Constant):
            member = aggregate.element(path.pop(0))
            if member is None:
                return None
            aggregate = member
        else:
            return None
    return None


def _simplify_insert(inst: InsertValue) -> Value | None:
    member = inst.member
    if isinstance(member, Undef) and member.is_poison:
        return inst.aggregate
    if isinstance(member, ExtractValue) and member.aggregate is inst.aggregate and member.indices == inst.indices:
        return inst.aggregate
    if isinstance(member, Constant) and isinstance(inst.aggregate, Constant):
        return inst.aggregate if find_member(inst.aggregate, inst.indices) is member else None
    return None


def _simplify_unary(inst: Unary) -> Value | None:
    source = inst.source
    if inst.opcode == "freeze":
        return source if is_never_poison(source) else None
    if isinstance(source, Unary) and source.opcode == "fneg":
        return source.source
    return fold_negation(source) if isinstance(source, Constant) else None


def find_lane(vector: Value, lane: int) -> Value | None:
    """What extractelement would give, if that is a constant or was put there by insertelement."""
    for _ in range(_LONGEST_CHAIN):
        type = vector.type
        if not isinstance(type, VectorType) or lane >= type.count:
            return None
        if isinstance(vector, Constant):
            return vector.element(lane)
        if not isinstance(vector, VectorOperation) or vector.opcode == "extractelement":
            return None
        first, second, choice = vector.operands
        if vector.opcode == "insertelement":
            if not isinstance(choice, ConstInt):
                return None
            if choice.value == lane:
                return second
            vector = first
            continue
        picked = choice.element(lane) if isinstance(choice, Constant) else None
        source = first.type
        if not isinstance(picked, ConstInt) or not isinstance(source, VectorType):
            return None
        vector, lane = (first, picked.value) if picked.value < source.count else (second, picked.value - source.count)
    return None


def _simplify_vector(inst: VectorOperation) -> Value | None:
    vector, last = inst.operands[0], inst.operands[-1]
    if inst.opcode == "extractelement":
        return find_lane(vector, last.value) if isinstance(last, ConstInt) else None
    if inst.opcode == "shufflevector":
        picks = lanes_of(last) if isinstance(last, Constant) and vector.type is inst.type else None
        unmoved = picks is not None and all(pick is const_int(pick.type, at) for at, pick in enumerate(picks))
        return vector if unmoved else None
    element = inst.operands[1]
    lanes = lanes_of(vector) if isinstance(vector, Constant) else None
    if lanes is None or not isinstance(element, Constant) or not isinstance(last, ConstInt):
        return None
    return vector_of(inst.type, [element if at == last.value else lane for at, lane in enumerate(lanes)])


def _simplify_call(call: Call) -> Value | None:
    name = call.intrinsic
    if not name or call.opcode != "call" or not call.argument_attributes or call.operands[0].type is not call.type:
        return None
    arguments = call.arguments
    if name in _EXTREMA and arguments[0] is arguments[-1]:
        return arguments[0]
    constants = [argument for argument in arguments if isinstance(argument, Constant)]
    return fold_intrinsic(name, constants) if len(constants) == len(arguments) else None

"""Instructions that compute a value from their operands alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from lodestore.ir.constants import ConstInt, splat_element
from lodestore.ir.errors import InvalidIRError
from lodestore.ir.instruction import Instruction
from lodestore.ir.types import I1, ArrayType, PointerType, StructType, Type, VectorType, pointer_type
from lodestore.ir.values import Value

INTEGER_OPCODES: Final = frozenset("add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split())
FLOAT_OPCODES: Final = frozenset(["fadd", "fsub", "fmul", "fdiv", "frem"])
COMMUTATIVE: Final = frozenset("add mul and or xor fadd fmul".split())
CAST_OPCODES: Final = frozenset(
    """trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast
    addrspacecast""".split()
)
INTEGER_PREDICATES: Final = frozenset("eq ne ugt uge ult ule sgt sge slt sle".split())
FLOAT_PREDICATES: Final = frozenset("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split())
_SWAPPED: Final = {"gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}
_INVERSE: Final = {"eq": "ne", "ne": "eq", "gt": "le", "ge": "lt", "lt": "ge", "le": "gt"}
_INVERSE_WHOLE: Final = {"true": "false", "false": "true", "ord": "uno", "uno": "ord"}


def swapped_predicate(predicate: str) -> str:
    """The predicate that gives the same answer with the operands exchanged."""
    return predicate[:-2] + _SWAPPED.get(predicate[-2:], predicate[-2:])


def inverse_predicate(predicate: str, is_float: bool = False) -> str:
    """The predicate that gives the opposite answer."""
    if predicate in _INVERSE_WHOLE:
        return _INVERSE_WHOLE[predicate]
    prefix = ("u" if predicate[0] == "o" else "o") if is_float else predicate[:-2]
    return prefix + _INVERSE[predicate[-2:]]


class Binary(Instruction):
    __slots__ = ()

    def __init__(self, opcode: str, left: Value, right: Value, flags: int = 0) -> None:
        super().__init__(opcode, left.type, [left, right], flags)

    @property
    def left(self) -> Value:
        return self.operands[0]

    @property
    def right(self) -> Value:
        return self.operands[1]

    def _copy(self, operands: list[Value]) -> Instruction:
        return Binary(self.opcode, operands[0], operands[1], self.flags)


class Unary(Instruction):
    """`fneg` or `freeze`."""

    __slots__ = ()

    def __init__(self, opcode: str, source: Value, flags: int = 0) -> None:
        super().__init__(opcode, source.type, [source], flags)

    @property
    def source(self) -> Value:
        return self.operands[0]

    def _copy(self, operands: list[Value]) -> Instruction:
        return Unary(self.opcode, operands[0], self.flags)


class Cast(Instruction):
    __slots__ = ()

    def __init__(self, opcode: str, source: Value, type: Type, flags: int = 0) -> None:
        super().__init__(opcode, type, [source], flags)

    @property
    def source(self) -> Value:
        return self.operands[0]

    def _copy(self, operands: list[Value]) -> Instruction:
        return Cast(self.opcode, operands[0], self.type, self.flags)


class Compare(Instruction):
    """`icmp` or `fcmp`."""

    __slots__ = ("_predicate",)

    def __init__(self, opcode: str, predicate: str, left: Value, right: Value, flags: int = 0) -> None:
        super().__init__(opcode, left.type.with_scalar(I1), [left, right], flags)
        self._predicate = predicate

    @property
    def predicate(self) -> str:
        return self._predicate

    @predicate.setter
    def predicate(self, predicate: str) -> None:
        self._predicate = predicate
        self.touch()

    @property
    def left(self) -> Value:
        return self.operands[0]

    @property
    def right(self) -> Value:
        return self.operands[1]

    def _copy(self, operands: list[Value]) -> Instruction:
        return Compare(self.opcode, self._predicate, operands[0], operands[1], self.flags)


class Select(Instruction):
    __slots__ = ()

    def __init__(self, condition: Value, if_true: Value, if_false: Value, flags: int = 0) -> None:
        super().__init__("select", if_true.type, [condition, if_true, if_false], flags)

    @property
    def condition(self) -> Value:
        return self.operands[0]

    @property
    def if_true(self) -> Value:
        return self.operands[1]

    @property
    def if_false(self) -> Value:
        return self.operands[2]

    def _copy(self, operands: list[Value]) -> Instruction:
        return Select(operands[0], operands[1], operands[2], self.flags)


class GetElementPtr(Instruction):
    """`operands` are the base and then the indices."""

    __slots__ = ("source_type",)

    def __init__(self, source_type: Type, operands: list[Value], flags: int = 0) -> None:
        super().__init__("getelementptr", gep_result_type(source_type, operands), operands, flags)
        self.source_type: Final = source_type

    @property
    def base(self) -> Value:
        return self.operands[0]

    @property
    def indices(self) -> list[Value]:
        return self.operands[1:]

    def _copy(self, operands: list[Value]) -> Instruction:
        return GetElementPtr(self.source_type, operands, self.flags)


def gep_step(type: Type, index: Value) -> Type:
    """The type that a getelementptr index after the first selects from `type`."""
    if isinstance(type, (ArrayType, VectorType)):
        return type.element
    field = index if isinstance(index, ConstInt) else splat_element(index)
    if isinstance(type, StructType) and isinstance(field, ConstInt) and field.value < len(type.fields):
        return type.fields[field.value]
    raise InvalidIRError(f"getelementptr index '{index.ref}' selects nothing in type '{type}'")


def gep_result_type(source_type: Type, operands: list[Value]) -> Type:
    result = operands[0].type
    pointer = result.scalar
    if not isinstance(pointer, PointerType):
        raise InvalidIRError(f"getelementptr needs a pointer, not '{result}'")
    reached = source_type
    for position in range(1, len(operands)):
        index = operands[position]
        if position > 1:
            reached = gep_step(reached, index)
        if isinstance(index.type, VectorType):
            result = index.type.with_scalar(pointer)
    return result if pointer.pointee is None else result.with_scalar(pointer_type(pointer.space, reached))


def member_type(type: Type, indices: Sequence[int]) -> Type:
    """The type that extractvalue's `indices` select."""
    for index in indices:
        member = type.member(index) if type.is_aggregate else None
        if member is None:
            raise InvalidIRError(f"index {index} selects nothing in type '{type}'")
        type = member
    return type


class ExtractValue(Instruction):
    __slots__ = ("indices",)

    def __init__(self, aggregate: Value, indices: list[int]) -> None:
        super().__init__("extractvalue", member_type(aggregate.type, indices), [aggregate])
        self.indices: Final = indices

    @property
    def aggregate(self) -> Value:
        return self.operands[0]

    def _copy(self, operands: list[Value]) -> Instruction:
        return ExtractValue(operands[0], self.indices)


class InsertValue(Instruction):
    __slots__ = ("indices",)

    def __init__(self, aggregate: Value, member: Value, indices: list[int]) -> None:
        super().__init__("insertvalue", aggregate.type, [aggregate, member])
        self.indices: Final = indices

    @property
    def aggregate(self) -> Value:
        return self.operands[0]

    @property
    def member(self) -> Value:
        return self.operands[1]

    def _copy(self, operands: list[Value]) -> Instruction:
        return InsertValue(operands[0], operands[1], self.indices)


class VectorOperation(Instruction):
    """`extractelement`, `insertelement` or `shufflevector`, with LLVM's order of operands."""

    __slots__ = ()

    def __init__(self, opcode: str, operands: list[Value]) -> None:
        type = operands[0].type
        if opcode != "insertelement":
            type = type.scalar if opcode == "extractelement" else operands[2].type.with_scalar(type.scalar)
        super().__init__(opcode, type, operands)

    def _copy(self, operands: list[Value]) -> Instruction:
        return VectorOperation(self.opcode, operands)

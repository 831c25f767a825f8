"""The rules for the types of each instruction's operands."""

from __future__ import annotations

from typing import Final

from lodestore.ir.calls import Call
from lodestore.ir.constants import Constant, ConstInt
from lodestore.ir.control import Branch, Phi, Return, Switch
from lodestore.ir.errors import InvalidIRError
from lodestore.ir.instruction import Instruction
from lodestore.ir.memory import Alloca, CmpXchg, Load, MemoryInstruction, Store
from lodestore.ir.operations import (
    FLOAT_OPCODES,
    FLOAT_PREDICATES,
    INTEGER_OPCODES,
    INTEGER_PREDICATES,
    Binary,
    Cast,
    Compare,
    ExtractValue,
    GetElementPtr,
    InsertValue,
    Select,
    Unary,
    VectorOperation,
    gep_result_type,
    member_type,
)
from lodestore.ir.types import (
    I1,
    I32,
    LABEL,
    METADATA,
    TOKEN,
    VOID,
    FloatType,
    FunctionType,
    IntType,
    PointerType,
    RawType,
    StructType,
    Type,
    VectorType,
    scalar_bits,
)

# For each cast, the kinds of its source and result, and how their widths compare.
_CASTS: Final = {
    "trunc": "ii>",
    "zext": "ii<",
    "sext": "ii<",
    "fptrunc": "ff>",
    "fpext": "ff<",
    "fptoui": "fi",
    "fptosi": "fi",
    "uitofp": "if",
    "sitofp": "if",
    "ptrtoint": "pi",
    "ptrtoaddr": "pi",
    "inttoptr": "ip",
    "addrspacecast": "pp",
}


def _kind(type: Type) -> str:
    scalar = type.scalar
    if isinstance(scalar, IntType):
        return "i"
    if isinstance(scalar, FloatType):
        return "f"
    return "p" if isinstance(scalar, PointerType) else "b" if isinstance(scalar, RawType) else ""


def _lanes(type: Type) -> int:
    """0 for a scalar, and negative for a scalable vector."""
    if isinstance(type, VectorType):
        return -type.count if type.scalable else type.count
    return 0


def is_storable(type: Type) -> bool:
    if isinstance(type, StructType):
        return not type.opaque
    return not (type is VOID or type is LABEL or type is METADATA or type is TOKEN or isinstance(type, FunctionType))


def is_valid_cast(opcode: str, source: Type, result: Type) -> bool:
    kinds = _kind(source) + _kind(result)
    if opcode == "bitcast":
        if kinds == "pp":
            return source.space == result.space and (_lanes(source) or 1) == (_lanes(result) or 1)
        if "p" in kinds:
            return kinds in ("pb", "bp")
        bits = scalar_bits(source) * (_lanes(source) or 1)
        return bits == scalar_bits(result) * (_lanes(result) or 1) and (bits != 0 or not source.is_aggregate)
    rule = _CASTS[opcode]
    if kinds != rule[:2] or _lanes(source) != _lanes(result):
        return False
    if len(rule) == 2:
        return opcode != "addrspacecast" or source.space != result.space
    before, after = scalar_bits(source), scalar_bits(result)
    return before > after if rule[2] == ">" else before < after


def check_types(inst: Instruction) -> None:
    """Raise InvalidIRError unless the operands' types suit the instruction, which is in a function."""
    operands = inst.operands
    if isinstance(inst, MemoryInstruction):
        _check_memory(inst)
    elif isinstance(inst, Branch):
        _require(len(operands) == 1 or operands[0].type is I1, "a branch condition must have type i1")
        _require(operands[-1].type is LABEL, "a branch must lead to a label")
    elif isinstance(inst, GetElementPtr):
        _check_gep(inst)
    elif isinstance(inst, Call):
        _check_call(inst)
    elif isinstance(inst, Compare):
        _check_compare(inst)
    elif isinstance(inst, Binary):
        _require(operands[0].type is inst.type and operands[1].type is inst.type, "operand types differ")
        if inst.opcode not in INTEGER_OPCODES and inst.opcode not in FLOAT_OPCODES:
            raise InvalidIRError(f"'{inst.opcode}' is no binary operation")
        if _kind(inst.type) != ("f" if inst.opcode in FLOAT_OPCODES else "i"):
            raise InvalidIRError(f"'{inst.opcode}' does not take operands of type '{inst.type}'")
    elif isinstance(inst, Cast):
        if not is_valid_cast(inst.opcode, operands[0].type, inst.type):
            raise InvalidIRError(f"'{inst.opcode}' cannot turn '{operands[0].type}' into '{inst.type}'")
    elif isinstance(inst, Phi):
        _require(is_storable(inst.type), "a phi cannot have this type")
        for operand in operands:
            _require(operand.type is inst.type, "a phi's entries must have its type")
    else:
        _check_other(inst)


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise InvalidIRError(rule)


def _check_pointer(pointer: Type, pointee: Type) -> None:
    if not isinstance(pointer, PointerType):
        raise InvalidIRError(f"expected a pointer, not '{pointer}'")
    if pointer.pointee is not None and pointer.pointee is not pointee:
        raise InvalidIRError(f"'{pointer}' does not point to '{pointee}'")


def _check_memory(inst: MemoryInstruction) -> None:
    operands = inst.operands
    type = inst.type if isinstance(inst, Load) else operands[0 if isinstance(inst, Store) else 1].type
    _check_pointer(operands[1 if isinstance(inst, Store) else 0].type, type)
    if not is_storable(type):
        raise InvalidIRError(f"memory cannot hold a value of type '{type}'")
    if isinstance(inst, CmpXchg):
        _require(operands[2].type is type, "the compared and the new value must have one type")


def _check_gep(inst: GetElementPtr) -> None:
    operands = inst.operands
    _check_pointer(operands[0].type.scalar, inst.source_type)
    _require(is_storable(inst.source_type) or len(operands) == 1, "getelementptr needs a type with a size")
    for position in range(len(operands)):
        type = operands[position].type
        _require(position == 0 or isinstance(type.scalar, IntType), "getelementptr indices must be integers")
        _require(_lanes(type) == 0 or _lanes(type) == _lanes(inst.type), "operands differ in their lanes")
    _require(gep_result_type(inst.source_type, operands) is inst.type, "the result has the wrong type")


def _check_call(call: Call) -> None:
    signature = call.signature
    _check_pointer(call.callee.type, signature)
    given, wanted = len(call.argument_attributes), len(signature.parameters)
    if given < wanted or (given > wanted and not signature.variadic):
        raise InvalidIRError(f"the call has {given} arguments, but its type has {wanted}")
    for index in range(wanted):
        type = signature.parameters[index]
        if call.operands[index].type is not type and type is not METADATA:
            raise InvalidIRError(f"argument {index + 1} must have type '{type}'")
    _require(call.type is signature.result, "the result has the wrong type")


def _check_compare(inst: Compare) -> None:
    type = inst.left.type
    _require(inst.right.type is type and _lanes(type) == _lanes(inst.type), "operand types differ")
    is_float = inst.opcode == "fcmp"
    if _kind(type) not in (("f",) if is_float else ("i", "p")):
        raise InvalidIRError(f"'{inst.opcode}' does not take operands of type '{type}'")
    if inst.predicate not in (FLOAT_PREDICATES if is_float else INTEGER_PREDICATES):
        raise InvalidIRError(f"'{inst.predicate}' is no predicate of '{inst.opcode}'")


def _check_other(inst: Instruction) -> None:
    types = [operand.type for operand in inst.operands]
    if isinstance(inst, Alloca):
        _require(is_storable(inst.allocated_type), "a stack slot needs a type with a size")
        _require(not types or isinstance(types[0], IntType), "the number of elements must be an integer")
    elif isinstance(inst, Return):
        result = inst.function.signature.result
        if (types[0] if types else VOID) is not result:
            raise InvalidIRError(f"the function returns '{result}'")
    elif isinstance(inst, Select):
        _require(types[1] is inst.type and types[2] is inst.type, "a select's values must have one type")
        _require(types[0] is I1 or types[0] is inst.type.with_scalar(I1), "a select's condition must be i1")
    elif isinstance(inst, Switch):
        _require(isinstance(types[0], IntType), "a switch needs an integer")
        cases = inst.operands[2::2]
        for case in cases:
            _require(isinstance(case, ConstInt) and case.type is types[0], "a case must be a constant of its type")
        _require(len(set(cases)) == len(cases), "a case appears twice")
    elif isinstance(inst, ExtractValue):
        _require(member_type(types[0], inst.indices) is inst.type, "the result has the wrong type")
    elif isinstance(inst, InsertValue):
        _require(member_type(inst.type, inst.indices) is types[1], "the inserted value has the wrong type")
        _require(types[0] is inst.type, "the result has the wrong type")
    elif isinstance(inst, Unary):
        _require(types[0] is inst.type, "the result has the wrong type")
        _require(inst.opcode == "freeze" or _kind(inst.type) == "f", "'fneg' needs a float")
    elif isinstance(inst, VectorOperation):
        _require(isinstance(types[0], VectorType) and types[0].scalar is inst.type.scalar, "expected a vector")
        if inst.opcode == "shufflevector":
            _require(types[0] is types[1], "operand types differ")
            is_mask = isinstance(inst.operands[2], Constant) and types[2] is inst.type.with_scalar(I32)
            _require(is_mask and _lanes(types[2]) != 0, "the mask must be a constant vector of i32")
        else:
            _require(isinstance(types[-1], IntType), "a lane's index must be an integer")
            _require(len(types) == 2 or types[1] is types[0].scalar, "the inserted value has the wrong type")

"""Making new instructions, in whichever dialect the module has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from lodestore.ir.attributes import NO_ATTRIBUTES
from lodestore.ir.block import Block
from lodestore.ir.calls import Call
from lodestore.ir.constants import Constant, const_cast, const_int, splat, zero
from lodestore.ir.control import Branch, Phi, Return
from lodestore.ir.errors import UsageError
from lodestore.ir.function import Function
from lodestore.ir.instruction import Instruction
from lodestore.ir.memory import Alloca, Load, Store
from lodestore.ir.module import Module
from lodestore.ir.operations import (
    Binary,
    Cast,
    Compare,
    ExtractValue,
    GetElementPtr,
    InsertValue,
    Select,
    Unary,
    VectorOperation,
)
from lodestore.ir.types import I8, I32, VOID, FloatType, Type, function_type, scalar_bits, vector_type
from lodestore.ir.values import Value, local_ref

_I = TypeVar("_I", bound=Instruction)


class Builder:
    """Inserts before an instruction, or at the end of a block.

    New instructions take their debug location and input line from `origin`, by default the instruction
    they go before. Nothing is folded, except casts that change nothing.
    """

    def __init__(self, place: Instruction | Block, origin: Instruction | None = None) -> None:
        self.before: Instruction | None = place if isinstance(place, Instruction) else None
        self.block: Block = place.block if isinstance(place, Instruction) else place
        if origin is None:
            origin = self.before
        self.location = "" if origin is None else origin.location
        self.line = 0 if origin is None else origin.line

    @property
    def module(self) -> Module:
        return self.block.function.module

    def insert(self, inst: _I, name: str = "") -> _I:
        if name and inst.type is not VOID:
            inst.ref = local_ref(name)
        if not inst.location:
            inst.location = self.location
        if not inst.line:
            inst.line = self.line
        before = self.before
        (self.block if before is None else before.block).insert(inst, before)
        return inst

    def binary(self, opcode: str, left: Value, right: Value | int, flags: int = 0, name: str = "") -> Binary:
        """A Python int on the right becomes a constant of the left operand's type."""
        return self.insert(Binary(opcode, left, _like(left, right), flags), name)

    def unary(self, opcode: str, source: Value, flags: int = 0, name: str = "") -> Unary:
        return self.insert(Unary(opcode, source, flags), name)

    def compare(self, predicate: str, left: Value, right: Value | int, name: str = "") -> Compare:
        opcode = "fcmp" if isinstance(left.type.scalar, FloatType) else "icmp"
        return self.insert(Compare(opcode, predicate, left, _like(left, right)), name)

    def select(self, condition: Value, if_true: Value, if_false: Value, name: str = "") -> Select:
        return self.insert(Select(condition, if_true, if_false), name)

    def cast(self, opcode: str, source: Value, type: Type, name: str = "") -> Value:
        return source if source.type is type else self.insert(Cast(opcode, source, type), name)

    def resize(self, source: Value, type: Type, signed: bool, name: str = "") -> Value:
        """An integer, extended or truncated to `type`."""
        wider = scalar_bits(type) > scalar_bits(source.type)
        return self.cast(("sext" if signed else "zext") if wider else "trunc", source, type, name)

    def pointer_cast(self, pointer: Value, type: Type, name: str = "") -> Value:
        """`pointer` with another address space or pointee. A constant stays a constant."""
        if pointer.type is type:
            return pointer
        opcode = "bitcast" if pointer.type.space == type.space else "addrspacecast"
        if isinstance(pointer, Constant):
            return const_cast(opcode, pointer, type)
        return self.cast(opcode, pointer, type, name)

    def pointing_at(self, pointer: Value, pointee: Type) -> Value:
        """`pointer` as a pointer to `pointee`, which takes a bitcast only where pointers are typed."""
        if pointer.type.space < 0:
            raise UsageError(f"expected a pointer, not '{pointer.type} {pointer.ref}'")
        wanted = self.module.pointer_to(pointee, pointer.type.space)
        return self.pointer_cast(pointer, pointer.type.with_scalar(wanted))

    def gep(self, source_type: Type, base: Value, indices: Sequence[Value], flags: int = 0, name: str = "") -> Value:
        operands = [self.pointing_at(base, source_type), *indices]
        return self.insert(GetElementPtr(source_type, operands, flags), name)

    def add_bytes(self, base: Value, offset: Value | int, flags: int = 0, name: str = "") -> Value:
        """The address `offset` bytes from `base`, with the type of `base`."""
        if isinstance(offset, int):
            if offset == 0:
                return base
            offset = const_int(self.module.layout.index_type(base.type.space), offset)
        moved = self.gep(I8, base, [offset], flags, name)
        return self.pointer_cast(moved, moved.type.with_scalar(base.type.scalar))

    def alloca(self, type: Type, align: int = 0, name: str = "") -> Alloca:
        pointer = self.module.pointer_to(type, self.module.layout.stack_space)
        return self.insert(Alloca(pointer, type, None, align), name)

    def load(self, type: Type, pointer: Value, align: int = 0, name: str = "") -> Load:
        return self.insert(Load(type, self.pointing_at(pointer, type), align), name)

    def store(self, data: Value, pointer: Value, align: int = 0) -> Store:
        return self.insert(Store(data, self.pointing_at(pointer, data.type), align))

    def extract_value(self, aggregate: Value, indices: list[int], name: str = "") -> ExtractValue:
        return self.insert(ExtractValue(aggregate, indices), name)

    def insert_value(self, aggregate: Value, member: Value, indices: list[int], name: str = "") -> InsertValue:
        return self.insert(InsertValue(aggregate, member, indices), name)

    def extract_element(self, vector: Value, lane: int, name: str = "") -> Value:
        return self.insert(VectorOperation("extractelement", [vector, const_int(I32, lane)]), name)

    def insert_element(self, vector: Value, element: Value, lane: int, name: str = "") -> Value:
        return self.insert(VectorOperation("insertelement", [vector, element, const_int(I32, lane)]), name)

    def shuffle(self, first: Value, second: Value, mask: Constant, name: str = "") -> Value:
        return self.insert(VectorOperation("shufflevector", [first, second, mask]), name)

    def broadcast(self, element: Value, count: int, name: str = "") -> Value:
        """A vector with `element` in each of `count` lanes."""
        type = vector_type(count, element.type)
        if isinstance(element, Constant):
            return splat(type, element)
        blank = self.module.unspecified(type)
        return self.shuffle(self.insert_element(blank, element, 0), blank, zero(vector_type(count, I32)), name)

    def call(self, function: Function, arguments: Sequence[Value], name: str = "") -> Call:
        call = Call("call", function.signature, [*arguments, function], [NO_ATTRIBUTES] * len(arguments))
        call.convention = function.convention
        return self.insert(call, name)

    def intrinsic(
        self, base: str, overloads: Sequence[Type], result: Type, arguments: Sequence[Value], name: str = ""
    ) -> Call:
        """Call an intrinsic such as `llvm.smax`, declaring it if need be."""
        signature = function_type(result, [argument.type for argument in arguments])
        return self.call(self.module.declare_intrinsic(base, overloads, signature), arguments, name)

    def phi(self, type: Type, name: str = "") -> Phi:
        """A phi without entries, at the top of the block."""
        phi = Phi(type, [], [])
        phi.ref = local_ref(name)
        phi.line = self.line
        block = self.block if self.before is None else self.before.block
        block.insert(phi, block.first)
        return phi

    def jump(self, target: Block) -> Branch:
        return self.insert(Branch([target]))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> Branch:
        return self.insert(Branch([condition, if_true, if_false]))

    def ret(self, value: Value | None = None) -> Return:
        return self.insert(Return(value))


def _like(model: Value, value: Value | int) -> Value:
    if isinstance(value, int):
        return splat(model.type, const_int(model.type.scalar, value))
    if value.type is not model.type:
        raise UsageError(f"operands have different types: {model.type} and {value.type}")
    return value

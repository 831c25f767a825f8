"""Calls, and how a call to an intrinsic answers questions about memory."""

from __future__ import annotations

from typing import Final, cast

from lodestore.ir import accesses as kinds
from lodestore.ir import effects as fx
from lodestore.ir.accesses import Access
from lodestore.ir.attributes import NO_ATTRIBUTES, Attributes
from lodestore.ir.block import Block
from lodestore.ir.constants import FALSE, Constant, ConstInt, InlineAsm, const_aggregate
from lodestore.ir.errors import UsageError
from lodestore.ir.function import Function
from lodestore.ir.instruction import Instruction
from lodestore.ir.intrinsic_table import Form, Intrinsic
from lodestore.ir.types import FunctionType, Type, VectorType, function_type
from lodestore.ir.values import Use, Value

_MARKERS: Final = frozenset(
    [kinds.LIFETIME_START, kinds.LIFETIME_END, kinds.INVARIANT_START, kinds.INVARIANT_END, kinds.OBJECT_SIZE]
)
_INERT_BUNDLES: Final = frozenset(["convergencectrl", "kcfi", "ptrauth"])
_READING_BUNDLES: Final = frozenset(["deopt", "funclet"])
_NO_BUNDLES: Final[list[tuple[str, int]]] = []


class Call(Instruction):
    """A `call`, `invoke` or `callbr`.

    `operands` are the arguments, the bundles' operands, the blocks that it may lead to, and the callee.
    Call `touch` after changing a field; replace its lists, which copies share, and do not edit them.
    """

    __slots__ = (
        "argument_attributes",
        "attributes",
        "bundles",
        "convention",
        "result_attributes",
        "signature",
        "tail",
    )

    def __init__(
        self,
        opcode: str,
        signature: FunctionType,
        operands: list[Value],
        argument_attributes: list[Attributes],
        flags: int = 0,
    ) -> None:
        super().__init__(opcode, signature.result, operands, flags)
        self.signature = signature
        #: One for each argument.
        self.argument_attributes = argument_attributes
        self.result_attributes = NO_ATTRIBUTES
        self.attributes = NO_ATTRIBUTES
        self.convention = ""
        #: `tail`, `musttail`, `notail` or empty.
        self.tail = ""
        #: Each bundle's tag and its number of operands.
        self.bundles = _NO_BUNDLES

    @property
    def arguments(self) -> list[Value]:
        return self.operands[: len(self.argument_attributes)]

    @property
    def callee(self) -> Value:
        return self.operands[-1]

    @property
    def called_function(self) -> Function | None:
        """The callee, if it is a function and is called with its own signature."""
        callee = self.operands[-1]
        return callee if isinstance(callee, Function) and callee.signature is self.signature else None

    @property
    def is_terminator(self) -> bool:
        return self.opcode != "call"

    @property
    def destinations(self) -> list[Block]:
        """For an invoke, the normal block and then the landing pad."""
        return [operand for operand in self.operands if isinstance(operand, Block)]

    @property
    def intrinsic(self) -> str:
        """The name without overloads (`llvm.smax`) of an intrinsic in the table; otherwise empty."""
        row = self._row()
        return "" if row is None else row.name

    def set_callee(self, function: Function) -> None:
        """Call `function`, whose signature the arguments must be made to fit."""
        self.set_operand(len(self.operands) - 1, function)
        self.signature = function.signature
        if self.type is not function.signature.result:
            self.retype(function.signature.result)

    def bundle(self, tag: str) -> list[Value] | None:
        start = len(self.argument_attributes)
        for name, count in self.bundles:
            if name == tag:
                return self.operands[start : start + count]
            start += count
        return None

    def has_attribute(self, name: str) -> bool:
        """Whether the call site or the callee has this function attribute."""
        callee = self.called_function
        return self.attributes.has(name) or (callee is not None and callee.attributes.has(name))

    def argument_has(self, index: int, name: str) -> bool:
        """Whether the call site or the callee gives an argument this attribute."""
        if self.argument_attributes[index].has(name):
            return True
        callee = self.called_function
        return callee is not None and index < len(callee.arguments) and callee.arguments[index].attributes.has(name)

    def result_has(self, name: str) -> bool:
        callee = self.called_function
        return self.result_attributes.has(name) or (callee is not None and callee.result_attributes.has(name))

    def _row(self) -> Intrinsic | None:
        callee = self.operands[-1]
        return callee.intrinsic if isinstance(callee, Function) else None

    @property
    def effects(self) -> int:
        row = self._row()
        if row is not None and (not self.bundles or row.name in ("llvm.assume", "llvm.experimental.guard")):
            if not row.kind or (row.kind in _MARKERS and self._names_memory(row)):
                return row.effects
            described = self._described(row)
            if described:
                effects = row.effects
                for access in described:
                    effects |= (fx.READS if access.reads else 0) | (fx.WRITES if access.writes else 0)
                    if access.volatile:
                        effects |= fx.READS_HIDDEN | fx.WRITES_HIDDEN | fx.MAY_NOT_RETURN
                return effects
        return self._effects_by_attributes()

    def _names_memory(self, row: Intrinsic) -> bool:
        addresses = row.form(len(self.argument_attributes)).addresses
        return bool(addresses) and self.operands[addresses[0]].type.space >= 0

    def _effects_by_attributes(self) -> int:
        callee = self.called_function
        permitted = fx.EVERYTHING_PERMITTED if callee is None else callee.attributes.permitted
        for tag, _ in self.bundles:
            if tag not in _INERT_BUNDLES:
                permitted |= fx.READS | fx.READS_HIDDEN
                if tag not in _READING_BUNDLES:
                    permitted |= fx.WRITES | fx.WRITES_HIDDEN
        permitted &= self.attributes.permitted
        if not permitted & fx.READS_ARGUMENTS:
            # The caller reads what it passes by value, whatever the callee does.
            for index in range(len(self.argument_attributes)):
                if self.operands[index].type.space >= 0 and self.argument_has(index, "byval"):
                    permitted |= fx.READS_ARGUMENTS
        effects = fx.effects_from_permissions(permitted)
        target = self.operands[-1]
        if isinstance(target, InlineAsm) and target.has_side_effects:
            effects |= fx.READS_HIDDEN | fx.WRITES_HIDDEN
        if self.has_attribute("convergent"):
            effects |= fx.CONVERGENT | (fx.SYNCHRONIZES if effects & (fx.WRITES | fx.WRITES_HIDDEN) else 0)
        return effects

    @property
    def accesses(self) -> list[Access]:
        row = self._row()
        return [] if row is None or row.kind in _MARKERS else self._described(row)

    @property
    def marker(self) -> Access | None:
        row = self._row()
        described = self._described(row) if row is not None and row.kind in _MARKERS else []
        return described[0] if described else None

    def _described(self, row: Intrinsic) -> list[Access]:
        form = row.form(len(self.argument_attributes))
        found: list[Access] = []
        for index in form.addresses:
            if self.operands[index].type.space < 0:
                return []
            found.append(self._access(row, form, index))
        return found

    def slot_for(self, role: str) -> Use | None:
        """The operand slot that has a role of the intrinsic table, such as `length`."""
        row = self._row()
        index = None if row is None else row.form(len(self.argument_attributes)).places.get(role)
        return None if index is None else Use(self, index)

    def _operand_for(self, form: Form, role: str) -> Value | None:
        index = form.places.get(role)
        return None if index is None else self.operands[index]

    def _access(self, row: Intrinsic, form: Form, index: int) -> Access:
        role = form.roles[index]
        data = self._operand_for(form, "data")
        type: Type | None = None
        if role != "at" and row.kind not in (kinds.COPY, kinds.FILL):
            type = data.type if data is not None else self.type if role == "read" else None
        stated = self._operand_for(form, "align")
        align = stated.value if isinstance(stated, ConstInt) else self.argument_attributes[index].number("align")
        reads, writes = role in ("read", "update"), role in ("write", "update")
        access = Access(self, index, row.kind, type, reads, writes, align or 1)
        if data is not None:
            access.data = Use(self, form.places["data"])
        volatile = self._operand_for(form, "volatile")
        access.volatile = volatile is not None and volatile is not FALSE
        access.ordering = row.ordering or None
        access.length = self._operand_for(form, "length")
        if not form.has_lanes:
            return access
        access.mask = self._operand_for(form, "mask")
        access.passthrough = self._operand_for(form, "passthrough")
        access.stride = self._operand_for(form, "stride")
        _fold_length_into_mask(access)
        return access

    @property
    def accepts_any_pointer(self) -> bool:
        row = self._row()
        return row is not None and bool(row.overloads)

    def set_address(self, index: int, pointer: Value) -> None:
        if pointer.type is not self.operands[index].type:
            row = self._row()
            if row is None or not row.overloads:
                raise UsageError(f"{self.callee.ref} takes no pointer of type {pointer.type}")
            types = [pointer.type if i == index else value.type for i, value in enumerate(self.arguments)]
            places = row.form(len(types)).places
            overloads = [self.type if role == "result" else types[places[role]] for role in row.overloads]
            signature = function_type(self.type, types)
            self.set_callee(self.function.module.declare_intrinsic(row.name, overloads, signature))
        self.set_operand(index, pointer)

    def _copy(self, operands: list[Value]) -> Instruction:
        copy = Call(self.opcode, self.signature, operands, self.argument_attributes, self.flags)
        copy.result_attributes = self.result_attributes
        copy.attributes = self.attributes
        copy.convention = self.convention
        copy.tail = self.tail
        copy.bundles = self.bundles
        return copy


def _fold_length_into_mask(access: Access) -> None:
    mask, length = access.mask, access.length
    if not isinstance(mask, Constant) or not isinstance(length, ConstInt):
        return
    type = mask.type
    if isinstance(type, VectorType) and not type.scalable:
        lanes = [mask.element(lane) if lane < length.value else FALSE for lane in range(type.count)]
        if None not in lanes:
            access.mask = const_aggregate(type, cast("list[Constant]", lanes))
            access.length = None

"""Reading one instruction."""

from __future__ import annotations

from typing import Final

from lodestore.ir.block import Block
from lodestore.ir.control import Branch, Phi, Return, Switch, Unreachable
from lodestore.ir.instruction import NO_ATTACHMENTS, Instruction
from lodestore.ir.memory import ORDERINGS, Alloca, Atomicity, AtomicRMW, CmpXchg, Fence, Load, Store
from lodestore.ir.module import Module
from lodestore.ir.operations import (
    CAST_OPCODES,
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
)
from lodestore.ir.types import VOID
from lodestore.ir.values import Value
from lodestore.text.call_reader import SPECIAL_OPCODES, CallReader

# Each word maps to itself, so that instructions share one string instead of keeping their tokens alive.
_BINARY: Final = {opcode: opcode for opcode in INTEGER_OPCODES | FLOAT_OPCODES}
_CASTS: Final = {opcode: opcode for opcode in CAST_OPCODES}
_PREDICATES: Final = {predicate: predicate for predicate in INTEGER_PREDICATES | FLOAT_PREDICATES}
_ALIGNMENTS: Final = {str(1 << power): 1 << power for power in range(33)}
_VECTOR_OPERANDS: Final = {"extractelement": 2, "insertelement": 3, "shufflevector": 3}
_UPDATES: Final = frozenset(
    """xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum fmaximumnum
    fminimumnum uinc_wrap udec_wrap usub_cond usub_sat""".split()
)


class _AttachmentSet:
    """Few sets of attachments differ, once the debug location is left out, so instructions share them."""

    __slots__ = ("attached", "larger")

    def __init__(self, attached: dict[str, str]) -> None:
        self.attached: Final = attached
        #: The sets with one more, by its kind and its node.
        self.larger: Final[dict[str, dict[str, _AttachmentSet]]] = {}


class InstructionReader(CallReader):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._no_attachments = _AttachmentSet(NO_ATTACHMENTS)

    def instruction(self) -> Instruction:
        inst = self._operation()
        if self.tokens[self.position] == ",":
            self._attachments(inst)
        return inst

    def _operation(self) -> Instruction:
        opcode = self.take()
        if opcode == "load":
            return self._load()
        if opcode == "getelementptr":
            flags = self.flags()
            source_type = self.type()
            self.expect(",")
            operands = [self.typed_value()]
            while self._another_operand():
                operands.append(self.typed_value())
            return GetElementPtr(source_type, operands, flags)
        if opcode == "br":
            operands = [self.typed_value()]
            if not isinstance(operands[0], Block):
                self.expect(",")
                operands.append(self.label())
                self.expect(",")
                operands.append(self.label())
            return Branch(operands)
        if opcode == "store":
            return self._store()
        if opcode == "call":
            return self.call("call", "")
        if opcode == "icmp" or opcode == "fcmp":
            return self._compare("icmp" if opcode == "icmp" else "fcmp")
        if opcode == "phi":
            return self._phi()
        if (known := _BINARY.get(opcode)) is not None:
            flags = self.flags()
            left = self.typed_value()
            self.expect(",")
            return Binary(known, left, self.value(left.type), flags)
        if (known := _CASTS.get(opcode)) is not None:
            flags = self.flags()
            source = self.typed_value()
            self.expect("to")
            return Cast(known, source, self.type(), flags)
        return self._less_common(opcode)

    def _less_common(self, opcode: str) -> Instruction:
        if opcode == "alloca":
            return self._alloca()
        if opcode in ("tail", "musttail", "notail"):
            self.expect("call")
            return self.call("call", "tail" if opcode == "tail" else opcode)
        if opcode == "ret":
            type = self.type()
            return Return(None if type is VOID else self.value(type))
        if opcode == "select":
            flags = self.flags()
            operands = self._operands(3)
            return Select(operands[0], operands[1], operands[2], flags)
        if opcode == "extractvalue":
            return ExtractValue(self.typed_value(), self._indices())
        if opcode == "insertvalue":
            operands = self._operands(2)
            return InsertValue(operands[0], operands[1], self._indices())
        if opcode in _VECTOR_OPERANDS:
            return VectorOperation(opcode, self._operands(_VECTOR_OPERANDS[opcode]))
        if opcode == "switch":
            return self._switch()
        if opcode == "unreachable":
            return Unreachable()
        if opcode in ("fneg", "freeze"):
            flags = self.flags()
            return Unary(opcode, self.typed_value(), flags)
        if opcode in ("invoke", "callbr"):
            return self.call(opcode, "")
        if opcode in ("atomicrmw", "cmpxchg"):
            return self._update(opcode)
        if opcode == "fence":
            return Fence(self._atomicity(False))
        if opcode in SPECIAL_OPCODES:
            return self.special(opcode)
        self.position -= bool(opcode)
        raise self.expected("an instruction")

    def _another_operand(self) -> bool:
        """Pass a comma, unless it leads to attachments."""
        if self.tokens[self.position] != "," or self.tokens[self.position + 1].startswith("!"):
            return False
        self.position += 1
        return True

    def _operands(self, count: int) -> list[Value]:
        operands = [self.typed_value()]
        while len(operands) < count:
            self.expect(",")
            operands.append(self.typed_value())
        return operands

    def _indices(self) -> list[int]:
        self.expect(",")
        indices = [self.number()]
        while self._another_operand():
            indices.append(self.number())
        return indices

    def _option(self, word: str) -> bool:
        """Pass a comma if `word` follows it."""
        if self.tokens[self.position] != "," or self.tokens[self.position + 1] != word:
            return False
        self.position += 1
        return True

    def _align(self) -> int:
        if not self._option("align"):
            return 0
        self.position += 1
        align = _ALIGNMENTS.get(self.tokens[self.position])
        if align is None:
            raise self.expected("an alignment that is a power of two")
        self.position += 1
        return align

    def _ordering(self) -> str:
        if self.peek() not in ORDERINGS:
            raise self.expected("an ordering")
        return self.take()

    def _atomicity(self, has_failure_ordering: bool) -> Atomicity:
        scope = ""
        if self.accept("syncscope"):
            self.expect("(")
            scope = self.string()
            self.expect(")")
        ordering = self._ordering()
        return Atomicity(ordering, scope, self._ordering() if has_failure_ordering else "")

    def _load(self) -> Load:
        atomic = self.accept("atomic")
        volatile = self.accept("volatile")
        type = self.type()
        self.expect(",")
        pointer = self.typed_value()
        atomicity = self._atomicity(False) if atomic else None
        return Load(type, pointer, self._align(), volatile, atomicity)

    def _store(self) -> Store:
        atomic = self.accept("atomic")
        volatile = self.accept("volatile")
        data = self.typed_value()
        self.expect(",")
        pointer = self.typed_value()
        atomicity = self._atomicity(False) if atomic else None
        return Store(data, pointer, self._align(), volatile, atomicity)

    def _update(self, opcode: str) -> Instruction:
        weak = opcode == "cmpxchg" and self.accept("weak")
        volatile = self.accept("volatile")
        if opcode == "cmpxchg":
            operands = self._operands(3)
            atomicity = self._atomicity(True)
            return CmpXchg(operands, weak, self._align(), volatile, atomicity)
        manner = "elementwise " if self.accept("elementwise") else ""
        if self.peek() not in _UPDATES:
            raise self.expected("an atomic operation")
        operation = manner + self.take()
        operands = self._operands(2)
        atomicity = self._atomicity(False)
        return AtomicRMW(operation, operands[0], operands[1], self._align(), volatile, atomicity)

    def _alloca(self) -> Alloca:
        start = self.position
        self.accept("inalloca")
        self.accept("swifterror")
        usage = self.text_since(start) if self.position > start else ""
        type = self.type()
        count: Value | None = None
        if self.tokens[self.position + 1] not in ("align", "addrspace") and self._another_operand():
            count = self.typed_value()
        align = self._align()
        space = self.address_space(0) if self._option("addrspace") else 0
        return Alloca(self.module.pointer_to(type, space), type, count, align, usage)

    def _compare(self, opcode: str) -> Compare:
        flags = self.flags()
        predicate = _PREDICATES.get(self.tokens[self.position])
        if predicate is None:
            raise self.expected("a predicate")
        self.position += 1
        left = self.typed_value()
        self.expect(",")
        return Compare(opcode, predicate, left, self.value(left.type), flags)

    def _phi(self) -> Phi:
        flags = self.flags()
        type = self.type()
        values: list[Value] = []
        blocks: list[Block] = []
        while self._another_operand() if values else self.peek() == "[":
            self.expect("[")
            values.append(self.value(type))
            self.expect(",")
            blocks.append(self.block())
            self.expect("]")
        return Phi(type, values, blocks, flags)

    def _switch(self) -> Switch:
        operands = [self.typed_value()]
        self.expect(",")
        operands.append(self.label())
        self.expect("[")
        while not self.accept("]"):
            operands.append(self.typed_value())
            self.expect(",")
            operands.append(self.label())
        return Switch(operands)

    def _attachments(self, inst: Instruction) -> None:
        found = self._no_attachments
        while self.accept(","):
            kind = self.tokens[self.position]
            if kind == "!dbg":
                self.position += 1
                inst.location = self.metadata_node()
            else:
                found = self._one_more(found, kind)
        inst.attached = found.attached

    def _one_more(self, found: _AttachmentSet, kind: str) -> _AttachmentSet:
        by_node = found.larger.get(kind)
        if by_node is None:
            if not kind.startswith("!") or len(kind) < 2 or "!" in kind[1:]:
                raise self.expected("the name of a metadata attachment")
            by_node = found.larger[kind] = {}
        self.position += 1
        node = self.metadata_node()
        larger = by_node.get(node)
        if larger is None:
            larger = by_node[node] = _AttachmentSet({**found.attached, kind[1:]: node})
        return larger

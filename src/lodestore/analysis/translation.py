"""From integer and pointer values to expressions.

Every equation here holds wherever the value is not poison, which is what lets wrap flags be trusted: a flag that is
false makes its result poison, and with it everything computed from that result, round a loop too.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import (
    MAXIMUM,
    MINIMUM,
    POINTER,
    QUOTIENT,
    SYMBOL,
    AtomTable,
    Expr,
    as_expr,
)
from lodestore.analysis.intervals import type_bounds
from lodestore.analysis.loops import Loop, LoopForest
from lodestore.analysis.ranges import EXTREMES, Ranges
from lodestore.ir import (
    Binary,
    Block,
    Call,
    Compare,
    ConstExpr,
    ConstInt,
    DataLayout,
    Instruction,
    IntType,
    Phi,
    PointerType,
    Select,
    Value,
    gep_offset,
    swapped_predicate,
)
from lodestore.ir.flags import DISJOINT, INBOUNDS, NNEG, NSW, NUSW, NUW

_MOST_TERMS: Final = 24
_HIGHEST_DEGREE: Final = 5
_DEEPEST_ATOM: Final = 4
# Layers of sums share their atoms, but every walk takes them as a tree.
_MOST_ATOMS: Final = 256
_MOST_INCREMENTS: Final = 64
_CASTS: Final = frozenset("sext zext trunc ptrtoint inttoptr bitcast".split())
_ARITHMETIC: Final = frozenset("add sub mul shl or xor".split())


class Readings:
    """`residue` has the value's bits as its low bits; `signed` and `unsigned`, where known, equal its readings."""

    __slots__ = ("residue", "signed", "unsigned")

    def __init__(self, residue: Expr, signed: Expr | None = None, unsigned: Expr | None = None) -> None:
        self.residue: Final = residue
        self.signed: Final = signed
        self.unsigned: Final = unsigned


class Translator:
    """With `only`, the phis of all other loops stand for themselves, as do quotients, minima and maxima."""

    def __init__(self, layout: DataLayout, loops: LoopForest, ranges: Ranges, only: set[Loop] | None) -> None:
        self._only = only
        self.table: Final = AtomTable()
        self._layout = layout
        self._loops = loops
        self._ranges = ranges
        self._known: dict[Value, Readings] = {}

    def bits(self, value: Value) -> int:
        """The width of an integer or of a pointer's offsets; 0 for all that has no arithmetic here."""
        type = value.type
        if isinstance(type, IntType):
            return type.bits if type.bits <= 128 else 0
        if isinstance(type, PointerType):
            return self._layout.index_type(type.space).bits
        return 0

    def is_number(self, value: Value) -> bool:
        """Whether `bits` covers all of the value, so that comparing expressions compares values."""
        bits = self.bits(value)
        return bits > 0 and (value.type.space < 0 or bits == self._layout.pointer_bits(value.type.space))

    def residue(self, value: Value, user: Block | None) -> Expr:
        self._translate(value)
        return self._seen_from(value, user).residue

    def reading(self, value: Value, signed: bool, user: Block | None) -> Expr:
        self._translate(value)
        return self._exact(value, signed, user)

    def _translate(self, root: Value) -> None:
        pending = [root]
        started: set[Value] = set()
        while pending:
            value = pending[-1]
            if value in self._known:
                pending.pop()
            elif value not in started:
                started.add(value)
                pending.extend([needed for needed in self._inputs(value) if needed not in started])
            else:
                found = self._derive(value) if self._inputs(value) else None
                self._known[value] = found if found is not None and _is_small(found) else self._opaque(value)

    def _seen_from(self, value: Value, user: Block | None) -> Readings:
        """What is in a cycle that is still being translated, or comes out of a loop, stands for itself."""
        found = self._known.get(value)
        if found is None:
            return self._opaque(value)
        if user is not None and isinstance(value, Instruction) and value.parent is not None:
            loop = self._loops.loop_of(value.parent)
            while loop is not None and not loop.contains(user):
                if found.residue.varies_in(loop):
                    return self._opaque(value)
                loop = loop.parent
        return found

    def _exact(self, value: Value, signed: bool, user: Block | None) -> Expr:
        found = self._seen_from(value, user)
        wanted, other = (found.signed, found.unsigned) if signed else (found.unsigned, found.signed)
        bits = self.bits(value)
        if other is not None and not signed and value.type.space < 0 and self._is_non_negative(value, other):
            return other
        return self.table.wrap(found.residue, bits, signed) if wanted is None else wanted

    def _is_non_negative(self, value: Value, signed: Expr) -> bool:
        return signed.bounds()[0] >= 0 or self._ranges.of(value).smin >= 0

    def _opaque(self, value: Value) -> Readings:
        if isinstance(value, ConstInt):
            return Readings(as_expr(value.signed), as_expr(value.signed), as_expr(value.value))
        if isinstance(value.type, IntType):
            known = self._ranges.of(value)
            symbol = self.table.leaf(SYMBOL, value, known.smin, known.smax)
            return Readings(symbol, symbol)
        pointer = self.table.leaf(POINTER, value, 0, type_bounds(self.bits(value), False)[1])
        return Readings(pointer, None, pointer)

    def _inputs(self, value: Value) -> list[Value]:
        """What has to be translated first; nothing for a value that stands for itself."""
        if not self.bits(value):
            return []
        if isinstance(value, Phi):
            loop = self._loops.loop_of(value.block)
            if loop is None or loop.header is not value.block:
                return value.operands if len(value.operands) == 1 else []
            if self._only is not None and loop not in self._only:
                return []
            start, chain = _induction(value, loop)
            return [] if start is None else [start, *[step for link, on in chain for step in _others(link, on)]]
        if isinstance(value, (Instruction, ConstExpr)):
            operands: list[Value] = list(value.operands)
            if value.opcode in _CASTS or value.opcode == "getelementptr":
                return operands if all(self.bits(operand) for operand in operands) else []
            if isinstance(value, Binary) and value.opcode in _ARITHMETIC:
                return operands
            if self._only is not None:
                return []
            if isinstance(value, Binary):
                return operands if value.opcode in ("lshr", "udiv") else []
            if value.type.space < 0 and extreme_predicate(value):
                return operands[1:] if isinstance(value, Select) else operands[:2]
        return []

    def _derive(self, value: Value) -> Readings | None:
        if isinstance(value, ConstExpr):
            if value.opcode == "getelementptr":
                return self._displaced(value, self._seen_from(value.operands[0], None), None)
            return self._cast(value, value.opcode, value.operands[0], 0, None)
        assert isinstance(value, Instruction)
        block = value.block
        if isinstance(value, Phi):
            loop = self._loops.loop_of(block)
            if loop is not None and loop.header is block:
                return self._recurrence(value, loop)
            return self._seen_from(value.operands[0], block)
        if value.opcode == "getelementptr":
            return self._displaced(value, self._seen_from(value.operands[0], block), block)
        if value.opcode in _CASTS:
            return self._cast(value, value.opcode, value.operands[0], value.flags, block)
        if isinstance(value, Binary):
            return self._arithmetic(value)
        predicate = extreme_predicate(value)
        kind = MAXIMUM if predicate[1] == "g" else MINIMUM
        return self._operation(
            kind, [self._seen_from(one, block).residue for one in self._inputs(value)], value, predicate[0] == "s"
        )

    def _operation(self, kind: str, operands: list[Expr], value: Value, signed: bool) -> Readings:
        bits = self.bits(value)
        result = self.table.operation(kind, operands, bits, signed)
        return Readings(result.modulo(bits), result if signed else None, None if signed else result)

    def _cast(self, value: Value, opcode: str, source: Value, flags: int, block: Block | None) -> Readings | None:
        bits = self.bits(value)
        found = self._seen_from(source, block)
        if opcode == "sext":
            exact = self._exact(source, True, block)
            return Readings(exact.modulo(bits), exact)
        if opcode == "zext":
            exact = self._exact(source, bool(flags & NNEG), block)
            return Readings(exact.modulo(bits), exact, exact)
        if opcode == "trunc":
            signed = self._exact(source, True, block) if flags & NSW else None
            return Readings(
                found.residue.modulo(bits), signed, self._exact(source, False, block) if flags & NUW else None
            )
        if opcode == "bitcast":
            return found
        if bits != self.bits(source) or not self.is_number(value) or not self.is_number(source):
            return None
        return Readings(self.table.numeric(found.residue))

    def _displaced(self, gep: Value, base: Readings, block: Block | None) -> Readings | None:
        offset = gep_offset(gep, self._layout)
        if offset is None:
            return None
        bits = self.bits(gep)
        residue = base.residue + offset.constant
        exact = base.unsigned if offset.flags & (INBOUNDS | NUSW) else None
        for index, scale in offset.terms:
            reading = self._exact(index, True, block)
            is_narrow = self.bits(index) < bits
            residue = residue.plus(reading if is_narrow else self._seen_from(index, block).residue, scale)
            exact = None if exact is None else exact.plus(reading, scale)
        return Readings(residue.modulo(bits), None, None if exact is None else exact + offset.constant)

    def _arithmetic(self, inst: Binary) -> Readings | None:
        opcode, block, bits = inst.opcode, inst.block, self.bits(inst)
        left, right = self._seen_from(inst.left, block).residue, self._seen_from(inst.right, block).residue
        flags = inst.flags
        factor: Expr | None = None
        if opcode in ("shl", "lshr"):
            amount = inst.right
            if not isinstance(amount, ConstInt) or amount.value >= bits:
                return None
            right = factor = as_expr(1 << amount.value)
        if opcode in ("lshr", "udiv"):
            return self._operation(QUOTIENT, [left, right], inst, False)
        if opcode == "xor":
            return Readings((-left - 1).modulo(bits)) if right.constant == -1 else None
        if opcode == "or":
            if not flags & DISJOINT and not self._ranges.share_no_bits(inst.left, inst.right):
                return None
            flags = NSW | NUW
        exact: list[Expr | None] = [None, None]
        for index, flag in enumerate([NSW, NUW]):
            if flags & flag:
                second = self._exact(inst.right, flag == NSW, block) if factor is None else factor
                exact[index] = _combine(opcode, self._exact(inst.left, flag == NSW, block), second)
        return Readings(_combine(opcode, left, right).modulo(bits), exact[0], exact[1])

    def _recurrence(self, phi: Phi, loop: Loop) -> Readings | None:
        start, chain = _induction(phi, loop)
        assert start is not None
        nothing = as_expr(0)
        step: Readings | None = Readings(nothing, nothing, nothing)
        for link, on in chain:
            step = None if step is None else self._advanced(step, link, on)
        if step is None or step.residue.varies_in(loop):
            return None
        counter, header = self.table.counter(loop), loop.header
        exact: list[Expr | None] = [None, None]
        for index, each in enumerate([step.signed, step.unsigned]):
            if each is not None and not each.varies_in(loop):
                exact[index] = self._exact(start, index == 0, header) + each * counter
        residue = self._seen_from(start, header).residue + step.residue * counter
        return Readings(residue.modulo(self.bits(phi)), exact[0], exact[1])

    def _advanced(self, step: Readings, link: Instruction, on: int) -> Readings | None:
        """`step` and what `link` adds to its operand `on`."""
        block = link.block
        if link.opcode == "bitcast":
            return step
        if link.opcode == "getelementptr":
            return self._displaced(link, step, block)
        other = link.operands[1 - on]
        sign = -1 if link.opcode == "sub" else 1
        flags = NSW | NUW if link.opcode == "or" else link.flags
        signed, unsigned = step.signed, step.unsigned
        return Readings(
            step.residue.plus(self._seen_from(other, block).residue, sign),
            signed.plus(self._exact(other, True, block), sign) if signed is not None and flags & NSW else None,
            unsigned.plus(self._exact(other, False, block), sign) if unsigned is not None and flags & NUW else None,
        )


def _combine(opcode: str, left: Expr, right: Expr) -> Expr:
    return left * right if opcode in ("mul", "shl") else left - right if opcode == "sub" else left + right


def _is_small(readings: Readings) -> bool:
    for expr in (readings.residue, readings.signed, readings.unsigned):
        if expr is not None:
            if len(expr.terms) > _MOST_TERMS or expr.size > _MOST_ATOMS:
                return False
            for monomial, factor in expr.terms.items():
                if len(monomial) > _HIGHEST_DEGREE or factor.bit_length() > 256:
                    return False
                if any(atom.depth > _DEEPEST_ATOM for atom in monomial):
                    return False
    return True


def extreme_predicate(value: Value) -> str:
    """For a minimum or maximum, the predicate by which the chosen operand beats the other."""
    if isinstance(value, Call):
        return EXTREMES.get(value.intrinsic, "")
    if isinstance(value, Select):
        test = value.condition
        if isinstance(test, Compare) and test.predicate not in ("eq", "ne"):
            if test.left is value.if_true and test.right is value.if_false:
                return test.predicate
            if test.right is value.if_true and test.left is value.if_false:
                return swapped_predicate(test.predicate)
    return ""


def _is_scalar(value: Value) -> bool:
    return isinstance(value.type, (IntType, PointerType))


def _others(link: Instruction, on: int) -> list[Value]:
    return link.operands[:on] + link.operands[on + 1 :]


def _induction(phi: Phi, loop: Loop) -> tuple[Value | None, list[tuple[Instruction, int]]]:
    """A header phi's first value, and the additions that make its next, each with the operand that leads back."""
    starts = list(dict.fromkeys([value for value, block in phi.incoming if not loop.contains(block)]))
    nexts = list(dict.fromkeys([value for value, block in phi.incoming if loop.contains(block)]))
    if len(starts) == 1 and len(nexts) == 1:
        pending: list[tuple[Value, list[tuple[Instruction, int]]]] = [(nexts[0], [])]
        for _ in range(_MOST_INCREMENTS):
            if not pending:
                break
            value, chain = pending.pop()
            if value is phi:
                return starts[0], chain
            # A bitcast may lead to a vector, whose lanes do not carry into each other.
            if isinstance(value, Instruction) and loop.defines(value) and _is_scalar(value):
                if value.opcode == "add" or (value.opcode == "or" and value.flags & DISJOINT):
                    pending.append((value.operands[1], [*chain, (value, 1)]))
                elif value.opcode not in ("sub", "getelementptr", "bitcast"):
                    continue
                pending.append((value.operands[0], [*chain, (value, 0)]))
    return None, []

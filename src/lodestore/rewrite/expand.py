"""From expressions back to instructions."""

from __future__ import annotations

from math import gcd

from lodestore.analysis.expressions import MAXIMUM, QUOTIENT, WRAP, Atom, Expr, Monomial
from lodestore.analysis.loops import Loop
from lodestore.ir import (
    FALSE,
    TRUE,
    Argument,
    Block,
    Builder,
    ConstInt,
    Instruction,
    IntType,
    Type,
    Value,
    const_int,
    int_type,
)


class Expander:
    """Emits at `builder`, where the values that an expression names must be available, and nothing twice.

    What it emits has no wrap flags and cannot trap, so it may run where the original would not have. With `freeze`
    the result is never poison either, as a branch needs.
    """

    def __init__(self, builder: Builder, freeze: bool = False) -> None:
        self._builder = builder
        self._freeze = freeze
        #: Unsigned integers to use for loops' counters. Any other counter becomes a new phi in its loop.
        self.counters: dict[Loop, Value] = {}
        self._emitted: dict[tuple[Expr, Type], Value] = {}
        self._frozen: dict[Value, Value] = {}

    def value(self, expr: Expr, type: Type) -> Value:
        """The low bits of `expr` as an integer or a pointer. A pointer keeps the provenance of `expr.base`."""
        if isinstance(type, IntType):
            return self._integer(expr.modulo(type.bits), type)
        builder = self._builder
        index_type = builder.module.layout.index_type(type.space)
        base = expr.base
        if base is None:
            return builder.cast("inttoptr", self.value(expr, index_type), type)
        pointer = self._emitted.get((expr, type))
        if pointer is None:
            constant = expr.modulo(index_type.bits).constant_term
            if constant:
                pointer = builder.add_bytes(self.value(expr - constant, type), constant)
            elif expr.offset.terms:
                pointer = builder.add_bytes(self._leaf(base), self.value(expr.offset, index_type))
            else:
                pointer = self._leaf(base)
            pointer = self._emitted[expr, type] = builder.pointer_cast(pointer, type)
        return pointer

    def is_non_negative(self, expr: Expr) -> Value:
        """An `i1` that tests `expr`, which holds no counter, in a type too wide for it to overflow."""
        low, high = expr.bounds()
        if low >= 0 or high < 0:
            return TRUE if low >= 0 else FALSE
        left = Expr({monomial: factor for monomial, factor in expr.terms.items() if monomial and factor > 0})
        right = left - expr
        if not left.terms:
            left, right = left + expr.constant_term, right + expr.constant_term
        bits = 32
        while not any(left.fits(bits, signed) and right.fits(bits, signed) for signed in (True, False)):
            bits *= 2
        predicate = "sge" if left.fits(bits, True) and right.fits(bits, True) else "uge"
        return self._builder.compare(predicate, self.value(left, int_type(bits)), self.value(right, int_type(bits)))

    def scaled(self, value: Value, factor: int) -> Value:
        """An integer times a constant."""
        if factor == 1:
            return value
        if factor == -1:
            return self._builder.binary("sub", const_int(value.type, 0), value)
        if factor > 0 and factor & (factor - 1) == 0:
            return self._builder.binary("shl", value, const_int(value.type, factor.bit_length() - 1))
        return self._builder.binary("mul", value, const_int(value.type, factor))

    def _integer(self, expr: Expr, type: IntType) -> Value:
        number = expr.constant
        if number is not None:
            return const_int(type, number)
        value = self._emitted.get((expr, type))
        if value is None:
            atom = expr.atom
            value = self._emitted[expr, type] = self._sum(expr, type) if atom is None else self._atom(atom, type)
        return value

    def _sum(self, expr: Expr, type: IntType) -> Value:
        constant = expr.constant_term
        if constant:
            rest = expr - constant
            if all(factor < 0 for factor in rest.terms.values()):
                return self._builder.binary("sub", const_int(type, constant), self._integer(-rest, type))
            return self._builder.binary("add", self._integer(rest, type), const_int(type, constant))
        common = gcd(*expr.terms.values())
        if all(factor < 0 for factor in expr.terms.values()):
            common = -common
        reduced = expr.divided_by(common)
        if common != 1 and reduced is not None:
            return self.scaled(self._integer(reduced, type), common)
        atom = _commonest_atom(expr)
        multiples = Expr({monomial: factor for monomial, factor in expr.terms.items() if atom in monomial})
        rest = expr - multiples
        if not rest.terms:
            cofactor = Expr({_without(monomial, atom): factor for monomial, factor in expr.terms.items()})
            return self._builder.binary("mul", self._integer(cofactor, type), self._integer(atom.expr, type))
        for first, second in ((rest, multiples), (multiples, rest)):
            if all(factor < 0 for factor in second.terms.values()):
                return self._builder.binary("sub", self._integer(first, type), self._integer(-second, type))
        return self._builder.binary("add", self._integer(rest, type), self._integer(multiples, type))

    def _atom(self, atom: Atom, type: IntType) -> Value:
        builder = self._builder
        if atom.loop is not None:
            given = self.counters.get(atom.loop)
            return _new_counter(atom.loop, type) if given is None else builder.resize(given, type, False)
        if atom.value is not None:
            leaf = self._leaf(atom.value)
            return builder.resize(leaf, type, True) if leaf.type.space < 0 else builder.cast("ptrtoint", leaf, type)
        own = int_type(atom.bits)
        left = self.value(atom.operands[0], own)
        if atom.kind == WRAP:
            return builder.resize(left, type, atom.signed)
        if type is not own:
            return builder.resize(self._integer(atom.expr, own), type, atom.signed)
        right = self.value(atom.operands[1], own)
        if atom.kind != QUOTIENT:
            predicate = ("s" if atom.signed else "u") + ("gt" if atom.kind == MAXIMUM else "lt")
            return builder.select(builder.compare(predicate, left, right), left, right)
        if isinstance(right, ConstInt) and right.value.bit_count() == 1:
            return self._builder.binary("lshr", left, const_int(own, right.value.bit_length() - 1))
        if not isinstance(right, ConstInt) or right.is_zero:
            right = self._steady(right)
            right = builder.select(builder.compare("eq", right, 0), const_int(own, 1), right)
        return self._builder.binary("udiv", left, right)

    def _leaf(self, value: Value) -> Value:
        return self._steady(value) if self._freeze else value

    def _steady(self, value: Value) -> Value:
        """`value`, or some fixed value in its place if it is poison or undefined."""
        if isinstance(value, Argument) and value.attributes.has("noundef"):
            return value
        if value.type.space >= 0 and not isinstance(value, (Argument, Instruction)) and value.ref[0] == "@":
            return value
        if value not in self._frozen:
            self._frozen[value] = self._builder.unary("freeze", value)
        return self._frozen[value]


def _commonest_atom(expr: Expr) -> Atom:
    counts: dict[Atom, int] = {}
    for monomial in expr.terms:
        for atom in dict.fromkeys(monomial):
            counts[atom] = counts.get(atom, 0) + 1
    return max(counts, key=lambda atom: (counts[atom], atom.serial))


def _without(monomial: Monomial, atom: Atom) -> Monomial:
    index = monomial.index(atom)
    return monomial[:index] + monomial[index + 1 :]


def _new_counter(loop: Loop, type: IntType) -> Value:
    """In the midst of a rewrite, the header may lack its terminator and the loop may have gained blocks."""
    header = loop.header
    last = header.last
    builder = Builder(header if last is None or not last.is_terminator else last)
    counter = builder.phi(type, "iteration")
    following = builder.binary("add", counter, 1)
    for block in header.predecessors:
        is_first = not loop.contains(block) and _is_reached_without(block, header)
        counter.add_incoming(const_int(type, 0) if is_first else following, block)
    return counter


def _is_reached_without(block: Block, avoided: Block) -> bool:
    """Whether a path from the function's entry leads to `block`, and not through `avoided`."""
    entry = block.function.entry
    seen, pending = {block, avoided}, [block]
    while pending:
        block = pending.pop()
        if block is entry:
            return True
        for above in block.predecessors:
            if above not in seen:
                seen.add(above)
                pending.append(above)
    return False

"""From a guard to the instructions that test it."""

from __future__ import annotations

from lodestore.analysis.expressions import Atom, Expr
from lodestore.analysis.guards import Span, Tests
from lodestore.analysis.guards.projection import LaunchSize
from lodestore.analysis.guards.region import Region
from lodestore.analysis.speculation import arithmetic_behind, is_defined
from lodestore.ir import (
    I32,
    I64,
    TRUE,
    Builder,
    Instruction,
    IntType,
    Value,
    const_int,
    int_type,
)
from lodestore.ir.flags import POISON_FLAGS
from lodestore.rewrite.expand import Expander


class Inputs(Expander):
    """Computes the region's fixed values anew, and keeps poison out of the guard."""

    def __init__(self, builder: Builder, region: Region) -> None:
        super().__init__(builder)
        self._place = builder
        self._region = region
        self._copies: dict[Value, Value] = {}
        self._steadied: dict[Value, Value] = {}

    def available(self, value: Value) -> Value:
        copy = self._copies.get(value)
        if copy is not None:
            return copy
        if isinstance(value, LaunchSize):
            copy = self._place.intrinsic(value.name, [], I32, [])
        elif isinstance(value, Instruction) and self._region.contains(value):
            copy = self._place.insert(value.clone([self.available(operand) for operand in value.operands]))
        else:
            return value
        self._copies[value] = copy
        return copy

    def _leaf(self, value: Value) -> Value:
        # Freezing a pointer would hide from alias analysis where it came from; its address is frozen instead.
        return self.available(value) if value.type.space >= 0 else self._steady(self.available(value))

    def _atom(self, atom: Atom, type: IntType) -> Value:
        value = atom.value
        return self.address(value, type) if value is not None and value.type.space >= 0 else super()._atom(atom, type)

    def address(self, pointer: Value, type: IntType) -> Value:
        address = self._place.cast("ptrtoint", self.available(pointer), type)
        return address if is_defined(pointer) else self._steady(address)

    def _steady(self, value: Value) -> Value:
        if is_defined(value):
            return value
        if value not in self._steadied:
            has_freeze = not self._place.module.typed_pointers
            self._steadied[value] = self._place.unary("freeze", value) if has_freeze else without_flags(value)
        return self._steadied[value]


def without_flags(value: Value) -> Value:
    """Take away the flags by which arithmetic could make `value` poison."""
    for inst in arithmetic_behind(value):
        inst.flags &= ~POISON_FLAGS
    return value


def emit_tests(tests: Tests, builder: Builder, inputs: Inputs | None = None) -> Value:
    """An `i1` that is true only if all the tests pass. It is never poison, and computing it cannot trap."""
    assert tests.is_feasible
    inputs = inputs or Inputs(builder, tests.guard.region)
    passed: list[Value] = []
    for key in dict.fromkeys([(each.predicate, each.left, each.right) for each in tests.guard.conditions]):
        test = inputs.available(key[1])
        if key[0] != "eq" or key[2] is not TRUE:
            test = builder.compare(key[0], test, inputs.available(key[2]))
        passed.append(inputs._steady(test))
    for atom, (low, high) in tests.unknown_ranges.items():
        bits = atom.bits or (64 if atom.value is None else tests.guard.projection.recurrences.bits(atom.value))
        passed.append(_is_within(inputs.value(atom.expr, int_type(bits)), low, high, builder))
    for monomial, limit in tests.products.items():
        product = Expr({monomial: 1})
        low, high = product.bounds(tests.ranges)
        bits = next(bits for bits in (64, 128, 256) if max(-low, high) < 1 << (bits - 1))
        passed.append(_is_within(inputs.value(product, int_type(bits)), -limit if low < 0 else 0, limit, builder))
    for expr, premises in tests.needs:
        test = builder.compare("sge", inputs.value(expr - expr.constant_term, I64), -expr.constant_term)
        for premise in premises:
            test = builder.binary("or", test, builder.compare("slt", inputs.value(premise, I64), 0))
        passed.append(test)
    extents = {span: _extent(span, tests, inputs, builder) for span in tests.spans}
    for one, other in tests.guard.disjoint:
        # Modulo the size of the address space, so that no address has to be assumed small.
        gap = builder.binary("sub", extents[other][1], extents[one][0])
        passed.append(builder.compare("ugt", gap, builder.binary("add", extents[one][2], extents[other][2])))
    result: Value = TRUE
    for test in passed:
        result = test if result is TRUE else builder.binary("and", result, test, name="guard")
    return result


def _is_within(value: Value, low: int, high: int, builder: Builder) -> Value:
    assert isinstance(value.type, IntType) and 0 <= high - low < 1 << value.type.bits
    return builder.compare("ule", builder.binary("sub", value, low) if low else value, high - low)


def _extent(span: Span, tests: Tests, inputs: Inputs, builder: Builder) -> tuple[Value, Value, Value]:
    """The addresses of the span's first and last bytes, and their difference."""
    type = builder.module.layout.index_type(span.base.type.space)
    lows, highs = tests.spans[span]
    low = builder.resize(_extreme("slt", lows, inputs, builder), type, True)
    high = builder.resize(_extreme("sgt", highs, inputs, builder), type, True)
    base = inputs.address(span.base, type)
    if low is const_int(type, 0):
        return base, builder.binary("add", base, high), high
    return builder.binary("add", base, low), builder.binary("add", base, high), builder.binary("sub", high, low)


def _extreme(predicate: str, exprs: list[Expr], inputs: Inputs, builder: Builder) -> Value:
    result = inputs.value(exprs[0], I64)
    for expr in exprs[1:]:
        value = inputs.value(expr, I64)
        result = builder.select(builder.compare(predicate, value, result), value, result)
    return result

"""Runs a function in the interpreter, holding every answer of the analyses to the values that occur."""

import contextlib
from collections import Counter
from itertools import combinations
from math import prod

import lodestore
from harness.machine.interpreter import Interpreter
from harness.machine.values import Fault, Poison, signed
from lodestore import ir
from lodestore.analysis import expressions
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine.context import Context
from lodestore.targets import Target

_OPERATIONS = {
    expressions.WRAP: lambda number: number,
    expressions.MAXIMUM: max,
    expressions.MINIMUM: min,
    expressions.QUOTIENT: lambda dividend, divisor: dividend // (divisor or 1),
}


class _Poisoned(Exception):
    """Nothing is claimed about poison."""


def _read(number, bits, is_signed):
    number &= (1 << bits) - 1
    return signed(number, bits) if is_signed else number


class Audit:
    """`checked` counts the claims of each kind that were put to the test."""

    def __init__(self, text):
        self.text = text
        module = lodestore.parse(text)
        self.function = function = module.function("f")
        cx = Context(module, Target())
        self.recurrences, self.loops = cx.analysis(function, find_recurrences), cx.loops(function)
        self.interpreter = Interpreter(module, strict=True)
        self.interpreter._place_variables()
        self.code = self.interpreter._code(function)
        self.checked, self.counters, self.registers = Counter(), {}, []
        for block in cx.dominators(function).order:
            self._watch(block, self._claims(block))

    def run(self, inputs, limit=1500):
        for self.arguments in inputs:
            self.failures = []
            try:
                self.interpreter.run(self.function, self.arguments, limit=limit)
            except Fault as fault:
                if "limit of instructions" not in str(fault) or self._may_miss_its_bound():
                    continue
            assert not self.failures, f"{self.failures[0]} on {self.arguments[1:]} in\n{self.text}"
        return self.checked

    def _may_miss_its_bound(self):
        """A counter that steps over the bound of an `ne` test is undefined, but only when it overflows much later."""
        for loop in self.loops.loops:
            test = loop.exiting[0].terminator.operands[0] if len(loop.exiting) == 1 else None
            if isinstance(test, ir.Compare) and test.predicate in ("eq", "ne"):
                atoms = [atom for limit in self.recurrences.limits(loop) for atom in limit.atoms]
                if any(inst.flags for inst in loop.instructions()) and (not atoms or any(a.operands for a in atoms)):
                    return True
        return False

    def value(self, value, is_signed=False):
        known = isinstance(value, ir.Constant)
        bits = self.interpreter.constant(value) if known else self.registers[self.code._slot(value)]
        if type(bits) is Poison:
            raise _Poisoned
        return _read(bits, self.recurrences.bits(value), is_signed)

    def evaluate(self, expr):
        return sum(factor * prod(map(self._atom, monomial)) for monomial, factor in expr.terms.items())

    def _atom(self, atom):
        if atom.loop is not None:
            return self.counters[atom.loop]
        if atom.value is not None:
            number = self.value(atom.value, atom.kind == expressions.SYMBOL)
        else:
            operands = [_read(self.evaluate(operand), atom.bits, atom.signed) for operand in atom.operands]
            number = _OPERATIONS[atom.kind](*operands)
        if not atom.low <= number <= atom.high:
            self.failures.append(f"{atom} is {number}")
        return number

    def _check(self, claims):
        for kind, subject, holds in claims:
            with contextlib.suppress(_Poisoned):
                if not holds() and not self.failures:
                    self.failures.append(f"wrong {kind}: {subject} at {self.counters}")
                self.checked[kind] += 1

    def _watch(self, block, claims):
        stretch, leave = self.code.stretches[block], self.code.stretches[block].leave
        blocks = {stretch: block for block, stretch in self.code.stretches.items()}
        counts = {loop: self._counts(loop) for loop in self.loops.loops if loop.contains(block)}

        def checked_leave(registers):
            self.registers = registers
            edge = leave(registers)
            self._check(claims)
            target = edge and blocks[edge.target]
            for loop, count in counts.items():
                if target is None or not loop.contains(target):
                    self._check(count)
            loop = target and self.loops.loop_of(target)
            if loop is not None and loop.header is target:
                self.counters[loop] = self.counters[loop] + 1 if loop.contains(block) else 0
            return edge

        stretch.leave = checked_leave

    def _counts(self, loop):
        claims = []
        for kind, assumptions in (("count", None), ("assumed count", [])):
            last = self.recurrences.last_iteration(loop, assumptions)
            if last is not None:
                claims.append((kind, (loop, last, assumptions), self._is_last(loop, last, assumptions or [])))
        return claims

    def _is_last(self, loop, last, assumptions):
        return lambda: any(self.evaluate(one) < 0 for one in assumptions) or self.evaluate(last) == self.counters[loop]

    def _claims(self, block):
        recurrences, claims, seen = self.recurrences, [], {}
        loop = self.loops.loop_of(block)
        if loop is not None and loop.header is block:
            for limit in recurrences.limits(loop):
                claims.append(("limit", (loop, limit), lambda limit=limit: self.counters[loop] <= self.evaluate(limit)))
        for inst in block.instructions():
            for value in [inst] if isinstance(inst, ir.Phi) else [*inst.operands, inst]:
                if recurrences.bits(value) and not isinstance(value, ir.Constant) and value not in seen:
                    seen[value] = inst
                    claims += self._about(value, inst)
        facts = recurrences.facts(block.terminator)
        integers = [value for value in seen if isinstance(value.type, ir.IntType) and value.type.bits > 1]
        for first, second in combinations(integers[:2] + integers[2:][-3:], 2):
            for is_signed in (True, False):
                gap = recurrences.exact(first, is_signed, block) - recurrences.exact(second, is_signed, block)
                for goal in (gap, gap - 1, -gap, -gap - 1):
                    if goal.bounds()[0] < 0 and facts.is_non_negative(goal):
                        claims.append(("proof", (block, goal), self._is_non_negative(goal, first, second)))
        return claims

    def _is_non_negative(self, goal, *values):
        return lambda: [self.value(value) for value in values] and self.evaluate(goal) >= 0

    def _about(self, value, at):
        recurrences, bits = self.recurrences, self.recurrences.bits(value)
        residue = recurrences.of(value, at)
        claims = [
            ("residue", (value, residue), lambda: self.value(value) == _read(self.evaluate(residue), bits, False))
        ]
        for sign in (True, False):
            exact = recurrences.exact(value, sign, at)
            claims.append(("exact", (value, exact), lambda e=exact, s=sign: self.value(value, s) == self.evaluate(e)))
        if isinstance(value.type, ir.IntType):
            known = recurrences.ranges.of(value, at)

            def is_within():
                number = self.value(value)
                is_aligned = number % (1 << known.trailing_zeros) == 0
                return (
                    is_aligned
                    and known.umin <= number <= known.umax
                    and known.smin <= signed(number, bits) <= known.smax
                )

            claims.append(("range", (value, at, known), is_within))
        return claims

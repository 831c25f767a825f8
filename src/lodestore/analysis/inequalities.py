"""Proving that an expression is not negative, by subtracting from it what is known not to be."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd
from typing import Final

from lodestore.analysis.expressions import (
    MAXIMUM,
    MINIMUM,
    QUOTIENT,
    WRAP,
    Atom,
    Expr,
    Monomial,
)
from lodestore.analysis.intervals import type_bounds
from lodestore.analysis.loops import Loop
from lodestore.ir import Block

_LONGEST_PROOF: Final = 4
_STEPS_PER_PROOF: Final = 60
# A step that makes many long remainders, as in a deep nest, counts for several.
_TERMS_PER_STEP: Final = 12
# A proof may need others, to simplify what it meets.
_DEEPEST_LEMMA: Final = 4
_MOST_FACTS: Final = 40


class Facts:
    """Inequalities that hold together at some place. `limits` gives the bounds on a loop's counter."""

    __slots__ = ("_bounds", "_inherent", "_known", "_limits", "_nesting", "_proved", "_simplified", "_steps")

    def __init__(self, limits: Callable[[Loop], list[Expr]]) -> None:
        self._limits = limits
        self._known: list[Expr] = []
        self._bounds: dict[Atom, tuple[int, int]] = {}
        self._inherent: dict[Atom, list[Expr]] = {}
        self._simplified: dict[Atom, Expr | None] = {}
        self._proved: dict[Expr, bool] = {}
        self._steps = 0
        self._nesting = 0

    def assuming(self, non_negative: list[Expr]) -> Facts:
        """These facts, and that none of the expressions is negative."""
        if not non_negative:
            return self
        more = Facts(self._limits)
        more._known = self._known[-_MOST_FACTS:]
        more._bounds = dict(list(self._bounds.items())[-_MOST_FACTS:])
        for fact in non_negative:
            more._add(fact)
            more._add(self.simplify(fact))
        return more

    def within(self, block: Block) -> Facts:
        """Without the facts about loops that have ended by then, which would only lead proofs astray."""
        kept = [
            fact for fact in self._known if all(one.loop is None or one.loop.contains(block) for one in fact.leaves)
        ]
        if len(kept) == len(self._known):
            return self
        fewer = Facts(self._limits)
        fewer._known, fewer._bounds = kept, self._bounds
        return fewer

    def _add(self, fact: Expr) -> None:
        atoms = fact.atoms
        constant = fact.constant_term
        if len(atoms) == 1 and len(fact.terms) == (2 if constant else 1) and (atoms[0],) in fact.terms:
            factor = fact.terms[atoms[0],]
            low, high = atoms[0].expr.bounds(self._bounds)
            if factor > 0:
                low = max(low, -(constant // factor))
            else:
                high = min(high, constant // -factor)
            if low <= high:
                self._bounds[atoms[0]] = (low, high)
            if not atoms[0].operands:
                return
        if atoms and fact not in self._known:
            self._known.append(fact)

    def forget_failures(self) -> None:
        """Try again what could not be proved, now that `limits` knows more."""
        self._inherent = {}
        self._simplified = {atom: expr for atom, expr in self._simplified.items() if expr is not None}
        self._proved = {expr: True for expr, proved in self._proved.items() if proved}

    def bounds(self, expr: Expr) -> tuple[int, int]:
        """Constant bounds, from those of each atom alone; `is_non_negative` can prove more."""
        return expr.bounds(self._bounds)

    def is_non_negative(self, expr: Expr) -> bool:
        if self.bounds(expr)[0] >= 0:
            return True
        proved = self._proved.get(expr)
        if proved is None:
            self._proved[expr] = False
            outer_steps, self._steps = self._steps, _STEPS_PER_PROOF if self._nesting < _DEEPEST_LEMMA else 0
            self._nesting += 1
            proved = self._proved[expr] = self._prove(self.simplify(expr), _LONGEST_PROOF)
            self._nesting -= 1
            self._steps = outer_steps
        return proved

    def fits(self, expr: Expr, bits: int, signed: bool) -> bool:
        low, high = type_bounds(bits, signed)
        return self.is_non_negative(expr - low) and self.is_non_negative(-expr + high)

    def simplify(self, expr: Expr) -> Expr:
        """An equal expression without the wraps that cannot happen and the choices that are settled."""
        return expr.rewrite(self._simpler)

    def _simpler(self, atom: Atom) -> Expr | None:
        if not atom.operands:
            return None
        if atom not in self._simplified:
            self._simplified[atom] = None
            self._simplified[atom] = self._resolve(atom)
        return self._simplified[atom]

    def _resolve(self, atom: Atom) -> Expr | None:
        if atom.kind == WRAP:
            inner = atom.operands[0]
            if self.fits(inner, atom.bits, atom.signed):
                return inner
            # Facts are often about the signed reading of the same bits, or of bits a constant away.
            for constant in dict.fromkeys([0, inner.constant_term]):
                if constant or not atom.signed:
                    nearby = atom.table.wrap(inner - constant, atom.bits, True)
                    moved = nearby + constant
                    if moved != inner and self._mentions(nearby) and self.fits(moved, atom.bits, atom.signed):
                        return moved
            return None
        left, right = self._operand(atom, 0), self._operand(atom, 1)
        if atom.kind == QUOTIENT:
            divisor = right.constant
            return left.divided_by(divisor) if divisor else None
        if self.is_non_negative(left - right):
            return left if atom.kind == MAXIMUM else right
        if self.is_non_negative(right - left):
            return right if atom.kind == MAXIMUM else left
        return None

    def _mentions(self, expr: Expr) -> bool:
        atom = expr.atom
        return atom is not None and (atom in self._bounds or any((atom,) in fact.terms for fact in self._known))

    def _operand(self, atom: Atom, index: int) -> Expr:
        return self.simplify(atom.table.wrap(atom.operands[index], atom.bits, atom.signed))

    def _prove(self, goal: Expr, depth: int) -> bool:
        low, high = self.bounds(goal)
        if low >= 0 or high < 0 or not depth or self._steps <= 0:
            return low >= 0
        self._steps -= 1
        remainders: list[Expr] = []
        for monomial, factor in goal.terms.items():
            for fact in self._facts_about(monomial):
                other = fact.terms.get(monomial, 0)
                if other * factor > 0:
                    common = gcd(other, factor)
                    remainders.append((goal * (abs(other) // common)).plus(fact, -(abs(factor) // common)))
        self._steps -= len(remainders) * len(goal.terms) // _TERMS_PER_STEP
        if any(self.bounds(remainder)[0] >= 0 for remainder in remainders):
            return True
        if any(self._prove(remainder, depth - 1) for remainder in dict.fromkeys(remainders)):
            return True
        for atom in goal.atoms:
            if atom.kind in (MAXIMUM, MINIMUM):
                cases = [goal.substitute({atom: self._operand(atom, index)}) for index in (0, 1)]
                return all(self._prove(case, depth - 1) for case in cases)
        return False

    def _facts_about(self, monomial: Monomial) -> list[Expr]:
        if not monomial:
            return []
        facts = [fact for fact in self._known if monomial in fact.terms]
        for index, atom in enumerate(monomial):
            inherent = self._inherent_facts(atom)
            facts.extend(inherent)
            if len(monomial) > 1:
                cofactor = Expr({monomial[:index] + monomial[index + 1 :]: 1})
                if self.bounds(cofactor)[0] >= 0:
                    facts.extend([fact * cofactor for fact in inherent + self._known if (atom,) in fact.terms])
        return facts

    def _inherent_facts(self, atom: Atom) -> list[Expr]:
        facts = self._inherent.get(atom)
        if facts is None:
            facts = self._inherent[atom] = []
            if atom.loop is not None:
                for limit in self._limits(atom.loop):
                    facts.extend([form - atom.expr for form in dict.fromkeys([limit, self.simplify(limit)])])
            elif atom.kind == QUOTIENT:
                dividend, divisor = self._operand(atom, 0), self._operand(atom, 1)
                facts.extend([dividend - divisor * atom.expr, dividend - atom.expr])
            elif atom.kind in (MAXIMUM, MINIMUM):
                sign = 1 if atom.kind == MAXIMUM else -1
                facts.extend([(atom.expr - self._operand(atom, index)) * sign for index in (0, 1)])
            elif atom.kind == WRAP:
                # Wrapping moves a number towards the type's range, so never past the end it has not crossed.
                inner = atom.operands[0]
                if self.is_non_negative(inner - atom.low):
                    facts.append(inner - atom.expr)
                elif self.is_non_negative(-inner + atom.high):
                    facts.append(atom.expr - inner)
        return facts

    def maximum(self, left: Expr, right: Expr) -> Expr:
        """The greater, exactly: the comparison is made in a type that holds both."""
        return self._exactly(MAXIMUM, left, right)

    def minimum(self, left: Expr, right: Expr) -> Expr:
        return self._exactly(MINIMUM, left, right)

    def quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        """Exactly, rounded down. The dividend must not be negative, and the divisor must be positive."""
        number = divisor.constant
        whole = dividend.divided_by(number) if number else None
        return whole or self._exactly(QUOTIENT, dividend, divisor)

    def _exactly(self, kind: str, left: Expr, right: Expr) -> Expr:
        atoms = left.atoms + right.atoms
        if not atoms:
            first, second = left.constant_term, right.constant_term
            result = first // second if kind == QUOTIENT else (max if kind == MAXIMUM else min)(first, second)
            return left + (result - first)
        if kind != QUOTIENT:
            if self.is_non_negative(left - right):
                return left if kind == MAXIMUM else right
            if self.is_non_negative(right - left):
                return right if kind == MAXIMUM else left
        bits = 32
        while True:
            high = (1 << bits) - 1
            if kind == QUOTIENT:
                if self.is_non_negative(-left + high) and self.is_non_negative(-right + high):
                    return atoms[0].table.operation(kind, [left, right], bits, False)
            else:
                for signed in (True, False):
                    if self.fits(left, bits, signed) and self.fits(right, bits, signed):
                        return atoms[0].table.operation(kind, [left, right], bits, signed)
            bits *= 2

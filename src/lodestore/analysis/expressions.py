"""Polynomials over the mathematical integers. Nothing here overflows: wrapping is an atom of its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from lodestore.analysis.intervals import type_bounds
from lodestore.analysis.loops import Loop
from lodestore.ir import Value
from lodestore.ir.offsets import to_signed

# The kinds of atom. The last four first wrap their operands to `bits` bits, read as `signed` says.
SYMBOL: Final = "symbol"  # the signed reading of an integer `value`
POINTER: Final = "pointer"  # the address in `value`, as the base that a pointer is derived from
ADDRESS: Final = "address"  # the address in `value` as a mere number: what ptrtoint gives
COUNTER: Final = "counter"  # how often `loop` has gone round since it was entered: 0, 1, 2, ...
WRAP: Final = "wrap"
MAXIMUM: Final = "max"
MINIMUM: Final = "min"
QUOTIENT: Final = "div"  # always unsigned; a divisor of zero counts as one

#: Stands for infinity as the upper bound of a counter.
ENDLESS: Final = 1 << 256


class Atom:
    """A factor that polynomials do not look into. Interned by its table; it lies in [`low`, `high`]."""

    __slots__ = (
        "bits",
        "depth",
        "high",
        "kind",
        "loop",
        "low",
        "operands",
        "serial",
        "signed",
        "size",
        "table",
        "value",
    )

    def __init__(self, table: AtomTable, kind: str, low: int, high: int) -> None:
        self.table: Final = table
        self.kind: Final = kind
        self.serial: Final[int] = len(table.atoms)
        self.low: Final = low
        self.high: Final = high
        self.value: Value | None = None
        self.loop: Loop | None = None
        self.operands: list[Expr] = []
        self.bits = 0
        self.signed = True
        self.depth = 0
        self.size = 1

    def __repr__(self) -> str:
        if self.loop is not None:
            return "#" + self.loop.header.name
        if self.value is not None:
            return ("&" if self.kind == ADDRESS else "") + self.value.ref
        operands = ", ".join([repr(operand) for operand in self.operands])
        return f"{self.kind}.{'s' if self.signed else 'u'}{self.bits}({operands})"

    @property
    def expr(self) -> Expr:
        return Expr({(self,): 1})

    def varies_in(self, loop: Loop) -> bool:
        if self.loop is not None:
            return loop.encloses(self.loop)
        if self.value is not None:
            return loop.defines(self.value)
        return any(operand.varies_in(loop) for operand in self.operands)


Monomial = tuple[Atom, ...]


def _serial(atom: Atom) -> int:
    return atom.serial


class Expr:
    """An immutable sum of products of atoms, in one canonical form: compare with `==`.

    `terms` maps each product to its coefficient, which is never zero; the empty product is the constant term.
    """

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms: Final = terms
        self._hash = 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.terms == other.terms

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __repr__(self) -> str:
        spelled: list[str] = []
        for monomial, factor in self.terms.items():
            names = sorted([repr(atom) for atom in monomial])
            spelled.append("*".join(names if factor == 1 and names else [*names, str(factor)]))
        return " + ".join(sorted(spelled)) or "0"

    def __add__(self, other: Expr | int) -> Expr:
        return self.plus(as_expr(other), 1)

    def __sub__(self, other: Expr | int) -> Expr:
        return self.plus(as_expr(other), -1)

    def __neg__(self) -> Expr:
        return ZERO.plus(self, -1)

    def __mul__(self, other: Expr | int) -> Expr:
        if isinstance(other, int):
            return ZERO.plus(self, other)
        terms: dict[Monomial, int] = {}
        for left, left_factor in self.terms.items():
            for right, right_factor in other.terms.items():
                product = tuple(sorted(left + right, key=_serial)) if left and right else left + right
                _accumulate(terms, product, left_factor * right_factor)
        return Expr(terms)

    def plus(self, other: Expr, times: int) -> Expr:
        """`self + other * times`."""
        terms = self.terms.copy()
        for monomial, factor in other.terms.items():
            _accumulate(terms, monomial, factor * times)
        return Expr(terms)

    @property
    def constant_term(self) -> int:
        return self.terms.get((), 0)

    @property
    def constant(self) -> int | None:
        """The number, if that is all there is."""
        term = self.constant_term
        return term if len(self.terms) == (1 if term else 0) else None

    @property
    def atom(self) -> Atom | None:
        """The atom, if that is all there is."""
        if len(self.terms) == 1:
            for monomial, factor in self.terms.items():
                if factor == 1 and len(monomial) == 1:
                    return monomial[0]
        return None

    @property
    def atoms(self) -> list[Atom]:
        """Each once, without those inside others."""
        return list(dict.fromkeys([atom for monomial in self.terms for atom in monomial]))

    @property
    def size(self) -> int:
        """How many atoms a walk to every depth meets, repeats included."""
        return sum([atom.size for monomial in self.terms for atom in monomial])

    @property
    def leaves(self) -> list[Atom]:
        """The values and counters that it is made of, at any depth."""
        found: list[Atom] = []
        for atom in self.atoms:
            found.extend([leaf for operand in atom.operands for leaf in operand.leaves] if atom.operands else [atom])
        return list(dict.fromkeys(found))

    @property
    def base(self) -> Value | None:
        """The pointer that this one is derived from by getelementptr alone."""
        atom = self._only_summand(POINTER)
        return None if atom is None else atom.value

    @property
    def origin(self) -> Value | None:
        """`base`, or else the one pointer whose address was added in. That says nothing about provenance."""
        atom = self._only_summand(POINTER) or self._only_summand(ADDRESS)
        return None if atom is None else atom.value

    @property
    def offset(self) -> Expr:
        """The bytes from `origin`."""
        atom = self._only_summand(POINTER) or self._only_summand(ADDRESS)
        return self if atom is None else self - atom.expr

    def _only_summand(self, kind: str) -> Atom | None:
        found = [atom for monomial in self.terms for atom in monomial if atom.kind == kind]
        return found[0] if len(found) == 1 and self.terms.get((found[0],)) == 1 else None

    def varies_in(self, loop: Loop) -> bool:
        for monomial in self.terms:
            for atom in monomial:
                if atom.varies_in(loop):
                    return True
        return False

    def split(self, loop: Loop) -> tuple[Expr, Expr] | None:
        """`(rest, step)` such that this is `rest + step * counter`; None unless it is linear in the loop's counter.

        Either may hold the counters of loops further out or further in; no other atom in them varies in the loop.
        """
        rest: dict[Monomial, int] = {}
        step: dict[Monomial, int] = {}
        for monomial, factor in self.terms.items():
            others = tuple([atom for atom in monomial if atom.loop is not loop])
            if len(others) + 1 < len(monomial) or any(atom.loop is None and atom.varies_in(loop) for atom in others):
                return None
            (rest if len(others) == len(monomial) else step)[others] = factor
        return Expr(rest), Expr(step)

    def affine(self, loop: Loop) -> tuple[Expr, Expr] | None:
        """`(start, step)` as from `split`, if neither varies in the loop."""
        parts = self.split(loop)
        return None if parts is None or parts[0].varies_in(loop) or parts[1].varies_in(loop) else parts

    def at(self, loop: Loop, iteration: Expr | int) -> Expr:
        """With `iteration` for the loop's counter."""
        replacement = as_expr(iteration)
        return self.rewrite(lambda atom: replacement if atom.loop is loop else None)

    def rewrite(self, replace: Callable[[Atom], Expr | None]) -> Expr:
        """With each atom, innermost first, replaced by what `replace` gives, or kept where that is None."""
        changed: dict[Atom, Expr] = {}
        for atom in self.atoms:
            operands = [operand.rewrite(replace) for operand in atom.operands]
            new: Expr | None = None
            if operands != atom.operands:
                new = atom.table.operation(atom.kind, operands, atom.bits, atom.signed)
            rebuilt = atom if new is None else new.atom
            if rebuilt is not None and (new is None or rebuilt.kind == atom.kind):
                new = replace(rebuilt) or new
            if new is not None:
                changed[atom] = new
        return self.substitute(changed)

    def substitute(self, replacements: dict[Atom, Expr]) -> Expr:
        """With atoms replaced, but not inside other atoms."""
        if not replacements:
            return self
        total = ZERO
        for monomial, factor in self.terms.items():
            product = Expr({tuple([atom for atom in monomial if atom not in replacements]): 1})
            for atom in monomial:
                if atom in replacements:
                    product = product * replacements[atom]
            total = total.plus(product, factor)
        return total

    def modulo(self, bits: int) -> Expr:
        """The plainest expression with the same low `bits` bits."""
        needless: dict[Atom, Expr] = {}
        half = 1 << (bits - 1)
        is_reduced = True
        for monomial, factor in self.terms.items():
            is_reduced = is_reduced and -half <= factor < half
            for atom in monomial:
                if atom.kind == WRAP and atom.bits >= bits:
                    needless[atom] = atom.operands[0].modulo(bits)
        if is_reduced and not needless:
            return self
        terms: dict[Monomial, int] = {}
        for monomial, factor in self.substitute(needless).terms.items():
            _accumulate(terms, monomial, to_signed(factor, bits))
        return Expr(terms)

    def divided_by(self, divisor: int) -> Expr | None:
        """The quotient, if every coefficient is a multiple of `divisor`."""
        if any(factor % divisor for factor in self.terms.values()):
            return None
        return Expr({monomial: factor // divisor for monomial, factor in self.terms.items()})

    def bounds(self, known: dict[Atom, tuple[int, int]] | None = None) -> tuple[int, int]:
        """The least and greatest values by the atoms' own bounds, or by the tighter ones in `known`."""
        least = most = 0
        for monomial, factor in self.terms.items():
            low = high = factor
            for atom in monomial:
                first, last = known[atom] if known is not None and atom in known else (atom.low, atom.high)
                a, b, c, d = low * first, low * last, high * first, high * last
                low, high = min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
            least += low
            most += high
        return least, most

    def fits(self, bits: int, signed: bool) -> bool:
        low, high = self.bounds()
        least, most = type_bounds(bits, signed)
        return least <= low and high <= most


def _accumulate(terms: dict[Monomial, int], monomial: Monomial, factor: int) -> None:
    total = terms.get(monomial, 0) + factor
    if total:
        terms[monomial] = total
    elif factor:
        del terms[monomial]


def as_expr(number: Expr | int) -> Expr:
    return number if isinstance(number, Expr) else Expr({(): number} if number else {})


ZERO: Final = as_expr(0)


class AtomTable:
    """Makes atoms. Expressions from different tables must not be mixed."""

    __slots__ = ("atoms",)

    def __init__(self) -> None:
        self.atoms: dict[object, Atom] = {}

    def leaf(self, kind: str, value: Value, low: int, high: int) -> Expr:
        atom = self.atoms.get((kind, value))
        if atom is None:
            atom = self.atoms[kind, value] = Atom(self, kind, low, high)
            atom.value = value
        return atom.expr

    def counter(self, loop: Loop) -> Expr:
        atom = self.atoms.get(loop)
        if atom is None:
            atom = self.atoms[loop] = Atom(self, COUNTER, 0, ENDLESS)
            atom.loop = loop
        return atom.expr

    def numeric(self, expr: Expr) -> Expr:
        """A pointer's expression as a mere number."""
        return expr.rewrite(self._as_address)

    def _as_address(self, atom: Atom) -> Expr | None:
        value = atom.value
        return self.leaf(ADDRESS, value, atom.low, atom.high) if atom.kind == POINTER and value is not None else None

    def wrap(self, expr: Expr, bits: int, signed: bool) -> Expr:
        """What is read from the low `bits` bits of `expr`."""
        if expr.fits(bits, signed):
            return expr
        expr = expr.modulo(bits)
        if not signed and expr.constant_term < 0 and all(atom.kind == COUNTER for atom in expr.atoms):
            # Start within the unsigned range, so that "it does not wrap" can be true.
            expr = expr + (1 << bits)
        if expr.fits(bits, signed):
            return expr
        low, high = type_bounds(bits, signed)
        return self._compound(WRAP, [expr], bits, signed, low, high)

    def operation(self, kind: str, operands: list[Expr], bits: int, signed: bool) -> Expr:
        """An atom that has operands, or whatever it folds to."""
        left = self.wrap(operands[0], bits, signed)
        if kind == WRAP:
            return left
        right = self.wrap(operands[1], bits, signed)
        left_low, left_high = left.bounds()
        right_low, right_high = right.bounds()
        if kind == QUOTIENT:
            low, high = left_low // max(right_high, 1), left_high // max(right_low, 1)
            exact = left.divided_by(max(right_low, 1)) if right_low == right_high else None
            if exact is not None or low == high:
                return exact or as_expr(low)
        elif left == right or left_low >= right_high:
            return left if kind == MAXIMUM else right
        elif right_low >= left_high:
            return right if kind == MAXIMUM else left
        elif kind == MAXIMUM:
            low, high = max(left_low, right_low), max(left_high, right_high)
        else:
            low, high = min(left_low, right_low), min(left_high, right_high)
        return self._compound(kind, [left.modulo(bits), right.modulo(bits)], bits, signed, low, high)

    def _compound(self, kind: str, operands: list[Expr], bits: int, signed: bool, low: int, high: int) -> Expr:
        key = (kind, frozenset(operands) if kind != QUOTIENT else tuple(operands), bits, signed)
        atom = self.atoms.get(key)
        if atom is None:
            atom = self.atoms[key] = Atom(self, kind, low, high)
            atom.operands = operands
            atom.bits = bits
            atom.signed = signed
            atom.depth = 1 + max([inner.depth for operand in operands for inner in operand.atoms], default=0)
            atom.size = 1 + sum([operand.size for operand in operands])
        return atom.expr

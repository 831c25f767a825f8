"""The limits on a guard's inputs under which its own arithmetic cannot overflow."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from lodestore.analysis.expressions import SYMBOL, Atom, Expr, Monomial
from lodestore.analysis.guards.facts import Need
from lodestore.analysis.guards.guard import Guard, Span, is_never_negative, outermost
from lodestore.analysis.guards.projection import LaunchSize
from lodestore.analysis.speculation import may_be_poison

# Two results below 2**62 can be subtracted, and two such differences added, in 64 bits.
_ROOM: Final = 1 << 62
_SUMMAND: Final = 1 << 52
_FACTOR: Final = 1 << 28
_PRODUCT: Final = 1 << 46
_WIDEST_PRODUCT: Final = 1 << 255


class Tests:
    """A guard in its final form. Where `ranges` and `products` hold, all else is exact in signed 64-bit arithmetic."""

    def __init__(self, guard: Guard, trusted: Iterable[Atom] = ()) -> None:
        """Where they pass, the `trusted` atoms also lie within their own ranges."""
        self.guard: Final = guard
        self.ranges: Final[dict[Atom, tuple[int, int]]] = {}
        #: Each must be less than its limit in magnitude.
        self.products: Final[dict[Monomial, int]] = {}
        self.needs: list[Need] = []
        #: The lows and highs of each span.
        self.spans: Final[dict[Span, tuple[list[Expr], list[Expr]]]] = {}
        #: False if the guard cannot be computed, or can never pass.
        self.is_feasible = True
        for fact in guard.projection.given:
            self._narrow_by(fact)
        self._given = self.ranges.copy()
        self._confirm(trusted)
        # A loop may be left before its bound or its step is used, and these may then be poison.
        self._confirm([leaf for need, _ in guard.needs for leaf in need.leaves], only_frozen=True)
        pending = [need for need in guard.needs if need[1] or not self._narrow_by(need[0])]
        for pair in guard.disjoint:
            for span in pair:
                if span not in self.spans:
                    self._add_span(span, pending)
        for expr, _ in pending:
            self._fit(expr, may_decide=True)
        for expr, premises in pending:
            if is_never_negative(expr, self.ranges):
                continue
            if self.bounds(expr)[0] < 0 and (not premises or (expr, ()) not in guard.needs):
                self.needs.append((expr, premises))
                for premise in premises:
                    self._fit(premise)

    @property
    def unknown_ranges(self) -> dict[Atom, tuple[int, int]]:
        """Those of `ranges` that the branches before the guard have not tested already."""
        return {atom: bounds for atom, bounds in self.ranges.items() if self._given.get(atom) != bounds}

    def _add_span(self, span: Span, pending: list[Need]) -> None:
        lows, highs = self.spans[span] = outermost(span.lows, -1, self.ranges), outermost(span.highs, 1, self.ranges)
        for bound in lows + highs:
            self._fit(bound)
        self._confirm(span.atoms)  # their ranges chose among the bounds
        bits = self.guard.projection.recurrences.bits(span.base)
        if bits < 64:
            pending.extend([(low - high + ((1 << (bits - 1)) - 1), ()) for low in lows for high in highs])

    def _confirm(self, atoms: Iterable[Atom], only_frozen: bool = False) -> None:
        """Test the ranges that may rest on a branch which the guard comes before, or that frozen poison may leave."""
        region, recurrences = self.guard.region, self.guard.projection.recurrences
        for atom in atoms:
            value = atom.value
            if value is None or atom.kind != SYMBOL or region.is_launch_size(value):
                continue
            if isinstance(value, LaunchSize) or region.launch_size_of(value):
                continue  # the hardware keeps these in range
            is_narrow = atom.high - atom.low + 1 < 1 << recurrences.bits(value)
            if is_narrow and ((region.contains(value) and not only_frozen) or may_be_poison(value)):
                self.ranges.setdefault(atom, (atom.low, atom.high))

    def _narrow_by(self, expr: Expr) -> bool:
        """Take a need on one atom as a range."""
        terms = [term for term in expr.terms.items() if term[0]]
        if len(terms) != 1 or len(terms[0][0]) != 1:
            return False
        atom, factor, constant = terms[0][0][0], terms[0][1], expr.constant_term
        if factor > 0:
            self._narrow(atom, -(constant // factor), atom.high)
        else:
            self._narrow(atom, atom.low, constant // -factor)
        return True

    def _narrow(self, atom: Atom, low: int, high: int) -> None:
        # A counter has no bound of its own, but is tested in 64 bits.
        old = self.ranges.get(atom, (atom.low, atom.high if atom.loop is None else _ROOM))
        new = max(low, old[0]), min(high, old[1])
        if new[0] > new[1]:
            self.is_feasible = False
        elif new != old:
            self.ranges[atom] = new

    def bounds(self, expr: Expr) -> tuple[int, int]:
        least = most = 0
        for monomial, factor in expr.terms.items():
            low, high = Expr({monomial: 1}).bounds(self.ranges)
            limit = self.products.get(monomial)
            if limit is not None:
                low, high = max(low, -limit), min(high, limit)
            least += factor * (low if factor > 0 else high)
            most += factor * (high if factor > 0 else low)
        return least, most

    def _is_settled(self, expr: Expr, may_decide: bool) -> bool:
        low, high = self.bounds(expr)
        return (may_decide and low >= 0) or max(-low, high, abs(expr.constant_term)) < _ROOM

    def _fit(self, expr: Expr, may_decide: bool = False) -> None:
        if self._is_settled(expr, may_decide):
            return
        for monomial in expr.terms:
            limit = _SUMMAND if len(monomial) == 1 else _FACTOR
            low, high = Expr({monomial: 1}).bounds(self.ranges)
            for atom in monomial if max(-low, high) > _SUMMAND else ():
                self._narrow(atom, -limit, limit - 1)
        if self._is_settled(expr, may_decide):
            return
        for monomial in expr.terms:
            low, high = Expr({monomial: 1}).bounds(self.ranges)
            if monomial and _PRODUCT < max(-low, high) < _WIDEST_PRODUCT:
                self.products[monomial] = _PRODUCT
        self.is_feasible &= self._is_settled(expr, may_decide)

    @property
    def cost(self) -> int:
        """About how many instructions the tests take."""
        exprs = [expr for need in self.needs for expr in (need[0], *need[1])]
        exprs += [bound for lows, highs in self.spans.values() for bound in lows + highs]
        products = {monomial for expr in exprs for monomial in expr.terms if len(monomial) > 1}
        arithmetic = sum(len(expr.terms) for expr in set(exprs)) + sum(len(monomial) - 1 for monomial in products)
        comparisons = len(self.unknown_ranges) + len(self.needs) + len(self.guard.conditions) + 3 * len(self.products)
        return arithmetic + 2 * comparisons + 2 * len(self.spans) + 4 * len(self.guard.disjoint)

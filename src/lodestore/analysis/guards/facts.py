"""Inequalities that hold once a guard has tested others."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import Atom, Expr, Monomial

#: An expression that must not be negative, unless one of its premises is.
Need = tuple[Expr, tuple[Expr, ...]]
Needs = dict[Need, None]

# Sizes are expected to be positive, and to exceed neither of these by much.
_SMALL: Final = 1 << 15
_LARGE: Final = 1 << 20


class Fact:
    """`expr` is not negative, provided that `needs` are met."""

    __slots__ = ("expr", "needs")

    def __init__(self, expr: Expr, needs: Needs) -> None:
        self.expr: Final = expr
        self.needs: Final = needs


class Scope:
    """The facts at some place, nearest first."""

    __slots__ = ("facts", "plainer")

    def __init__(self, facts: list[Fact]) -> None:
        self.facts: Final = facts
        #: What each atom has been found to equal here.
        self.plainer: Final[dict[Atom, Fact]] = {}

    def adding(self, facts: list[Fact]) -> Scope:
        return Scope(facts + self.facts) if facts else self

    def substituting(self, atom: Atom, value: Expr) -> Scope:
        if not any(atom in fact.expr.atoms for fact in self.facts):
            return self
        return Scope([Fact(fact.expr.substitute({atom: value}), fact.needs) for fact in self.facts])

    def implies(self, expr: Expr, needs: Needs) -> bool:
        """Whether `expr` is not negative by its atoms' ranges and at most one fact, whose needs are then added."""
        low, high = expr.bounds()
        if low >= 0 or high < 0:
            return low >= 0
        for fact in self.facts:
            for monomial, factor in fact.expr.terms.items():
                times = expr.terms.get(monomial, 0) // factor if monomial else 0
                if times > 0:
                    if expr.plus(fact.expr, -times).bounds()[0] >= 0:
                        needs.update(fact.needs)
                        return True
                    break
        return False

    def refutes(self, fact: Fact, needs: Needs) -> bool:
        if not self.implies(-fact.expr - 1, needs):
            return False
        needs.update(fact.needs)
        return True


def split(expr: Expr, atom: Atom) -> tuple[Expr, Expr] | None:
    """`(rest, step)` such that `expr` is `rest + step * atom`; None unless it is linear in `atom`."""
    rest: dict[Monomial, int] = {}
    step: dict[Monomial, int] = {}
    for monomial, factor in expr.terms.items():
        count = monomial.count(atom)
        if count > 1:
            return None
        if count:
            step[tuple([other for other in monomial if other is not atom])] = factor
        else:
            rest[monomial] = factor
    return Expr(rest), Expr(step)


def tilt(expr: Expr) -> int:
    """The sign that `expr` has when all its atoms are large; 0 if that depends on which is larger."""
    factors = [factor for monomial, factor in expr.terms.items() if monomial] or [expr.constant_term]
    return 1 if min(factors) > 0 else -1 if max(factors) < 0 else 0


def is_plausible(expr: Expr) -> bool:
    """Whether `expr` is worth testing: a guard that ordinary sizes fail only costs."""
    constant = expr.constant_term
    if expr.bounds()[1] < 0 or constant < -_LARGE:
        return False
    gains = [monomial for monomial, factor in expr.terms.items() if monomial and factor > 0]
    losses = [monomial for monomial, factor in expr.terms.items() if monomial and factor < 0]
    # As `m` is by `n * m`.
    is_outgrown = all(any(len(gain) < len(loss) and set(gain) <= set(loss) for loss in losses) for gain in gains)
    return constant >= _SMALL or (tilt(expr) >= 0 and not (losses and is_outgrown))

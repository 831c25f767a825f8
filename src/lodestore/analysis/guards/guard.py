"""What a run-time guard has to test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.conditions import Condition
from lodestore.analysis.expressions import MINIMUM, POINTER, ZERO, Atom, Expr, as_expr
from lodestore.analysis.guards.facts import Needs, Scope, tilt
from lodestore.analysis.guards.projection import Projection
from lodestore.analysis.guards.region import Region
from lodestore.analysis.loops import Loop
from lodestore.ir import Access, Binary, Block, Compare, Function, Instruction, Load, Select, Value

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: An offset beyond this comes from the range of a type, not from the size of an array.
_FARTHEST: Final = 1 << 30
#: Likewise for an index that is loaded: a table for all 256 bytes is likely to be that long, but no larger one.
_LARGEST_TABLE: Final = 1 << 12
_MOST_UNROLLED: Final = 16
#: No loop that touches memory gets this far: it would take years.
_MOST_ITERATIONS: Final = 1 << 57


class Span:
    """The bytes from `base` plus the least of `lows` to `base` plus the greatest of `highs`, both included."""

    __slots__ = ("atoms", "base", "highs", "lows", "needs")

    def __init__(self, base: Value) -> None:
        self.base: Final = base
        self.lows: list[Expr] = []
        self.highs: list[Expr] = []
        self.needs: Final[Needs] = {}
        #: What its bounds are made of, those that others have made needless too.
        self.atoms: Final[dict[Atom, None]] = {}

    def include(self, other: Span) -> None:
        self.atoms.update(other.atoms)
        self.lows = outermost(self.lows + other.lows, -1, {})
        self.highs = outermost(self.highs + other.highs, 1, {})
        self.needs.update(other.needs)


def outermost(bounds: list[Expr], sign: int, known: dict[Atom, tuple[int, int]]) -> list[Expr]:
    """Those that may be the greatest (`sign` 1) or the least."""
    kept: list[Expr] = []
    for bound in dict.fromkeys(bounds):
        if not any(is_never_negative((other - bound) * sign, known) for other in kept):
            kept = [other for other in kept if not is_never_negative((bound - other) * sign, known)]
            kept.append(bound)
    return kept


def is_never_negative(expr: Expr, known: dict[Atom, tuple[int, int]]) -> bool:
    """By the ranges of its atoms. Counting each from its least value shows that `n * m - n` is not, if `m > 0`."""
    if expr.bounds(known)[0] >= 0:
        return True
    lows = {atom: known.get(atom, (atom.low, atom.high))[0] for atom in expr.atoms}
    if not any(low > 0 for low in lows.values()):
        return False
    shifted = expr.substitute({atom: atom.expr + low for atom, low in lows.items()})
    return all(factor >= 0 for factor in shifted.terms.values())


class Guard:
    """Tests to be made just before `loop`, or without one at the start of a kernel, by `rewrite.guards`.

    Each method adds tests only if it succeeds, and its answer holds wherever they all pass. A `block` is one of
    the region's, and the answer is about the times when that block runs.
    """

    def __init__(self, function: Function, cx: Context, loop: Loop | None, one_iteration: bool = False) -> None:
        self.region: Final = Region(function, cx, loop, one_iteration)
        self.projection: Final = Projection(function, cx, self.region)
        self.needs: Final[Needs] = {}
        #: Comparisons of fixed values that must be true.
        self.conditions: Final[list[Condition]] = []
        #: Spans that must not share a byte.
        self.disjoint: Final[list[tuple[Span, Span]]] = []
        self._layout = cx.layout

    def _bounds(self, first: Expr, last: Expr, scope: Scope, needs: Needs) -> tuple[list[Expr], list[Expr]] | None:
        lows = self.projection.lowest(first, scope, needs)
        highs = self.projection.lowest(-last, scope, needs) if lows else None
        return (lows, [-high for high in highs]) if lows and highs else None

    def require_all(self, condition: Condition | None, block: Block, assume: bool = True) -> bool:
        """Make sure that a chain of conditions is true. Without `assume`, test only that nothing wraps."""
        projection, scope = self.projection, self.projection.scope(block)
        needs: Needs = {}
        fixed: list[Condition] = []
        while condition is not None:
            if assume and self.region.is_fixed(condition.left) and self.region.is_fixed(condition.right):
                fixed.append(condition)
            else:
                sides = projection.inequalities(condition, scope, needs)
                met = (projection.holds(side, scope, needs, assume) for side in sides)
                if not sides or not (any(met) if condition.predicate == "ne" else all(met)):
                    return False
            condition = condition.outer
        self.conditions.extend(fixed)
        self.needs.update(needs)
        return True

    def require_equal(self, inst: Instruction, value: Value) -> bool:
        """Make sure that an integer instruction always gives `value`."""
        projection, scope = self.projection, self.projection.scope(inst.block)
        needs: Needs = {}
        if projection.number(inst, scope, needs) != projection.number(value, scope, needs):
            return False
        self.needs.update(needs)
        return True

    def settles_at_tie(self, select: Select) -> bool:
        """Make sure that `x < n ? x : n` gives its first choice, where that is only known to equal `x`."""
        test, projection, scope = select.condition, self.projection, self.projection.scope(select.block)
        if not isinstance(test, Compare) or test.predicate != "slt" or select.if_false is not test.right:
            return False
        needs: Needs = {}
        chosen, left, right = [projection.number(each, scope, needs) for each in (select.if_true, *test.operands)]
        if chosen != left or not projection.is_usual(right - left, scope, needs):
            return False
        self.needs.update(needs)
        return True

    def expect_work(self, block: Block) -> None:
        """Require the least sizes with which `block` runs at all. They decide among many of a span's bounds."""
        projection, scope = self.projection, self.projection.scope(block)
        for fact in scope.facts:
            lows = projection.lowest(-fact.expr, scope, {})
            if lows is not None and len(lows) == 1 and len(lows[0].atoms) == 1 and tilt(lows[0]) < 0:
                self.needs[-lows[0], ()] = None

    def address(self, access: Access, needs: Needs) -> Expr:
        """The plain address of an access. It adds to `needs` instead of the guard's."""
        projection = self.projection
        return projection.plain(projection.recurrences.of(access.pointer), projection.scope(access.inst), needs)

    def span(self, access: Access, earlier: Block | None = None) -> Span | None:
        """All that `access` touches, or would if it were made in an earlier block. This does not change the guard."""
        needs: Needs = {}
        scope = self.projection.scope(earlier or access.inst)
        address = self.projection.plain(self.projection.recurrences.of(access.pointer), scope, needs)
        base = address.origin
        if base is None or not self.region.is_fixed(base) or not self._is_comparable(base):
            return None
        if base.type.space != access.pointer.type.space:
            return None  # only its number was taken
        size, length = access.size, access.length
        if size is not None:
            extent = as_expr(size)
        elif access.is_dense and length is not None:
            extent = self.projection.plain(self.projection.recurrences.exact(length, False), scope, needs)
        else:
            return None
        found = self._bounds(address.offset, address.offset + extent - 1, scope, needs)
        farthest = (
            _LARGEST_TABLE
            if any(isinstance(atom.value, Load) for atom in self.region.variables(address))
            else _FARTHEST
        )
        if found is None or any(abs(n) > farthest for bound in found[0] + found[1] for n in bound.terms.values()):
            return None
        span = Span(base)
        absence = self._absence(scope, found[0] + found[1])
        span.lows, span.highs = [low + absence for low in found[0]], [high - absence for high in found[1]]
        span.needs.update(needs)
        span.atoms.update({atom: None for bound in span.lows + span.highs for atom in bound.leaves})
        return span

    def fits(self, span: Span, extent: Value, needs: Needs) -> bool:
        """Whether the span lies in the first `extent` bytes from its base, given what this adds to `needs`."""
        room = self.projection.recurrences.exact(extent, True) - 1
        if self.region.variables(room) or any(low.bounds()[1] < 0 for low in span.lows):
            return False
        needs.update(span.needs)
        needs.update({(gap, ()): None for gap in span.lows + [room - high for high in span.highs]})
        return True

    def _absence(self, scope: Scope, bounds: list[Expr]) -> Expr:
        """Zero if the scope is entered; large if it is the remainder of an unrolled loop, and there is none.

        That would otherwise reach just past its array, and into the next one that the allocator gave out.
        """
        for fact in scope.facts:
            atom = (fact.expr - fact.expr.constant_term).atom
            if atom is None or fact.needs or self.region.rank(atom) or atom.high - atom.low >= _MOST_UNROLLED:
                continue
            is_remainder = isinstance(atom.value, Binary) and atom.value.opcode == "and"
            if is_remainder and not any(atom in bound.atoms for bound in bounds):
                return atom.table.operation(MINIMUM, [fact.expr, ZERO], 64, True) * -_FARTHEST
        return ZERO

    def _is_comparable(self, pointer: Value) -> bool:
        space = pointer.type.space
        layout = self._layout
        return layout.index_type(space).bits == layout.pointer_bits(space) <= 64 and space not in layout.non_integral

    def separate(self, first: Span, second: Span) -> None:
        """Make sure that two spans in one address space share no byte."""
        self.disjoint.append((first, second))
        self.needs.update(first.needs)
        self.needs.update(second.needs)

    def keeps_apart(self, fixed: Access, other: Access, needs: Needs) -> bool:
        """Whether `other` stays on one side of `fixed` in one array, given what this adds to `needs`.

        The address of `fixed` must be the same throughout a loop around both; the answer is for one run of that.
        """
        projection, scope = self.projection, self.projection.scope(other.inst.block)
        distance = projection.recurrences.of(other.pointer) - projection.recurrences.of(fixed.pointer)
        if distance.constant is None:
            distance = self.address(other, needs) - self.address(fixed, needs)
        size, other_size = fixed.size, other.size
        if size is None or other_size is None or any(atom.kind == POINTER for atom in distance.atoms):
            return False
        # A guess that a row is long enough is good; one that some index lies beyond another's range is not.
        strides = [atom for term in distance.terms if any(map(self.region.rank, term)) for atom in term]
        assume = all(atom in strides for atom in distance.atoms)
        reach = (1 << projection.recurrences.bits(fixed.pointer)) - size - other_size
        counters = {atom: (0, _MOST_ITERATIONS) for atom in distance.atoms if atom.loop is not None}
        for gap in (distance - size, -distance - other_size):
            own: Needs = {}
            if projection.holds(gap, scope, own, assume) and (
                gap.bounds(counters)[1] <= reach or projection.holds(-gap + reach, scope, own)
            ):
                needs.update(own)
                return True
        return False

"""What a guard before one loop could make true in it, and whether that is worth the tests."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.cells import Cell, Vouched, invariant_cells
from lodestore.analysis.conditions import Condition, implied_by, implied_by_edge
from lodestore.analysis.guards.decisions import Decisions
from lodestore.analysis.guards.facts import Needs
from lodestore.analysis.guards.guard import Guard
from lodestore.analysis.guards.hints import LIKELY_STRIDE, has_mark, is_unlikely, stated_extent
from lodestore.analysis.guards.overlap import Array, Arrays, taggable_accesses
from lodestore.analysis.guards.preloads import is_known_early
from lodestore.analysis.guards.prospects import is_opaque, is_wraparound, resists_vectors
from lodestore.analysis.guards.region import Region
from lodestore.analysis.guards.sizes import Tests
from lodestore.analysis.guards.strides import likely_unit_strides
from lodestore.analysis.guards.weights import Weights
from lodestore.analysis.loops import Loop
from lodestore.analysis.translation import extreme_predicate
from lodestore.ir import (
    Access,
    Block,
    Branch,
    Compare,
    Function,
    Instruction,
    IntType,
    Select,
    Value,
    const_int,
)

if TYPE_CHECKING:
    from lodestore.engine.context import Context

# What is saved each time, in instructions. Those that also let a loop be vectorized count for more.
_WRAPAROUND: Final = 3
_CLAMP: Final = 2
_ERROR_TEST: Final = 2
_UNIT_STRIDE: Final = 2
_KEPT_ACCESS: Final = 3
_FREED_ACCESS: Final = 1
_MOST_PAIRS: Final = 40
#: The copy must be faster by at least one part in this many.
_LEAST_SHARE: Final = 25


class Plan:
    """Making one changes nothing."""

    def __init__(
        self, function: Function, cx: Context, loop: Loop, weights: Weights, allowance: int, is_for_views: bool
    ) -> None:
        """`allowance` limits the work of deriving bounds. A plan for views counts on no stride that is in doubt."""
        self.loop: Final = loop
        self._loops = loop.nest
        self.guard: Final = Guard(function, cx, loop)
        self.guard.projection.allowance = allowance
        self.decisions: Final = Decisions()
        self.strides: Final[dict[Value, Value]] = {}
        self.vouched: Final = Vouched()
        #: Whether some value can be kept in a register only because of `vouched`.
        self.promotes = False
        #: What stood in the way of more, if anything. A guard further in may do better.
        self.obstacle: Instruction | None = None
        self._function = function
        self._cx = cx
        self._weights = weights
        self._gain = 0
        instructions = self.guard.region.instructions
        for inst in instructions:
            if self._decide_extreme(inst):
                continue
            if isinstance(inst, Select):
                self._decide_select(inst)
            elif isinstance(inst, Branch) and inst.condition is not None:
                self._decide_branch(inst)
        accesses = taggable_accesses(instructions)
        self._guess_strides(accesses, is_for_views)
        self._alias = AliasAnalysis(function, cx.target, cx.dominators(function), loop)
        self.arrays: Final = Arrays(self.guard, self._alias, accesses)
        # Without a declaration, scopes would also speak of other runs of the loop: in a loop around it, or around
        # a call that is inlined later.
        is_declared = not function.module.typed_pointers
        is_launched = cx.target.is_kernel(function) and not (cx.target.can_call_kernels() and function.use_count)
        #: Whether alias scopes may say which arrays are apart. If not, only `vouched` does.
        self.has_scopes: Final = is_declared or is_launched
        if is_declared or loop.parent is None:
            self._separate(accesses)
        self.tests: Final = Tests(self.guard)
        cost = 2 * self.tests.cost * weights.of_entry(loop)  # twice, for the room that the copy takes
        #: The instructions saved in one run of the outermost loop; zero if there are too few.
        self.profit = self._gain - cost
        if not self.tests.is_feasible or self.profit * _LEAST_SHARE < weights.work(instructions):
            self.profit = 0
        is_free = self.tests.is_feasible and self.tests.cost == 0
        if is_free and (self._gain or any(array.apart for array in self.arrays.all)):
            self.profit = max(self._gain, 1)  # it takes no copy
        self.has_gain: Final = self._gain > 0

    def _save(self, inst: Instruction, amount: int) -> None:
        self._gain += amount * self._weights.of(inst.block)

    def _decide_extreme(self, inst: Instruction) -> bool:
        """A minimum or maximum, such as the clamp of a slice."""
        if not isinstance(inst.type, IntType) or inst.type.bits > 64 or not extreme_predicate(inst):
            return False
        if not self.guard.region.is_fixed(inst):
            for index in (1, 2) if isinstance(inst, Select) else (0, 1):
                if self.guard.require_equal(inst, inst.operands[index]):
                    self.decisions.choices.append((inst, index))
                    self._save(inst, _CLAMP)
                    break
        return True

    def _decide_select(self, select: Select) -> None:
        """Above all, the wraparound of a negative index."""
        test, guard = select.condition, self.guard
        if not isinstance(test, Compare) or test.opcode != "icmp" or not isinstance(test.left.type, IntType):
            return
        if guard.region.is_fixed(test):
            return
        may_wrap = is_wraparound(select)
        for side in (False, True):
            if guard.require_all(implied_by(test, side), select.block, assume=may_wrap and not side):
                self.decisions.choices.append((select, 1 if side else 2))
                guard.projection.settled[select] = select.if_true if side else select.if_false
                self._save(select, _WRAPAROUND)
                return
        if guard.settles_at_tie(select):
            self.decisions.choices.append((select, 1))
            guard.projection.settled[select] = select.if_true
            self._save(select, _CLAMP)
        elif may_wrap:
            self.obstacle = self.obstacle or select

    def _decide_branch(self, branch: Branch) -> None:
        block = branch.block
        for taken, other in ((branch.if_true, branch.if_false), (branch.if_false, branch.if_true)):
            if taken is other or not self.loop.contains(taken) or any(block in each.latches for each in self._loops):
                continue
            condition = implied_by_edge(block, taken)
            is_error = not self.loop.contains(other) and is_unlikely(branch, other)
            if (is_error or self._enters_only_loop(block, taken, condition)) and self.guard.require_all(
                condition, block
            ):
                self.decisions.ways.append((block, taken))
                self._save(branch, _ERROR_TEST if is_error else 0)
                return

    def _enters_only_loop(self, block: Block, taken: Block, condition: Condition | None) -> bool:
        """Whether the fixed condition just says that the one loop inside has something to do."""
        forest, region = self._cx.loops(self._function), self.guard.region
        around = forest.loop_of(block)
        if around is None or len(around.children) != 1 or condition is None:
            return False
        inner = around.children[0]
        if taken is not inner.header and taken.successors != [inner.header]:
            return False
        projection = self.guard.projection
        recurrences, scope = projection.recurrences, projection.scope(block)
        sizes = [leaf for limit in recurrences.limits(inner) for leaf in limit.leaves]
        while condition is not None:
            if condition.predicate == "eq" or not recurrences.bits(condition.left):
                return False
            gap = recurrences.of(condition.left) - recurrences.of(condition.right)
            if not gap.leaves or any(leaf not in sizes for leaf in gap.leaves):
                return False
            # The length of a sliding window is fixed, though it is computed from the counter.
            is_fixed = region.is_fixed(condition.left) and region.is_fixed(condition.right)
            if not is_fixed and region.variables(projection.plain(gap, scope, {})):
                return False
            condition = condition.outer
        return True

    def _guess_strides(self, accesses: list[Access], is_for_views: bool) -> None:
        for stride, size in likely_unit_strides(self._function, self.guard, accesses).items():
            if is_for_views and has_mark(stride, LIKELY_STRIDE):
                continue
            constant = self.strides[stride] = self.guard.projection.settled[stride] = const_int(stride.type, size)
            self.guard.conditions.append(Condition("eq", stride, constant, None))
            for user in stride.users:
                if self.loop.defines(user):
                    self._save(user, _UNIT_STRIDE)

    def _separate(self, accesses: list[Access]) -> None:
        if self.has_scopes:
            self.arrays.note_fresh()
        open_loops: list[tuple[Loop, list[Access]]] = []
        for loop in self._loops:
            region = self.guard.region if loop is self.loop else Region(self._function, self._cx, loop)
            if not any(map(is_opaque, region.instructions)):
                open_loops.append((loop, [access for access in accesses if loop.contains(access.inst.block)]))
                for cell in invariant_cells(loop, region, self._function, self._cx):
                    self._free(cell, open_loops[-1][1])
        if self.has_scopes and self._cx.target.vector_bits:
            freed: dict[Instruction, None] = {}
            for loop, inside in open_loops:
                # LLVM tests a loop that it vectorizes, so that is worth doing only along with something else.
                is_ours = bool(loop.children) or resists_vectors(loop)
                if (is_ours or self._gain) and self._separate_all(inside) and is_ours:
                    freed.update({access.inst: None for access in inside if self.arrays.of(access).apart})
            for inst in freed:
                self._save(inst, _FREED_ACCESS)

    def _separate_all(self, inside: list[Access]) -> bool:
        """Iterations can run together only if no two of their arrays overlap, so it is all or none."""
        arrays = self.arrays
        used = {arrays.of(access) for access in inside}
        pairs = [(one, other) for one, other in arrays.overlapping_pairs() if one in used and other in used]
        for one, other in pairs:
            if not arrays.can_separate(one, other):
                self.obstacle = self.obstacle or (one if one.span is None else other).accesses[0].inst
                return False
        if len(self.guard.disjoint) + len(pairs) > _MOST_PAIRS:
            return False
        for one, other in pairs:
            arrays.separate(one, other)
        return True

    def _free(self, cell: Cell, inside: list[Access]) -> None:
        """Keep everything else away from a cell, if that can be done."""
        arrays, members = self.arrays, [access.inst for access in cell.accesses]
        own = [access for access in inside if access.inst in members]
        pairs: dict[tuple[Array, Array], None] = {}
        rows: list[tuple[Access, Access]] = []
        needs: Needs = {}
        for access in own:
            home, location = arrays.of(access), self._alias.location(access)
            for other in inside:
                if other.inst in members or not (cell.writes or other.writes):
                    continue
                if not self._alias.may_alias(location, self._alias.location(other), True):
                    continue
                array = arrays.of(other)
                if arrays.can_separate(home, array):
                    pairs[home, array] = None
                    if not self.has_scopes:
                        rows.append((access, other))
                elif self.guard.keeps_apart(access, other, needs):
                    rows.append((access, other))
                else:
                    if home.span is None or array.span is None:
                        self.obstacle = self.obstacle or other.inst
                    return
        if len(self.guard.disjoint) + len(pairs) > _MOST_PAIRS:
            return
        if own and own[0].reads and self._may_be_skipped(cell) and self._make_readable(cell, own[0], needs):
            self.vouched.readable.add((cell.loop.header, members[0]))
            self.promotes = True
        elif not pairs and not needs:
            return
        for one, array in pairs:
            arrays.separate(one, array)
        self.guard.needs.update(needs)
        self.promotes |= bool(needs) or not self.has_scopes
        self.vouched.apart.update([(cell.loop.header, fixed.inst, other.inst) for fixed, other in rows])
        for inst in members:
            self._save(inst, _KEPT_ACCESS if cell.writes or self._cx.target.is_gpu else _FREED_ACCESS)

    def _may_be_skipped(self, cell: Cell) -> bool:
        """Whether an iteration of the guarded loop can end before it has come to the cell."""
        loop, ways = cell.loop, dict(self.decisions.ways)
        seen = {access.inst.block for access in cell.accesses}
        pending = [] if loop.header in seen else [loop.header]
        while pending:
            block = pending.pop()
            for successor in [ways[block]] if block in ways else block.successors:
                if successor is loop.header or not loop.contains(successor):
                    return True
                if successor not in seen:
                    seen.add(successor)
                    pending.append(successor)
        return False

    def _make_readable(self, cell: Cell, access: Access, needs: Needs) -> bool:
        """Test that the cell lies in its array, unless the branches around it may be there to see to that."""
        guard, header, span = self.guard, cell.loop.header, self.arrays.of(access).span
        conditions = guard.projection.recurrences.ranges.conditions
        condition, outside = conditions.at(access.inst.block), conditions.at(header)
        decided = [implied_by_edge(block, taken) for block, taken in self.decisions.ways]
        while condition is not None and condition is not outside:
            is_fixed = guard.region.is_fixed(condition.left) and guard.region.is_fixed(condition.right)
            if is_fixed and not any(each is not None and each.left is condition.left for each in decided):
                return False
            condition = condition.outer
        extent = None if span is None else stated_extent(span.base, self.loop, self._cx.dominators(self._function))
        early, late = guard.span(access, header), guard.span(access)
        if span is None or extent is None or early is None or late is None or early.base is not span.base:
            return False
        if early.highs != late.highs or not is_known_early(access.pointer, cell.loop, guard.projection, self.decisions):
            return False
        if not guard.fits(early, extent, needs):
            return False
        span.include(early)
        return True

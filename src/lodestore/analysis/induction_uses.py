"""What a loop needs of its induction variables: the values `start + step * iteration` that other code uses."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.address_costs import AddressCosts, access_through
from lodestore.analysis.expressions import ADDRESS, QUOTIENT, Atom, Expr
from lodestore.analysis.loops import Loop, LoopForest
from lodestore.analysis.recurrences import Recurrences
from lodestore.ir import (
    Access,
    Alloca,
    Argument,
    Block,
    Branch,
    Compare,
    DominatorTree,
    GlobalValue,
    Instruction,
    Phi,
    Use,
)
from lodestore.ir.accesses import PLAIN
from lodestore.ir.instruction import PADS

#: How often code before or after a loop runs, for each iteration.
OUTSIDE: Final = 1 / 16
_MOST_CONDITIONS: Final = 8
# Steps that cannot leap over the unused parts of an address space.
_LONGEST_STRIDE: Final = 1 << 12


def place_of(use: Use) -> Instruction:
    """The instruction before which an operand must be ready."""
    user = use.user
    return user.blocks[use.index].terminator if isinstance(user, Phi) else user


class Site:
    """One use of `value` in the loop, to be computed before `place`; without a `user`, all its uses after the loop."""

    __slots__ = ("access", "edge", "index", "is_regular", "offset", "place", "user", "value", "weight")

    def __init__(self, value: Instruction, offset: int) -> None:
        self.value: Final = value
        #: From the start of its family.
        self.offset = offset
        self.user: Instruction | None = None
        #: The operand; of a phi, whose operands may move, the block that it comes from.
        self.index = 0
        self.edge: Block | None = None
        self.place = value
        self.access: Access | None = None
        self.weight = OUTSIDE
        #: Whether every iteration that goes on to another passes `place`, once.
        self.is_regular = False


class Family:
    """Uses a constant apart, in the order of the code. They are pointers unless `space` is negative."""

    __slots__ = ("bits", "sites", "space", "start", "step")

    def __init__(self, start: Expr, step: Expr, bits: int, sites: list[Site]) -> None:
        self.start: Final = start
        self.step: Final = step
        self.bits: Final = bits
        self.space: Final[int] = sites[0].value.type.space
        self.sites: Final = sites


class ExitTest:
    """A comparison of an induction variable with a bound, which ends the loop in iteration `last`."""

    def __init__(self, compare: Compare, side: int, last: Expr) -> None:
        self.compare: Final = compare
        #: Which operand moves.
        self.side: Final = side
        self.last: Final = last
        #: A constant that `last` does not exceed.
        self.most = 0
        #: For an equality: how far the moving side has to go, which is `last` of its steps.
        self.distance: Expr | None = None
        #: What cannot be poison if the test is reached.
        self.defined: set[Atom] = set()


class InductionUses:
    """Of a loop with one latch. `recurrences` must count no loop around it or inside it."""

    def __init__(
        self,
        loop: Loop,
        loops: LoopForest,
        dominators: DominatorTree,
        recurrences: Recurrences,
        costs: AddressCosts,
        weights: dict[Block, float],
    ) -> None:
        self.loop: Final = loop
        self.costs: Final = costs
        self._loops = loops
        self._dominators = dominators
        self._recurrences = recurrences
        self._weights = weights
        self.instructions: Final = loop.instructions()
        #: The start and step of every instruction that advances evenly.
        self.members: Final[dict[Instruction, tuple[Expr, Expr]]] = {}
        #: A user before which nothing can be put.
        self.obstacle: Instruction | None = None
        #: Where variables advance unless they are wanted sooner.
        self.end: Final[Instruction] = self._lifted(loop.latches[0].terminator)
        for inst in self.instructions:
            self._classify(inst)
        self.test: Final[ExitTest | None] = self._find_test()
        #: If there is a `test`, the first is its moving side alone.
        self.families: Final[list[Family]] = self._find_families() if self.members else []
        self._tested: Final[set[Atom]] = self._find_tested() if self.families else set()
        if self.test is not None:
            self._bound(self.test)

    def weight(self, block: Block) -> float:
        """How often a block runs in one iteration."""
        return self._weights[block] / (self._weights[self.loop.header] or 1.0)

    def is_defined(self, leaf: Atom) -> bool:
        """Whether a value from before the loop is sure not to be poison."""
        value = leaf.value
        if isinstance(value, Argument) and value.attributes.has("noundef"):
            return True
        if isinstance(value, Instruction) and (value.opcode == "freeze" or "noundef" in value.attached):
            return True
        return isinstance(value, (Alloca, GlobalValue)) or leaf in self._tested

    def _find_tested(self) -> set[Atom]:
        recurrences, header = self._recurrences, self.loop.header
        tested: set[Atom] = set()
        condition = recurrences.ranges.conditions.at(header)
        for _ in range(_MOST_CONDITIONS):
            if condition is None:
                break
            if recurrences.bits(condition.left):
                tested.update(recurrences.of(condition.left, header).leaves)
                tested.update(recurrences.of(condition.right, header).leaves)
            condition = condition.outer
        return tested

    def _classify(self, inst: Instruction) -> None:
        if self._recurrences.bits(inst) <= 1:
            return
        if not isinstance(inst, Phi) and not any(operand in self.members for operand in inst.operands):
            return
        parts = self._recurrences.of(inst, inst).affine(self.loop)
        if parts is None or not parts[1].terms or not (self._is_cheap(parts[0]) and self._is_cheap(parts[1])):
            return
        # An address made from a number has no pointer to take its provenance from.
        if inst.type.space < 0 or parts[0].base is not None:
            self.members[inst] = parts

    def _is_cheap(self, expr: Expr) -> bool:
        """Whether it can be computed before the loop without a division, and means the same there."""
        for atom in expr.atoms:
            value = atom.value
            if atom.kind == ADDRESS and value is not None and value.type.space in self.costs.layout.non_integral:
                return False
            if atom.kind == QUOTIENT and (atom.operands[1].constant or 0).bit_count() != 1:
                return False
            if atom.loop is not None or not all(self._is_cheap(operand) for operand in atom.operands):
                return False
        return True

    def _lifted(self, place: Instruction) -> Instruction:
        """`place`, or the last one before the inner loops around it."""
        inner = self._loops.loop_of(place.block)
        while inner is not None and inner is not self.loop:
            above = self._dominators.immediate_dominator(inner.header)
            assert above is not None
            place, inner = above.terminator, self._loops.loop_of(above)
        if place.opcode in PADS:
            self.obstacle = place
        return place

    def _find_test(self) -> ExitTest | None:
        loop, recurrences = self.loop, self._recurrences
        for block in reversed(loop.exiting if self.members else []):
            branch = block.terminator
            compare = branch.condition if isinstance(branch, Branch) else None
            if not isinstance(compare, Compare) or compare.use_count > 1 or not loop.defines(compare):
                continue
            side = int(compare.right in self.members)
            moving, bound = compare.operands[side], compare.operands[1 - side]
            if not isinstance(moving, Instruction) or moving not in self.members:
                continue
            start, step = self.members[moving]
            limit = recurrences.of(bound, compare)
            if step.constant is None or limit.varies_in(loop) or self._loops.loop_of(block) is not loop:
                continue
            last = recurrences.exit_iteration(loop, block)
            if last is not None and self._is_cheap(last):
                test = ExitTest(compare, side, last)
                if compare.predicate in ("eq", "ne") and moving.type.space < 0 and self._is_cheap(limit):
                    test.distance = limit - start
                test.defined.update(start.leaves, limit.leaves)
                return test
        return None

    def _bound(self, test: ExitTest) -> None:
        """Add what the accesses before the test prove: that their addresses are defined, and stay in one object."""
        recurrences, block = self._recurrences, test.compare.users[0].block
        test.most = recurrences.facts(self.loop.header).bounds(test.last)[1]
        is_whole = recurrences.ends_by_test_alone(self.loop)
        for family in self.families:
            stride = abs(family.step.constant or 0)
            for site in family.sites:
                access = site.access
                if access is None or access.kind != PLAIN or access.volatile or not access.size:
                    continue
                if self._dominators.dominates(access.inst.block, block):
                    test.defined.update(family.start.leaves)
                    if is_whole and 0 < stride <= _LONGEST_STRIDE and family.bits >= 32:
                        test.most = min(test.most, (1 << (family.bits - 1)) // stride)

    def _find_families(self) -> list[Family]:
        families: list[Family] = []
        alike: dict[tuple[Expr, Expr, int, int], list[Site]] = {}
        sites = [site for user in self.instructions if user not in self.members for site in self._sites_in(user)]
        for site in sites + self._sites_after():
            start, step = self.members[site.value]
            space = site.value.type.space
            if space >= 0 and self.costs.target.base_selects_memory(space):
                site.offset = 0
            key = (start - site.offset, step, self._recurrences.bits(site.value), space)
            if self.test is not None and site.user is self.test.compare:
                site.offset = 0
                families.append(Family(start, step, key[2], [site]))
            else:
                alike.setdefault(key, []).append(site)
        for (start, step, bits, _), related in alike.items():
            for anchor, cluster in self._clusters(related):
                for site in cluster:
                    site.offset -= anchor
                families.append(Family(start + anchor, step, bits, cluster))
        return families

    def _clusters(self, sites: list[Site]) -> list[tuple[int, list[Site]]]:
        """The sites, parted so that each access can reach its address from the lowest of its part."""
        anchor = min([site.offset for site in sites if site.user is not None] or [sites[0].offset])
        anchors: dict[Site, int] = {}
        for site in sorted(sites, key=lambda site: (site.offset, site.access is None)):
            if site.access is not None and not self.costs.may_split(site.access, site.offset - anchor):
                anchor = site.offset
            anchors[site] = anchor
        clusters: dict[int, list[Site]] = {}
        for site in sites:
            clusters.setdefault(anchors[site], []).append(site)
        return list(clusters.items())

    def _sites_in(self, user: Instruction) -> list[Site]:
        sites: list[Site] = []
        for index, value in enumerate(user.operands):
            if not isinstance(value, Instruction) or value not in self.members:
                continue
            place = place_of(Use(user, index))
            if not self.loop.contains(place.block):
                continue
            site = Site(value, self.members[value][0].constant_term)
            site.user, site.index, site.place = user, index, self._lifted(place)
            site.edge = place.block if isinstance(user, Phi) else None
            site.access = access_through(user, index)
            site.weight = self.weight(site.place.block)
            site.is_regular = self._dominators.dominates(site.place.block, self.end.block)
            sites.append(site)
        return sites

    def _sites_after(self) -> list[Site]:
        sites: list[Site] = []
        for value, (start, _) in self.members.items():
            places = [place_of(use) for use in value.uses if not self.loop.defines(use.user)]
            if places:
                sites.append(Site(value, start.constant_term))
            for place in places:
                if place.opcode in PADS:
                    self.obstacle = place
        return sites

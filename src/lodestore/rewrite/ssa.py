"""SSA construction for any variable: say what each block leaves in it, then ask what reaches anywhere.

    ssa = SSABuilder(cx.dominators(function))
    total = ssa.variable(I64, "total")
    total.define(preheader, first)
    total.define(latch, updated)
    value = total.at_start(header)      # after all the definitions
    ssa.finish()                        # `value` may be replaced here, so give it its uses first

Phis go in the iterated dominance frontier of the definitions, and only those that a question needs are made.
A question costs a binary search, however far away the definition is.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from lodestore.ir import Block, DominatorTree, Instruction, Phi, Type, Use, Value, undef
from lodestore.ir.values import local_ref
from lodestore.rewrite.simplify import simplify_phi


def _outermost(block: Block, headers: dict[Block, Block]) -> Block:
    last = block
    while last in headers:
        last = headers[last]
    while block is not last:
        above = headers[block]
        headers[block] = last
        block = above
    return last


class SSABuilder:
    """Serves any number of variables, as long as the function's edges stay as they are."""

    def __init__(self, dominators: DominatorTree) -> None:
        self.dominators: Final = dominators
        self.created: list[Phi] = []
        self._frontiers: dict[Block, list[Block]] | None = None

    def variable(self, type: Type, name: str = "") -> Variable:
        return Variable(self, type, name)

    def frontiers(self) -> dict[Block, list[Block]]:
        """For each block, the joins at which its dominance ends, less some that follow from the others.

        What is in a loop header's frontier is left out for the blocks that lead back to it. Otherwise a deep
        nest would take quadratic space.
        """
        if self._frontiers is not None:
            return self._frontiers
        frontiers: dict[Block, list[Block]] = {}
        dominators = self.dominators
        headers: dict[Block, Block] = {}
        for join in reversed(dominators.order):
            if join.use_count < 2:
                continue
            top = dominators.immediate_dominator(join)
            for predecessor in join.predecessors:
                block = predecessor if dominators.is_reachable(predecessor) else None
                is_back_edge = block is not None and dominators.dominates(join, block)
                while block is not None and block is not top:
                    if headers:
                        block = _outermost(block, headers)
                    frontier = frontiers.get(block)
                    if frontier is None:
                        frontiers[block] = [join]
                    elif frontier[-1] is join:
                        break
                    else:
                        frontier.append(join)
                    if is_back_edge and block is not join:
                        headers[block] = join
                    block = dominators.immediate_dominator(block)
        self._frontiers = frontiers
        return frontiers

    def finish(self) -> None:
        """Remove the new phis that merge a single value, or that nothing uses."""
        pending, self.created = self.created, []
        ours = set(pending)
        while pending:
            phi = pending.pop()
            if phi.parent is None:
                continue
            same = simplify_phi(phi, self.dominators)
            if same is not None:
                pending.extend([user for user in phi.users if isinstance(user, Phi) and user in ours])
                phi.replace_with(same)
            elif not phi.use_count:
                pending.extend([value for value in phi.operands if isinstance(value, Phi) and value in ours])
                phi.erase()


class Variable:
    """Where nothing has defined it, it is `undef`."""

    __slots__ = ("_bounds", "_builder", "_defined", "_joins", "_name", "_owners", "_unfilled", "phis", "scope", "type")

    def __init__(self, builder: SSABuilder, type: Type, name: str) -> None:
        self._builder = builder
        self.type: Final = type
        self._name = name
        #: The phis made so far, by their block.
        self.phis: Final[dict[Block, Phi]] = {}
        #: Optionally, a defining block that strictly dominates every block asked about. It saves work.
        self.scope: Block | None = None
        self._defined: dict[Block, Value] = {}
        self._joins: set[Block] = set()
        self._unfilled: list[Phi] = []
        # From `_bounds[i]` on in the dominator tree's preorder, the nearest definition or join is `_owners[i]`.
        self._bounds: list[int] = []
        self._owners: list[Block | None] = []

    def define(self, block: Block, value: Value) -> None:
        """The variable holds `value` at the end of `block`."""
        assert not self._bounds, "definitions come before questions"
        if self._builder.dominators.is_reachable(block):
            self._defined[block] = value

    def at_start(self, block: Block) -> Value:
        """The value on entry to `block`."""
        dominators = self._builder.dominators
        above = dominators.immediate_dominator(block)
        if above is None:
            return undef(self.type)
        if not self._bounds:
            self._place()
        value = self._phi(block) if block in self._joins else self._leaving(above)
        while self._unfilled:
            phi = self._unfilled.pop()
            phi.blocks = phi.block.predecessors
            phi.set_operands([self._leaving(source) for source in phi.blocks])
        return value

    def at_end(self, block: Block) -> Value:
        return self._defined.get(block) or self.at_start(block)

    def at_use(self, use: Use) -> Value:
        """The value for an operand. A definition in the user's block counts only if it is an earlier instruction."""
        user = use.user
        if isinstance(user, Phi):
            return self.at_end(user.blocks[use.index])
        value = self._defined.get(user.block)
        if isinstance(value, Instruction) and value.parent is user.parent and value.comes_before(user):
            return value
        return self.at_start(user.block)

    def _leaving(self, block: Block) -> Value:
        dominators = self._builder.dominators
        if not dominators.is_reachable(block):
            return undef(self.type)
        owner = self._owners[bisect_right(self._bounds, dominators.interval(block)[0]) - 1]
        if owner is None:
            return undef(self.type)
        return self._defined.get(owner) or self._phi(owner)

    def _phi(self, block: Block) -> Phi:
        phi = self.phis.get(block)
        if phi is None:
            phi = self.phis[block] = Phi(self.type, [], [])
            phi.ref = local_ref(self._name)
            block.insert(phi, block.first)
            self._unfilled.append(phi)
            self._builder.created.append(phi)
        return phi

    def _place(self) -> None:
        dominators = self._builder.dominators
        frontiers = self._builder.frontiers()
        scope = self.scope
        marked = list(self._defined)
        position = 0
        while position < len(marked):
            frontier = frontiers.get(marked[position])
            position += 1
            if frontier is None:
                continue
            for join in frontier:
                if join not in self._joins and (scope is None or dominators.dominates(scope, join)):
                    self._joins.add(join)
                    if join not in self._defined:
                        marked.append(join)
        by_start = {dominators.interval(block)[0]: block for block in marked}
        self._mark(-1, None)
        around: list[Block] = []
        for start in sorted(by_start):
            self._close(around, start)
            around.append(by_start[start])
            self._mark(start, around[-1])
        self._close(around, len(dominators.order))

    def _close(self, around: list[Block], position: int) -> None:
        while around:
            end = self._builder.dominators.interval(around[-1])[1]
            if end > position:
                return
            around.pop()
            self._mark(end, around[-1] if around else None)

    def _mark(self, position: int, owner: Block | None) -> None:
        self._bounds.append(position)
        self._owners.append(owner)

"""Dominators, by the Semi-NCA algorithm."""

from __future__ import annotations

from typing import Final

from lodestore.ir.block import Block
from lodestore.ir.calls import Call
from lodestore.ir.control import Phi
from lodestore.ir.function import Function
from lodestore.ir.instruction import Instruction
from lodestore.ir.values import Value


class _Node:
    __slots__ = (
        "ancestor",
        "best",
        "block",
        "children",
        "depth",
        "enter",
        "idom",
        "number",
        "others",
        "semi",
        "size",
        "unvisited",
    )

    def __init__(self, block: Block, number: int, parent: _Node | None) -> None:
        self.block = block
        self.number = number
        self.idom = parent
        self.ancestor = parent
        self.semi = number
        self.best = number
        # The predecessors besides the one from which the search came.
        self.others: list[_Node] | None = None
        # How many of the terminator's operands the search has yet to look at.
        self.unvisited = 0 if block.last is None else len(block.last.operands)
        self.children: list[Block] = []
        self.depth = 0
        # A node dominates those whose `enter` lies in [enter, enter + size).
        self.enter = 0
        self.size = 1


_NO_NODES: Final[list[_Node]] = []


class DominatorTree:
    """A snapshot of a function's blocks and edges. Unreachable blocks are dominated by every block."""

    def __init__(self, function: Function) -> None:
        self._entry = function.entry
        root = _Node(function.entry, 0, None)
        self._nodes: dict[Block, _Node] = {root.block: root}
        preorder = [root]
        postorder: list[_Node] = []
        current: _Node | None = root
        while current is not None:
            node = current
            if not node.unvisited:
                postorder.append(node)
                current = node.ancestor
                continue
            node.unvisited -= 1
            block = node.block.terminator.operands[node.unvisited]
            if not isinstance(block, Block):
                continue
            successor = self._nodes.get(block)
            if successor is None:
                current = self._nodes[block] = _Node(block, len(preorder), node)
                preorder.append(current)
            elif successor.others is None:
                successor.others = [node]
            else:
                successor.others.append(node)
        root.others = None
        _find_immediate_dominators(preorder)
        for node in postorder:
            if node.idom is not None:
                node.idom.size += node.size
        postorder.reverse()
        #: The reachable blocks in reverse postorder: each after all that dominate it.
        self.order: list[Block] = []
        for node in postorder:
            self.order.append(node.block)
            node.best = 1  # from here on, how much of its interval is given out
            parent = node.idom
            if parent is not None:
                parent.children.append(node.block)
                node.depth = parent.depth + 1
                node.enter = parent.enter + parent.best
                parent.best += node.size

    def is_reachable(self, block: Block) -> bool:
        return block in self._nodes

    def immediate_dominator(self, block: Block) -> Block | None:
        node = self._nodes.get(block)
        return None if node is None or node.idom is None else node.idom.block

    def children(self, block: Block) -> list[Block]:
        """The blocks that a reachable block immediately dominates, in reverse postorder."""
        return self._nodes[block].children

    def depth(self, block: Block) -> int:
        return self._nodes[block].depth

    def interval(self, block: Block) -> tuple[int, int]:
        """A reachable block dominates just those whose interval starts within its own, which is half open."""
        node = self._nodes[block]
        return node.enter, node.enter + node.size

    def dominates(self, above: Block, below: Block) -> bool:
        """Whether every path to `below` passes through `above`. A block dominates itself."""
        lower = self._nodes.get(below)
        if lower is None:
            return True
        upper = self._nodes.get(above)
        return upper is not None and upper.enter <= lower.enter < upper.enter + upper.size

    def edge_dominates(self, source: Block, target: Block, below: Block) -> bool:
        """Whether every path to `below` takes the one edge from `source` to `target`."""
        if not self.dominates(target, below):
            return False
        predecessors = target.predecessors
        return predecessors.count(source) == 1 and all(
            other is source or self.dominates(target, other) for other in predecessors
        )

    def common_dominator(self, first: Block, second: Block) -> Block:
        """The nearest block that dominates two reachable ones."""
        node = self._nodes[first]
        while node.idom is not None and not self.dominates(node.block, second):
            node = node.idom
        return node.block

    def is_available(self, value: Value, at: Instruction) -> bool:
        """Whether an instruction placed just before `at` could use `value`."""
        if not isinstance(value, Instruction):
            return True
        home, block = value.block, at.block
        if isinstance(value, Call) and value.opcode == "invoke":
            return self.edge_dominates(home, value.destinations[0], block)
        if home is block:
            return value.comes_before(at) or not self.is_reachable(block)
        return home is self._entry or self.dominates(home, block)

    def reaches_operand(self, value: Value, user: Instruction, index: int) -> bool:
        """Whether `value` could be operand `index` of `user`; a phi uses it at the end of an edge."""
        if not isinstance(user, Phi):
            return self.is_available(value, user)
        end = user.blocks[index].terminator
        return value is end or self.is_available(value, end)


def _find_immediate_dominators(preorder: list[_Node]) -> None:
    path: list[_Node] = []
    for number in range(len(preorder) - 1, 0, -1):
        node = preorder[number]
        node.semi = node.idom.number if node.idom is not None else number
        others, node.others = node.others, None  # or they would form cycles, which only the collector frees
        for predecessor in others or _NO_NODES:
            # Compress the path up to the nodes that are not linked yet, which are those numbered lower.
            top = predecessor
            while top.number > number and top.ancestor is not None and top.ancestor.number > number:
                path.append(top)
                top = top.ancestor
            while path:
                below = path.pop()
                below.best = min(below.best, top.best)
                below.ancestor = top.ancestor
                top = below
            node.semi = min(node.semi, predecessor.best)
        node.best = node.semi
    for node in preorder:
        while node.idom is not None and node.idom.number > node.semi:
            node.idom = node.idom.idom

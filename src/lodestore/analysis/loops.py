"""Natural loops. A cycle with several entries, or nested too deep, is no loop here; `LoopForest.is_reducible` tells."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Block, DominatorTree, Instruction, Value

# A block is listed in every loop around it, so work grows with the square of the depth.
_DEEPEST: Final = 32


class Loop:
    """A snapshot: it is stale once the function's edges change."""

    __slots__ = ("_members", "blocks", "children", "depth", "header", "latches", "parent")

    def __init__(self, header: Block, latches: list[Block]) -> None:
        self.header: Final = header
        #: The blocks in the loop that branch to the header.
        self.latches: Final = latches
        self.parent: Loop | None = None
        self.children: list[Loop] = []
        #: In reverse postorder, those of inner loops included.
        self.blocks: list[Block] = []
        self._members: set[Block] = set()
        #: 1 for an outermost loop.
        self.depth = 1

    def __repr__(self) -> str:
        return f"<loop at {self.header.ref}>"

    def add(self, block: Block) -> None:
        self.blocks.append(block)
        self._members.add(block)

    def contains(self, block: Block) -> bool:
        return block in self._members

    def encloses(self, other: Loop) -> bool:
        """Whether `other` is this loop or lies inside it."""
        return other.header in self._members

    def defines(self, value: Value) -> bool:
        """Whether `value` is an instruction in the loop."""
        return isinstance(value, Instruction) and value.parent in self._members

    def instructions(self) -> list[Instruction]:
        return [inst for block in self.blocks for inst in block.instructions()]

    @property
    def nest(self) -> list[Loop]:
        """This loop and all inside it, each before its children."""
        found = [self]
        for loop in found:
            found.extend(loop.children)
        return found

    @property
    def latch(self) -> Block | None:
        return self.latches[0] if len(self.latches) == 1 else None

    @property
    def entering(self) -> list[Block]:
        """The blocks outside that branch to the header."""
        return [block for block in dict.fromkeys(self.header.predecessors) if block not in self._members]

    @property
    def preheader(self) -> Block | None:
        """The only block that enters the loop, if it leads nowhere else."""
        entering = self.entering
        if len(entering) != 1:
            return None
        last = entering[0].terminator
        return entering[0] if last.opcode == "br" and len(last.operands) == 1 else None

    @property
    def exit_edges(self) -> list[tuple[Block, Block]]:
        members = self._members
        return [
            (block, successor)
            for block in self.blocks
            for successor in dict.fromkeys(block.successors)
            if successor not in members
        ]

    @property
    def exiting(self) -> list[Block]:
        """The blocks inside that may leave."""
        return list(dict.fromkeys([inside for inside, _ in self.exit_edges]))

    @property
    def exits(self) -> list[Block]:
        """The blocks outside that the loop leads to."""
        return list(dict.fromkeys([outside for _, outside in self.exit_edges]))


class LoopForest:
    def __init__(self, dominators: DominatorTree) -> None:
        self._innermost: dict[Block, Loop] = {}
        #: Every loop, each before those inside it.
        self.loops: list[Loop] = []
        self.outermost: list[Loop] = []
        self.is_reducible = True
        later: set[Block] = set()
        for header in reversed(dominators.order):
            later.add(header)
            retreating = [block for block in dict.fromkeys(header.predecessors) if block in later]
            latches = [block for block in retreating if dominators.dominates(header, block)]
            self.is_reducible &= len(latches) == len(retreating)
            if latches:
                self._discover(Loop(header, latches), dominators)
        for block in dominators.order:
            loop = self._innermost.get(block)
            if loop is not None and loop.header is block:
                self._place(loop)
            if loop is not None and loop.depth > _DEEPEST:
                assert loop.parent is not None
                loop = self._innermost[block] = loop.parent
            while loop is not None:
                loop.add(block)
                loop = loop.parent

    def _place(self, loop: Loop) -> None:
        parent = loop.parent
        loop.depth = 1 if parent is None else parent.depth + 1
        if parent is not None and loop.depth > _DEEPEST:
            self.is_reducible = False
            loop.parent = parent.parent if parent.depth > _DEEPEST else parent
        else:
            self.loops.append(loop)
            (self.outermost if parent is None else parent.children).append(loop)

    def _discover(self, loop: Loop, dominators: DominatorTree) -> None:
        self._innermost[loop.header] = loop
        pending = loop.latches.copy()
        while pending:
            block = pending.pop()
            inner = self._innermost.get(block)
            if inner is None:
                if dominators.is_reachable(block):
                    self._innermost[block] = loop
                    pending.extend(block.predecessors)
                continue
            while inner.parent is not None:
                inner = inner.parent
            if inner is not loop:
                inner.parent = loop
                pending.extend(inner.header.predecessors)

    def loop_of(self, block: Block) -> Loop | None:
        """The innermost loop around `block`."""
        return self._innermost.get(block)

    def depth(self, block: Block) -> int:
        loop = self._innermost.get(block)
        return 0 if loop is None else loop.depth

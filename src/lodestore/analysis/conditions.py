"""The integer and pointer comparisons that are known to hold at a place, from branches and assumptions."""

from __future__ import annotations

from typing import Final

from lodestore.ir import (
    FALSE,
    I1,
    TRUE,
    Block,
    Branch,
    Call,
    Compare,
    DominatorTree,
    Instruction,
    Select,
    Switch,
    Value,
    inverse_predicate,
)

_MOST_PARTS: Final = 16


class Condition:
    """`left predicate right` is true, so neither is poison. `outer` links to what was known before."""

    __slots__ = ("block", "left", "outer", "predicate", "right")

    def __init__(self, predicate: str, left: Value, right: Value, outer: Condition | None) -> None:
        self.predicate: Final = predicate
        self.left: Final = left
        self.right: Final = right
        self.outer: Final = outer
        #: Where it starts to hold, if it comes from an edge.
        self.block: Block | None = None


def implied_by(test: Value, holds: bool, known: Condition | None = None) -> Condition | None:
    """`known` and the comparisons that together say that the `i1` value `test` is `holds`."""
    pending = [(test, holds)]
    budget = _MOST_PARTS
    while pending:
        value, truth = pending.pop()
        budget -= 1
        parts = _conjuncts(value, truth) if budget > 0 else []
        if parts:
            pending.extend(parts)
        elif isinstance(value, Compare) and value.opcode == "icmp":
            predicate = value.predicate if truth else inverse_predicate(value.predicate)
            known = Condition(predicate, value.left, value.right, known)
        else:
            known = Condition("eq", value, TRUE if truth else FALSE, known)
    return known


def _conjuncts(value: Value, truth: bool) -> list[tuple[Value, bool]]:
    if not isinstance(value, Instruction) or value.type is not I1:
        return []
    operands = value.operands
    if value.opcode == ("and" if truth else "or"):
        return [(operands[0], truth), (operands[1], truth)]
    if value.opcode == "xor" and operands[1] is TRUE:
        return [(operands[0], not truth)]
    if isinstance(value, Select):
        opposite = FALSE if truth else TRUE
        if value.if_false is opposite:
            return [(value.condition, True), (value.if_true, truth)]
        if value.if_true is opposite:
            return [(value.condition, False), (value.if_false, truth)]
    return []


def implied_by_edge(source: Block, target: Block, known: Condition | None = None) -> Condition | None:
    """`known` and what makes `source` go to `target`."""
    last = source.terminator
    if isinstance(last, Branch):
        test = last.condition
        if test is not None and last.if_true is not last.if_false:
            return implied_by(test, last.if_true is target, known)
    elif isinstance(last, Switch) and last.default is not target and last.operands.count(target) == 1:
        return Condition("eq", last.condition, last.operands[last.operands.index(target) - 1], known)
    return known


class Conditions:
    """Each answer is a chain, nearest first, that shares its tail with those of the dominating blocks."""

    def __init__(self, dominators: DominatorTree) -> None:
        self._dominators = dominators
        self._on_entry: dict[Block, Condition | None] = {}
        self._after_assumptions: dict[Block, list[tuple[Instruction, Condition | None]]] = {}
        self._on_edge: dict[tuple[Block, Block], Condition | None] = {}

    def at(self, place: Instruction | Block | None) -> Condition | None:
        """What holds just before an instruction, or on entry to a block."""
        if place is None:
            return None
        if isinstance(place, Block):
            return self._entering(place)
        assumptions, known = self._assumptions(place.block), self._entering(place.block)
        low, high = 0, len(assumptions)
        while low < high:
            middle = (low + high) // 2
            assumption, after = assumptions[middle]
            if assumption.parent is place.parent and assumption.comes_before(place):
                low, known = middle + 1, after
            else:
                high = middle
        return known

    def on_edge(self, source: Block, target: Block) -> Condition | None:
        edge = (source, target)
        if edge not in self._on_edge:
            before = self.at(source.terminator)
            new = self._on_edge[edge] = implied_by_edge(source, target, before)
            while new is not None and new is not before:
                new.block = target
                new = new.outer
        return self._on_edge[edge]

    def _entering(self, block: Block) -> Condition | None:
        missing: list[Block] = []
        above: Block | None = block
        while above is not None and above not in self._on_entry:
            missing.append(above)
            above = self._dominators.immediate_dominator(above)
        for below in reversed(missing):
            if above is None:
                self._on_entry[below] = None
            elif self._dominators.edge_dominates(above, below, below):
                self._on_entry[below] = self.on_edge(above, below)
            else:
                self._on_entry[below] = self.at(above.terminator)
            above = below
        return self._on_entry[block]

    def _assumptions(self, block: Block) -> list[tuple[Instruction, Condition | None]]:
        found = self._after_assumptions.get(block)
        if found is None:
            known = self._entering(block)
            found = self._after_assumptions[block] = []
            for inst in block.instructions():
                if isinstance(inst, Call) and inst.intrinsic == "llvm.assume" and inst.operands[0] is not TRUE:
                    known = implied_by(inst.operands[0], True, known)
                    found.append((inst, known))
        return found

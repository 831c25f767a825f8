"""What ranges and dominating comparisons say about the nodes and edges of a tree."""

from __future__ import annotations

from typing import Final

from lodestore.analysis import intervals
from lodestore.analysis.conditions import Condition, implied_by
from lodestore.analysis.intervals import Range
from lodestore.analysis.narrow_sums import bound_sum
from lodestore.analysis.narrow_trees import EXTENSION, GIVEN, OPERATION, SOURCE, WIDE, Edge, Node, Span, bits_of
from lodestore.analysis.ranges import Ranges
from lodestore.ir import Binary, Block, Cast, DominatorTree, Phi, Select
from lodestore.ir.flags import NNEG, NSW, NUW

_DIVISIONS: Final = ("udiv", "urem", "sdiv", "srem")


def learn_facts(tree: list[Node], ranges: Ranges, dominators: DominatorTree) -> None:
    for node in tree:
        if node.is_cyclic or node.kind == SOURCE:
            node.known = _low_bits(ranges.of(node.value), node.bits)
        elif node.kind == GIVEN:
            node.span = ranges.of(node.value).bounds(True)
        later = _only_read_from(node, dominators)
        for edge in node.edges:
            if edge.source is not None:
                conditions = _conditions(edge, ranges) if later is None else ranges.conditions.at(later)
                _learn(edge, edge.source, conditions, ranges)


def _only_read_from(node: Node, dominators: DominatorTree) -> Block | None:
    """A later block that comes before every use of a harmless operation, whose result matters nowhere else."""
    inst = node.value
    if node.kind not in (OPERATION, EXTENSION) or not isinstance(inst, (Binary, Cast)) or inst.opcode in _DIVISIONS:
        return None
    common: Block | None = None
    for user in inst.users:
        for block in [one for value, one in user.incoming if value is inst] if isinstance(user, Phi) else [user.block]:
            if not dominators.is_reachable(block):
                return None
            common = block if common is None else dominators.common_dominator(common, block)
    return None if common is node.block else common


def _low_bits(known: Range, bits: int) -> Range | None:
    return known if known.bits == bits else intervals.resized("trunc", known, bits, 0)


def _conditions(edge: Edge, ranges: Ranges) -> Condition | None:
    user = edge.user
    if isinstance(user, Phi):
        return ranges.conditions.on_edge(edge.place.block, user.block)
    known = ranges.conditions.at(user)
    return implied_by(user.condition, edge.index == 1, known) if isinstance(user, Select) else known


def _learn(edge: Edge, source: Node, conditions: Condition | None, ranges: Ranges) -> None:
    user, value = edge.user, edge.value
    known = ranges.given(value, conditions)
    # Any other operand makes the user's result poison.
    if user.opcode in ("shl", "lshr", "ashr") and edge.index == 1:
        known = intervals.satisfying(known, "ult", intervals.single(known.bits, known.bits)) or known
    elif user.flags & NNEG:
        known = intervals.satisfying(known, "sge", intervals.single(known.bits, 0)) or known
    edge.known = _low_bits(known, edge.bits) if edge.bits < WIDE else None
    made = source.value
    if isinstance(made, Binary) and source.kind == OPERATION and source.bits == bits_of(made):
        edge.sums = bound_sum(made, conditions, ranges)
    elif source.kind == GIVEN:
        limits: Span = ranges.given(source.value, conditions).bounds(True)
        if isinstance(value, Cast) and value.source is source.value and value.flags & (NUW | NSW):
            promised = intervals.type_bounds(bits_of(value), not value.flags & NUW)
            limits = max(limits[0], promised[0]), min(limits[1], promised[1])
        edge.limits = limits

"""Trees of integer operations of which only the low bits matter, seen as operations on 32-bit registers.

A node's register agrees with the original value in its low `bits`: those of its type, or fewer if no user reads them
all. So `i32` arithmetic that ends in a truncation or a mask belongs to a tree too. What the other bits must be is said
by each edge, as a form. A truncation does nothing to a register, and edges pass through it.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.intervals import Range
from lodestore.ir import (
    Argument,
    Binary,
    Block,
    Call,
    Cast,
    Compare,
    Constant,
    ConstInt,
    DominatorTree,
    Instruction,
    IntType,
    Load,
    Phi,
    Select,
    Switch,
    Undef,
    Value,
)

WIDE: Final = 32
#: The least and the greatest number that a register can hold, read as signed.
Span = tuple[int, int]
ANYTHING: Final[Span] = (-(1 << 31), (1 << 31) - 1)

# The forms: what the bits above the low ones are.
ANY: Final = 0
ZERO: Final = 1
SIGN: Final = 2

# The kinds of node. The first three are sources.
GIVEN: Final = 0  # an `i32` that stays as it is
SOURCE: Final = 1  # a narrow value that stays as it is, and is then extended
RECAST: Final = 2  # a cast from `i1`, or from more than 32 bits, that can as well give an `i32`
OPERATION: Final = 3
MERGE: Final = 4  # a phi or a select
EXTENSION: Final = 5  # `zext` or `sext`, or the mask or pair of shifts that does the same in place
TEST: Final = 6  # an `icmp` or a `switch`

_WRAPPING: Final = frozenset("add sub mul shl and or xor".split())
_FORM_NEEDED: Final = {"lshr": ZERO, "udiv": ZERO, "urem": ZERO, "ashr": SIGN, "sdiv": SIGN, "srem": SIGN}
_INTRINSICS: Final = {"llvm.umin": ZERO, "llvm.umax": ZERO, "llvm.smin": SIGN, "llvm.smax": SIGN, "llvm.abs": SIGN}
_MASKS: Final = {0xFF: 8, 0xFFFF: 16}


class Sum:
    """The `span` of an operation whose operands have the forms `first` and `second`."""

    def __init__(self, first: int, second: int, span: Span) -> None:
        self.first: Final = first
        self.second: Final = second
        self.span: Final = span


class Edge:
    """Operand `index` of `user`, which reads `bits` bits of `value` in the form `needed`.

    An edge `is_free` if it needs no form, but one would carry over to the user's result. One without a `source` is a
    `constant`. `place` is the instruction before which the operand must be ready.
    """

    def __init__(self, user: Instruction, index: int, value: Value, bits: int, needed: int, is_free: bool) -> None:
        self.user: Final = user
        self.index: Final = index
        self.value: Final = value
        self.bits: Final = bits
        self.needed: Final = needed
        self.is_free: Final = is_free
        self.place: Final = user.blocks[index].terminator if isinstance(user, Phi) else user
        self.source: Node | None = None
        self.constant = 0
        # Planning finds what is known here of the low bits and of the whole register, and picks a form.
        self.known: Range | None = None
        self.limits = ANYTHING
        self.sums: list[Sum] = []
        self.form = needed
        # These follow: the extension that the form takes (ANY for none), and what the user then reads.
        self.extension = ANY
        self.span = ANYTHING


class Node:
    def __init__(self, value: Value, kind: int, bits: int, block: Block, edges: list[Edge]) -> None:
        self.value: Final = value
        self.kind: Final = kind
        self.bits: Final = bits
        self.block: Final = block
        self.edges: Final = edges
        self.uses: Final[list[Edge]] = []
        #: Whether this is a phi that a later node feeds.
        self.is_cyclic = False
        # Planning finds what is known of the low bits, and picks the form to aim for; the span follows.
        self.known: Range | None = None
        self.form = ANY
        self.span = ANYTHING


def bits_of(value: Value) -> int:
    """The width of a scalar integer, or 0."""
    type = value.type
    return type.bits if isinstance(type, IntType) else 0


def _is_narrow(value: Value) -> bool:
    return 1 < bits_of(value) < WIDE


def is_truncation(value: Value) -> bool:
    """Whether this is a `trunc` of something that is in one register."""
    return isinstance(value, Cast) and value.opcode == "trunc" and 0 < bits_of(value.source) <= WIDE


def _extended_in_place(inst: Instruction) -> tuple[Value, int, int] | None:
    """For `x & 0xff`, `x << 24 >> 24` and their like: `x`, the bits that are kept, and the form."""
    if isinstance(inst, Binary) and 1 < bits_of(inst) <= WIDE:
        left, right = inst.left, inst.right
        if isinstance(right, ConstInt):
            if inst.opcode == "and" and _MASKS.get(right.value, WIDE) < right.bits:
                return left, _MASKS[right.value], ZERO
            shifts_back = inst.opcode == "ashr" and right.bits == WIDE and right.value in (16, 24)
            if shifts_back and isinstance(left, Binary) and left.opcode == "shl" and left.right is right:
                return left.left, WIDE - right.value, SIGN
    return None


def _reads(inst: Instruction, wanted: int) -> tuple[int, list[Edge]]:
    """The kind of node that `inst` can be, and what it reads to give the low `wanted` bits of its result.

    There are no edges if it needs its operands as they are.
    """
    opcode, operands, whole = inst.opcode, inst.operands, bits_of(inst)
    extended = _extended_in_place(inst)
    if isinstance(inst, Cast) and opcode in ("zext", "sext") and _is_narrow(inst.source):
        extended = inst.source, bits_of(inst.source), ZERO if opcode == "zext" else SIGN
    if extended is not None:
        value, kept, form = extended
        return EXTENSION, [Edge(inst, 0, value, min(kept, wanted), form if wanted > kept else ANY, wanted <= kept)]
    if isinstance(inst, (Compare, Switch)) and _is_narrow(operands[0]):
        tested = range(2 if isinstance(inst, Compare) else 1)
        return TEST, [Edge(inst, i, operands[i], bits_of(operands[i]), ANY, False) for i in tested]
    if not 1 < whole <= WIDE:
        return SOURCE, []
    if isinstance(inst, (Phi, Select)):
        first = 0 if isinstance(inst, Phi) else 1
        return MERGE, [Edge(inst, i, operands[i], wanted, ANY, True) for i in range(first, len(operands))]
    if isinstance(inst, Binary):
        return OPERATION, _binary_reads(inst, whole, wanted)
    if isinstance(inst, Call) and whole < WIDE and inst.intrinsic in _INTRINSICS and inst.opcode == "call":
        form, count = _INTRINSICS[inst.intrinsic], 1 if inst.intrinsic == "llvm.abs" else 2
        return OPERATION, [Edge(inst, i, operands[i], whole, form, False) for i in range(count)]
    return SOURCE, []


def _binary_reads(inst: Binary, whole: int, wanted: int) -> list[Edge]:
    opcode, left, right = inst.opcode, inst.left, inst.right
    constant = right.value if isinstance(right, ConstInt) else -1
    if opcode in ("shl", "lshr", "ashr"):
        amount = Edge(inst, 1, right, whole, ZERO, False)
        if opcode == "shl":
            bits = min(wanted, WIDE - constant) if 0 <= constant < WIDE else wanted
            return [Edge(inst, 0, left, bits, ANY, True), amount]
        if constant >= 0 and wanted + constant <= min(whole, WIDE - 1):
            return [Edge(inst, 0, left, wanted + constant, ANY, True), amount]
        return [Edge(inst, 0, left, whole, _FORM_NEEDED[opcode], False), amount] if whole < WIDE else []
    if opcode in _WRAPPING:
        bits = min(wanted, constant.bit_length()) if opcode == "and" and constant > 0 else wanted
        return [Edge(inst, 0, left, bits, ANY, True), Edge(inst, 1, right, wanted, ANY, True)]
    # The back end divides by a constant more cheaply when it sees how narrow the dividend is.
    if whole < WIDE and constant < 0:
        return [Edge(inst, i, inst.operands[i], whole, _FORM_NEEDED[opcode], False) for i in range(2)]
    return []


def _wanted_bits(everything: list[Instruction]) -> dict[Value, int]:
    """How many low bits of each integer instruction its users read; none, if it is absent."""
    wanted: dict[Value, int] = {inst: 1 for inst in everything if _is_narrow(inst)}
    pending = everything.copy()
    while pending:
        inst = pending.pop()
        bits = wanted.get(inst, 0)
        if is_truncation(inst):
            read = [(inst.operands[0], max(bits, 1))]
        else:
            edges = _reads(inst, bits)[1]
            read = [(edge.value, edge.bits) for edge in edges] or [(one, bits_of(one)) for one in inst.operands]
        for value, count in read:
            if isinstance(value, Instruction) and count > wanted.get(value, 0):
                wanted[value] = count
                pending.append(value)
    return wanted


def _starts_a_tree(inst: Instruction) -> bool:
    return _is_narrow(inst) or _extended_in_place(inst) is not None or any(map(_is_narrow, inst.operands))


def find_trees(everything: list[Instruction], dominators: DominatorTree) -> list[list[Node]]:
    """The connected sets of nodes among a function's instructions, each with sources first and then in order."""
    if not any(_starts_a_tree(inst) for inst in everything):
        return []
    wanted = _wanted_bits(everything)
    nodes: dict[Value, Node] = {}
    for block in dominators.order:
        for inst in block.instructions():
            bits = wanted.get(inst, 0)
            if bits_of(inst) < WIDE or 0 < bits < WIDE or (bits and inst.opcode in ("zext", "sext", "and", "ashr")):
                kind, edges = _reads(inst, bits)
                if edges and (bits < WIDE or kind == EXTENSION):
                    nodes[inst] = Node(inst, kind, bits, block, edges)
    inner = list(nodes.values())
    sources: list[Node] = []
    seen: set[Node] = set()
    for node in inner:
        for edge in node.edges:
            value = edge.value
            while isinstance(value, Cast) and is_truncation(value) and dominators.is_reachable(value.block):
                value = value.source
            if isinstance(value, (ConstInt, Undef)):
                edge.constant = value.value & ((1 << edge.bits) - 1) if isinstance(value, ConstInt) else 0
                continue
            if value not in nodes:
                block = value.block if isinstance(value, Instruction) else dominators.order[0]
                nodes[value] = Node(value, _source_kind(value), bits_of(value), block, [])
                sources.append(nodes[value])
                seen.add(nodes[value])
            source = edge.source = nodes[value]
            source.uses.append(edge)
            node.is_cyclic |= source not in seen
        seen.add(node)
    return _connected(sources + inner, nodes)


def _source_kind(value: Value) -> int:
    if bits_of(value) == WIDE:
        return GIVEN
    if isinstance(value, Cast) and value.opcode in ("zext", "sext", "trunc"):
        return RECAST
    return SOURCE


def _connected(order: list[Node], nodes: dict[Value, Node]) -> list[list[Node]]:
    tree_of: dict[Node, list[Node]] = {}
    trees: list[list[Node]] = []
    for first in order:
        if first not in tree_of:
            trees.append([])
            pending: list[Node | None] = [first]
            while pending:
                node = pending.pop()
                if node is not None and node not in tree_of:
                    tree_of[node] = trees[-1]
                    pending.extend([edge.source for edge in node.edges])
                    pending.extend([nodes[edge.user] for edge in node.uses])
        tree_of[first].append(first)
    return trees


def natural_forms(value: Value) -> list[int]:
    """The forms in which a narrow source arrives at no cost."""
    if isinstance(value, Load):
        return [ZERO, SIGN]
    for form, name in ((ZERO, "zeroext"), (SIGN, "signext")):
        if isinstance(value, Argument) and value.attributes.has(name):
            return [form]
        if isinstance(value, Call) and value.result_has(name):
            return [form]
    if isinstance(value, Binary) and value.opcode in _FORM_NEEDED:
        return [_FORM_NEEDED[value.opcode]]
    return []


def obstacle(tree: list[Node], dominators: DominatorTree) -> Instruction | None:
    """An instruction beside which the tree would need a cast that cannot stand there."""
    for node in tree:
        value = node.value
        if isinstance(value, Constant):
            return node.uses[0].user
        neighbours = [edge.place for edge in node.edges]
        if isinstance(value, Instruction):
            if node.block.insertion_point is None or (node.kind <= RECAST and value.is_terminator):
                return value
            neighbours += [value, *value.users] if node.kind >= RECAST else [value]
        for inst in neighbours:
            if not dominators.is_reachable(inst.block) or inst.opcode in ("catchswitch", "catchpad", "cleanuppad"):
                return inst
    return None

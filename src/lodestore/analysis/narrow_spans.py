"""What the registers of a tree hold, and which edges need an extension, once the forms have been picked."""

from __future__ import annotations

from typing import Final

from lodestore.analysis import intervals
from lodestore.analysis.intervals import Range, type_bounds
from lodestore.analysis.narrow_trees import ANY, ANYTHING, MERGE, SIGN, WIDE, ZERO, Edge, Node, Span
from lodestore.ir import Call, Compare, ConstInt, Instruction
from lodestore.ir.offsets import to_signed

# A third way to read a constant: its unsigned reading, less the size of its type.
_NEGATIVE: Final = 3
_SMALL: Final = 255


def fits(span: Span, bits: int, form: int) -> bool:
    if form == ANY or bits >= WIDE:
        return True
    half = 1 << (bits - 1)
    return -half <= span[0] and span[1] < half if form == SIGN else span[0] >= 0 and span[1] < 2 * half


def extended(known: Range | None, bits: int, form: int) -> Span:
    """The span of a register that has a form."""
    return type_bounds(bits, form == SIGN) if known is None else known.bounds(form == SIGN)


def refined(span: Span, edge: Edge) -> Span:
    """`span` without the ends that what is known at the edge rules out."""
    low, high = max(span[0], edge.limits[0]), min(span[1], edge.limits[1])
    source = edge.source
    for one in edge.sums:
        assert source is not None
        left, right = source.edges
        if fits(left.span, left.bits, one.first) and fits(right.span, right.bits, one.second):
            low, high = max(low, one.span[0]), min(high, one.span[1])
    known, size = edge.known, 1 << edge.bits
    if known is not None and high - low < 4 * size:
        for first, last in ((known.smin, known.smax), (known.umin, known.umax)):
            if (low - first) % size > last - first:
                low += (first - low) % size
            if (high - first) % size > last - first:
                high -= (high - last) % size
    return (low, high) if low <= high else span


def stand_in(span: Span, constant: int, bits: int, predicate: str) -> int | None:
    """What to compare a register with, to get the answer that comparing its low bits with `constant` gives."""
    low, high = span
    size = 1 << bits
    if predicate[0] == "s":
        return to_signed(constant, bits) if fits(span, bits, SIGN) else None
    if predicate[0] != "u":
        match = low + (constant - low) % size
        return constant if match > high else match if match + size > high else None
    # Unsigned, negative numbers come after the others, in a register as in its low bits: the order is the same.
    if -size <= low and high < size and high - low < size:
        return constant - size if low < 0 and constant >= low + size else constant
    return None


def can_compare(first: Span, second: Span, bits: int, predicate: str) -> bool:
    """Whether two registers compare as their low bits do."""
    if predicate[0] not in "su":
        return max(first[1] - second[0], second[1] - first[0]) < 1 << bits
    forms = [SIGN] if predicate[0] == "s" else [ZERO, SIGN]
    return any(fits(first, bits, form) and fits(second, bits, form) for form in forms)


def predicate_of(test: Node) -> str:
    return test.value.predicate if isinstance(test.value, Compare) else "eq"


def tests_sign(test: Node) -> bool:
    """Whether a test looks at the sign bit alone, which a shift can find whatever the form."""
    inst = test.value
    if isinstance(inst, Compare) and isinstance(inst.right, ConstInt):
        return (inst.predicate, inst.right.signed) in (("slt", 0), ("sgt", -1))
    return False


def read(edge: Edge, form: int) -> None:
    """Settle an edge from a source whose span is settled."""
    source = edge.source
    edge.extension = ANY
    if source is None:
        _read_constant(edge, form)
        return
    edge.span = refined(source.span, edge)
    if not fits(edge.span, edge.bits, form):
        edge.extension = form
        edge.span = extended(edge.known, edge.bits, form)


def _read_constant(edge: Edge, reading: int) -> None:
    number = edge.constant
    if reading == SIGN or edge.bits >= WIDE:
        number = to_signed(number, edge.bits)
    elif reading == _NEGATIVE:
        number -= 1 << edge.bits
    edge.span = (number, number)


def is_answered(test: Node) -> bool:
    """Whether the registers, with the spans that the edges now have, give a test's answer. Settles its constant."""
    edges, predicate = test.edges, predicate_of(test)
    first, last, bits = edges[0], edges[-1], edges[0].bits
    if first is last:
        return first.span[1] - first.span[0] < 1 << bits
    if (first.source is None) == (last.source is None):
        return can_compare(first.span, last.span, bits, predicate)
    fixed, moving = (first, last) if first.source is None else (last, first)
    number = stand_in(moving.span, fixed.constant, bits, predicate)
    if number is not None:
        fixed.span = (number, number)
    return number is not None


def settle_test(test: Node, is_promoted: bool) -> None:
    edges = test.edges
    is_plain_switch = len(edges) == 1 and not is_promoted  # which the back end always extends with zeros
    for edge in edges:
        read(edge, ZERO if is_plain_switch else edge.form)
    if is_answered(test) or (is_promoted and tests_sign(test)):
        return
    form = SIGN if predicate_of(test)[0] == "s" else test.form
    if form == ANY:
        varying = [edge for edge in edges if edge.source is not None]
        is_signed = any(fits(edge.span, edge.bits, SIGN) and edge.span[0] < 0 for edge in varying)
        form = SIGN if is_signed else ZERO
    for edge in edges:
        read(edge, form)
    is_answered(test)


def opcode_of(node: Node) -> str:
    """The operation in 32 bits. A shift right that reads no bits from above can bring in whichever suit."""
    inst = node.value
    assert isinstance(inst, Instruction)
    if isinstance(inst, Call):
        return inst.intrinsic
    if inst.opcode in ("lshr", "ashr") and node.edges[0].is_free:
        shifted = node.edges[0]
        if shifted.span[0] < 0 and fits(shifted.span, shifted.bits, SIGN):
            return "ashr"
    return inst.opcode


class Arithmetic:
    """Finds the span of a node from those of its edges, and settles how its constants are read."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, int, int, int, int], Span] = {}

    def span(self, node: Node, form: int) -> Span:
        opcode = opcode_of(node)
        constants = [edge for edge in node.edges if edge.is_free and edge.source is None]
        if not constants:
            return self._result(node, opcode)
        # Small negative numbers are the cheaper operands of sums and of `not`; other constants are best left positive.
        is_not = opcode == "xor" and constants[0].constant + 1 == 1 << node.bits
        readings = [SIGN, ZERO] if opcode in ("add", "sub", "mul") or is_not else [ZERO, SIGN]
        aims = [form] if form != ANY or is_not else [ZERO, SIGN]
        for aim in aims:
            for reading in readings:
                span = self._with_constants(node, opcode, constants, reading)
                if fits(span, node.bits, aim):
                    return span
        if opcode == "add" and (1 << node.bits) - constants[0].constant <= _SMALL and _is_put_in_order(node):
            return self._with_constants(node, opcode, constants, _NEGATIVE)
        return self._with_constants(node, opcode, constants, readings[0])

    def _with_constants(self, node: Node, opcode: str, constants: list[Edge], reading: int) -> Span:
        for edge in constants:
            _read_constant(edge, reading)
        return self._result(node, opcode)

    def _result(self, node: Node, opcode: str) -> Span:
        edges = node.edges
        if node.kind == MERGE:
            return min([edge.span[0] for edge in edges]), max([edge.span[1] for edge in edges])
        low, high = edges[0].span
        if opcode == "llvm.abs":
            return max(low, 0), max(high, -low)
        if len(edges) == 1:
            return low, high
        least, most = edges[1].span
        if opcode in ("llvm.umin", "llvm.smin"):
            return min(low, least), min(high, most)
        if opcode in ("llvm.umax", "llvm.smax"):
            return max(low, least), max(high, most)
        key = (opcode, low, high, least, most)
        span = self._results.get(key)
        if span is None:
            left, right = intervals.wrapping(WIDE, (low, high)), intervals.wrapping(WIDE, (least, most))
            result = None if left is None or right is None else intervals.binary(opcode, left, right, 0)
            span = self._results[key] = ANYTHING if result is None else result.bounds(True)
        return span


def _is_put_in_order(node: Node) -> bool:
    """Whether all that reads a node is unsigned comparisons with constants."""
    for edge in node.uses:
        user = edge.user
        if not (isinstance(user, Compare) and user.predicate[0] == "u" and isinstance(user.right, ConstInt)):
            return False
    return bool(node.uses)

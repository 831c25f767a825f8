"""The meaning of the instructions and constant expressions that compute a value from their operands."""

from functools import cache
from typing import Any

from harness.machine import floats, integers
from harness.machine.memory import Based, Space, cast, derived
from harness.machine.threads import State
from harness.machine.values import (
    Bits,
    Fault,
    Operation,
    Poison,
    Shape,
    Unsupported,
    defined,
    extract,
    garbage,
    insert,
    join,
    lanewise,
    propagating,
    reinterpret,
    signed,
    split,
)
from lodestore import ir
from lodestore.ir.flags import INBOUNDS, NUW, spell_flags


@cache
def _words(flags: int) -> frozenset[str]:
    return frozenset(spell_flags(flags).split())


class Operations:
    """A `node` is an instruction or a constant expression."""

    def __init__(self, layout: ir.DataLayout, state: State) -> None:
        self.layout = layout
        self.state = state
        self._shapes: dict[ir.Type, Shape] = {}

    def shape(self, type_: ir.Type) -> Shape:
        if type_ not in self._shapes:
            lane, lanes = type_.scalar, type_.count if isinstance(type_, ir.VectorType) else 0
            width = self.layout.bit_size(lane) if self.layout.is_sized(type_) else 0
            if lanes and not width:
                raise Unsupported(f"the type {type_}")
            float_name = lane.text if isinstance(lane, ir.FloatType) else ""
            self._shapes[type_] = Shape(width, lanes, float_name, type_.is_aggregate)
        return self._shapes[type_]

    def space(self, type_: ir.Type) -> Space:
        return self.state.memory.space(max(type_.space, 0))

    def of(self, node: Any) -> Operation:
        result, shapes = self.shape(node.type), [self.shape(operand.type) for operand in node.operands]
        if whole := self._on_whole_values(node, result, shapes):
            return whole
        return lanewise(self._on_any_lane(node, result) or propagating(self.on_defined(node)), result, shapes)

    def needs_only_defined(self, node: Any) -> bool:
        """Whether `on_defined` is all there is to it: the result is poison just when an operand is."""
        return node.opcode in _SIMPLE and not self.shape(node.type).lanes

    def on_defined(self, node: Any) -> Operation:
        opcode, flags = node.opcode, _words(node.flags)
        result, source = self.shape(node.type), self.shape(node.operands[0].type)
        if opcode in integers.BINARY:
            return integers.binary(opcode, result.width, flags)
        if opcode == "getelementptr":
            return self._address(node, result.width)
        if opcode in _RESIZES:
            return integers.resize(opcode, source.width, result.width, flags)
        if opcode == "addrspacecast":
            old, new = self.space(node.operands[0].type), self.space(node.type)
            return lambda pointer: cast(pointer, old, new)
        if opcode == "icmp":
            return integers.comparison(node.predicate, source.width, flags)
        if opcode in ("sitofp", "uitofp"):
            return floats.from_integer(opcode, source.width, self._format(result))
        form = self._format(source)
        if opcode == "fcmp":
            return floats.comparison(node.predicate, form)
        if opcode in ("fptosi", "fptoui"):
            return floats.to_integer(opcode, form, result.width)
        if opcode in ("fpext", "fptrunc"):
            encode = self._format(result).encode
            return lambda bits: encode(form.decode(bits))
        if operation := floats.operation(opcode, form, len(node.operands)):
            return operation
        raise Unsupported(opcode)

    def _format(self, shape: Shape) -> floats.Format:
        return floats.format_of(shape.float_name, self.state.strict)

    def _on_any_lane(self, node: Any, result: Shape) -> Operation | None:
        if node.opcode == "select":
            return lambda test, yes, no: test if type(test) is Poison else yes if test else no
        if node.opcode in integers.DIVISIONS:
            divide = self.on_defined(node)

            def checked(a: Bits, b: Bits) -> Bits:
                quotient = divide(0 if type(a) is Poison else a, defined(b, "a divisor"))
                return a if type(a) is Poison else quotient

            return checked
        return None

    def _on_whole_values(self, node: Any, result: Shape, shapes: list[Shape]) -> Operation | None:
        opcode = node.opcode
        if opcode == "bitcast":
            return lambda value: reinterpret(value, result) if type(value) is Poison else value
        if opcode == "freeze":
            return lambda value: self._freeze(value, result.total) if type(value) is Poison else value
        if opcode in ("extractvalue", "insertvalue"):
            type_, offset = node.operands[0].type, 0
            for index in node.indices:
                offset += 8 * self.layout.offset_of(type_, index)
                type_ = type_.member(index)
            member = self.shape(type_)
            if opcode == "insertvalue":
                return lambda whole, part: insert(whole, offset, member.total, part)
            return lambda whole: reinterpret(extract(whole, offset, member.total), member)
        if opcode in ("extractelement", "insertelement"):
            return _lane_access(shapes[0])
        if opcode == "shufflevector":

            def shuffle(first: Bits, second: Bits, mask: Bits) -> Bits:
                lanes = split(first, shapes[0]) + split(second, shapes[0])
                chosen = split(mask, shapes[2])
                absent = Poison("a lane that the shuffle left out")
                return join((absent if type(i) is Poison or i >= len(lanes) else lanes[i] for i in chosen), result)

            return shuffle
        return None

    def _freeze(self, value: Poison, width: int) -> int:
        if self.state.strict:
            raise Fault(f"freeze may give any value: {value.why}")
        return value.bits & ~value.mask | garbage(width) & value.mask

    def _address(self, node: Any, width: int) -> Operation:
        # For each index: its width, the bytes that one of it moves, and a struct field's fixed offset.
        terms, type_ = [], node.source_type
        for position, index in enumerate(node.operands[1:]):
            if position and isinstance(type_, ir.StructType):
                field = ir.splat_element(index).value  # type: ignore[union-attr]
                terms.append((32, 0, self.layout.offset_of(type_, field)))
                type_ = type_.fields[field]
            else:
                type_ = type_.element if position else type_
                terms.append((self.shape(index.type).width, self.layout.alloc_size(type_), 0))
        ones, window, memory = (1 << width) - 1, self.space(node.type).window, self.state.memory
        inbounds, unsigned = node.flags & INBOUNDS, node.flags & NUW

        def address(base: int, *indices: int) -> Bits:
            pointer, found = base, memory.find(base + window) if inbounds else None
            for index, (bits, scale, fixed) in zip(indices, terms, strict=True):
                step = signed(index, bits) if bits <= width else signed(index & ones, width)
                if step := step * scale + fixed:
                    if inbounds and not (
                        found and found.start <= pointer + window <= found.end >= pointer + window + step >= found.start
                    ):
                        return Poison("getelementptr inbounds left its object")
                    if unsigned and step < 0:
                        return Poison("getelementptr nuw went backwards")
                    pointer += step
            return derived(pointer & ones, base) if type(base) is Based else pointer & ones

        return address


_RESIZES = ("trunc", "zext", "sext", "ptrtoint", "ptrtoaddr", "inttoptr")
_SIMPLE = frozenset([*integers.BINARY, *_RESIZES, "getelementptr", "addrspacecast", "icmp", "fcmp"])
_SIMPLE = _SIMPLE - set(integers.DIVISIONS) | {"fadd", "fsub", "fmul", "fdiv"}


def _lane_access(vector: Shape) -> Operation:
    def access(whole: Bits, *rest: Bits) -> Bits:
        lane = rest[-1]
        if type(lane) is Poison or lane >= vector.lanes:
            return Poison("no such lane")
        if len(rest) == 2:
            return insert(whole, lane * vector.width, vector.width, rest[0])
        value = extract(whole, lane * vector.width, vector.width)
        return Poison(value.why) if type(value) is Poison else value

    return access

"""Random values and addresses."""

from dataclasses import replace

from harness.generator.emitter import (
    FLOATS,
    INTEGERS,
    RECORD,
    SIZES,
    VECTORS,
    Emitter,
    Pointer,
    Unit,
    Value,
    constant,
    width,
)

PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
FIELDS = (("i32", 0), ("i8", 4), ("i16", 6), ("i64", 8))
_EDGES = (0, 1, -1, 2, 3, 7, 15, 127, -128, 255, 256, 32767, -32768, 65535, -2)


class Expressions(Emitter):
    def __init__(self, unit: Unit, types: list[str]) -> None:
        super().__init__(unit)
        self.types = types
        self.extents: list[Value] = []  # small non-negative parameters

    def literal(self, type_: str) -> Value:
        random = self.random
        if type_ in INTEGERS:
            return constant(type_, random.choice(_EDGES) if self.chance(0.7) else random.getrandbits(16))
        if type_ in FLOATS:
            return Value(type_, random.choice(("0.0", "-0.0", "1.0", "0.5", "-1.25", "3.0")))
        if self.chance(0.5):
            return Value(type_, "zeroinitializer")
        parts = [part for part, _ in FIELDS] if type_ == RECORD else [type_[5:-1]] * int(type_[1])
        elements = ", ".join(str(self.literal(part)) for part in parts)
        return Value(type_, f"{type_[0]}{elements}{type_[-1]}")

    def pick(self, type_: str, literal: float = 0.15) -> Value:
        """A value of this type, by preference one that nothing has used yet."""
        if self.chance(literal):
            return self.literal(type_)
        found = [value for value in self.values if value.type == type_]
        if not found or (type_ in INTEGERS and self.chance(0.15)):
            found = [value for value in self.values if value.type in INTEGERS]
        value = self.random.choice([value for value in found if not value.used] or found[-6:])
        value.used = True
        if value.type == type_:
            return value
        if type_ in INTEGERS:
            return self.resize(value, type_)
        if type_ in FLOATS:
            return self.let(type_, f"sitofp {self.resize(value, 'i8')} to {type_}")
        if type_ == RECORD:
            return self.let(type_, f"insertvalue {self.literal(type_)}, {self.resize(value, 'i16')}, 2")
        lane = self.resize(value, type_[5:-1])
        return self.let(type_, f"insertelement {self.literal(type_)}, {lane}, i32 1")

    def condition(self) -> Value:
        if self.chance(0.1) and len(self.pointers) > 1:
            left, right = self.random.sample(self.pointers, 2)
            other = "null" if self.chance(0.2) else self.view(right, left.element).name
            return self.let("i1", f"icmp {self.random.choice(('eq', 'ne'))} {left}, {other}")
        if self.counters and self.chance(0.3):
            value, against = self.random.choice(self.counters), str(self.random.randrange(4))
        else:
            value = self.pick(self.random.choice(self.values[-6:]).type, literal=0)
            value = value if value.type in INTEGERS else self.as_integer(value)
            against = self.pick(value.type, literal=0.5).name
        return self.let("i1", f"icmp {self.random.choice(PREDICATES)} {value}, {against}")

    def combine(self, left: Value) -> Value:
        """A new value of the same type, computed from `left`."""
        type_, random = left.type, self.random
        if type_ == RECORD:
            field = random.randrange(len(FIELDS))
            return self.let(type_, f"insertvalue {left}, {self.pick(FIELDS[field][0])}, {field}")
        if type_ in FLOATS:
            return self.binary(random.choice(("fadd", "fadd", "fsub", "fmul")), left, self.pick(type_))
        kind = random.random()
        if type_ in VECTORS or kind < 0.7:
            opcode = random.choice(("add", "add", "sub", "mul", "xor", "xor", "and", "or"))
            operands = [left, self.pick(type_, literal=0.3)]
            random.shuffle(operands)
            flags = self.maybe(random.choice((" nuw", " nsw")), 0.05 * (opcode in ("add", "sub")))
            return self.binary(opcode, *operands, flags=flags)
        if kind < 0.82:
            amount = constant(type_, random.randrange(1, width(type_)))
            return self.binary(random.choice(("shl", "lshr", "ashr")), left, amount)
        if kind < 0.9:
            divisor = constant(type_, random.choice((2, 3, 4, 7, 10)))
            return self.binary(random.choice(("udiv", "sdiv", "urem", "srem")), left, divisor)
        return self.let(type_, f"select {self.condition()}, {left}, {self.pick(type_)}")

    def binary(self, opcode: str, left: Value, right: Value, flags: str = "") -> Value:
        value = self.let(left.type, f"{opcode}{flags} {left}, {right.name}")
        value.source = (opcode, left, right)
        return value

    def as_integer(self, value: Value) -> Value:
        if value.type in INTEGERS:
            return value
        if value.type == RECORD:
            field = self.random.randrange(len(FIELDS))
            return self.let(FIELDS[field][0], f"extractvalue {value}, {field}")
        if SIZES[value.type] > 8:
            return self.call("i32", "llvm.vector.reduce.add.v4i32", value)
        bits = f"i{8 * SIZES[value.type]}"
        return self.let(bits, f"bitcast {value} to {bits}")

    def digest(self, first: int, total: Value | None = None) -> Value:
        """Fold the unused values from `first` on into an i32, so that a wrong one shows."""
        for value in [value for value in self.values[first:] if not value.used][-4:]:
            value.used = True
            part = self.resize(self.as_integer(value), "i32")
            total = self.binary("add", total, part) if total else part
        return total or self.pick("i32")

    def arithmetic(self, opcode: str, left: Value, right: Value) -> Value:
        """add, sub or mul of bounded values, with the wrap flags that hold."""
        assert left.bounds and right.bounds
        ends = [
            a + b if opcode == "add" else a - b if opcode == "sub" else a * b for a in left.bounds for b in right.bounds
        ]
        unsigned = min(*ends, *left.bounds, *right.bounds) >= 0
        flags = self.maybe(" nuw", 0.4 * unsigned) + self.maybe(" nsw", 0.7)
        return self.let(left.type, f"{opcode}{flags} {left}, {right.name}", (min(ends), max(ends)))

    def affine(self) -> Value:
        """A sum of multiples of the loop counters."""
        random = self.random
        type_ = random.choice((self.unit.platform.index, self.unit.platform.index, "i32"))
        counters = random.sample(self.counters, min(len(self.counters), random.choice((1, 1, 2))))
        total = self.resize(counters[0], type_)
        if self.chance(0.8 if len(counters) > 1 else 0.25):
            scale = constant(type_, random.choice((2, 3, 8, 20, -1, -2)))
            if self.extents and self.chance(0.5):
                scale = self.resize(random.choice(self.extents), type_)
            total = self.arithmetic("mul", total, scale)
        for counter in counters[1:]:
            total = self.arithmetic("sub" if self.chance(0.15) else "add", total, self.resize(counter, type_))
        if self.chance(0.4):
            total = self.arithmetic("add", total, constant(type_, random.choice((1, 1, -1, -1, 2, -3, 40))))
        if self.extents and self.chance(0.2):
            total = self.wrapped_around(total)
        return self.resize(total, self.unit.platform.index) if self.chance(0.85) else total

    def wrapped_around(self, index: Value) -> Value:
        """Python's negative indexing."""
        moved = self.arithmetic("add", index, self.resize(self.random.choice(self.extents), index.type))
        assert index.bounds and moved.bounds
        test = self.let("i1", f"icmp slt {index}, 0")
        return self.let(index.type, f"select {test}, {moved}, {index}", (index.bounds[0], moved.bounds[1]))

    def index(self, least: int, greatest: int) -> Value:
        """An index within these limits, which include zero."""
        if self.counters and self.chance(0.85 if greatest > 32 else 0.15):
            index = self.affine()
            if index.bounds and least <= index.bounds[0] and index.bounds[1] <= greatest:
                return index
        elif self.chance(0.8):
            return constant(self.unit.platform.index, self.random.randint(max(least, -1), min(greatest, 3)))
        else:
            index = self.pick(self.random.choice(INTEGERS), literal=0)
        mask = min(7, (1 << (greatest + 1).bit_length() - 1) - 1)
        return self.let(index.type, f"and {index}, {mask}", (0, mask))

    def base(self, size: int, writes: bool) -> Pointer:
        return self.random.choice([p for p in self.pointers if p.above >= size and p.writable >= writes])

    def address(self, type_: str | None, writes: bool, size: int = 0) -> Pointer:
        """A pointer with room for `type_` (None: any), often one accessed before."""
        size = size or SIZES.get(type_ or "", 0)
        again = [p for p in self.addresses[-6:] if p.above >= size and p.writable >= writes]
        if again and self.chance(0.35):
            pointer = self.random.choice(again)
            return self.view(pointer, type_ or pointer.element)
        pointer = self.base(size or 16, writes)
        if pointer.element == RECORD and size <= 8 and self.chance(0.8):
            field = self.random.randrange(len(FIELDS))
            element, offset = FIELDS[field]
            name = self.let("", f"getelementptr inbounds {RECORD}, {pointer}, i32 0, i32 {field}").name
            pointer = replace(
                pointer,
                type=self.unit.pointer_to(element),
                name=name,
                element=element,
                align=min(pointer.align, SIZES[element]),
                above=pointer.above - offset,
            )
        elif self.chance(0.85):
            if self.chance(0.1):
                pointer = self.view(pointer, self.random.choice(INTEGERS))
            step = SIZES[pointer.element]
            greatest = max(0, pointer.above - (size or step)) // step
            pointer = self.advance(pointer, self.index(-(pointer.below // step), greatest))
        self.addresses.append(pointer)
        return self.view(pointer, type_ or pointer.element)

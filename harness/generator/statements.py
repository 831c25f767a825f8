"""Random straight-line statements: every kind of memory access, and ways for pointers to alias."""

from dataclasses import replace
from typing import NamedTuple

from harness.generator.emitter import INTEGERS, SIZES, Pointer, Unit, Value, constant
from harness.generator.expressions import Expressions

# Any pointer kept in memory, merged by a phi or passed to a function has this many writable bytes.
PASSED_ROOM = 16


class Callee(NamedTuple):
    result: str
    name: str
    struct: str  # the parameter's type and attributes, if the arguments go in a struct


class Statements(Expressions):
    def __init__(self, unit: Unit, types: list[str]) -> None:
        super().__init__(unit, types)
        self.cells: list[str] = []  # addresses that hold a passed pointer
        self.callees: list[Callee] = []
        self.passed_type = unit.pointer_to("i32")
        self.context_type = f"{{ {self.passed_type}, {self.passed_type}, i32 }}"
        self._context = ""

    def _any_type(self) -> str | None:
        return self.random.choice(self.types) if self.chance(0.25) else None

    def _align(self, pointer: Pointer) -> int:
        return min(pointer.align, SIZES[pointer.element])

    def read(self, pointer: Pointer, volatile: str = "") -> Value:
        return self.let(pointer.element, f"load {volatile}{pointer.element}, {pointer}, align {self._align(pointer)}")

    def write(self, value: Value, pointer: Pointer, volatile: str = "") -> None:
        self.do(f"store {volatile}{value}, {pointer}, align {self._align(pointer)}")

    def load(self, volatile: str = "") -> None:
        self.keep(self.read(self.address(self._any_type(), writes=False), volatile))

    def store(self, volatile: str = "") -> None:
        pointer = self.address(self._any_type(), writes=True)
        self.write(self.pick(pointer.element), pointer, volatile)

    def update(self) -> None:
        """`a[...] op= b[...]`, the shape of an accumulator."""
        pointer = self.address(None, writes=True)
        self.keep(self.read(self.address(pointer.element, writes=False)))
        self.write(self.combine(self.read(pointer)), pointer)

    def neighbour(self) -> None:
        """`a[i] = f(a[i - 1])`, or from another element close by."""
        pointer, distance = self.address(None, writes=True), self.random.choice((-1, -1, -1, 1, 1, -2))
        if min(pointer.below, pointer.above) >= 2 * SIZES[pointer.element]:
            self.write(self.combine(self.read(self.advance(pointer, constant("i32", distance)))), pointer)

    def rows(self) -> None:
        """`a[i, j] = f(a[k, j - 1])`, from the same row or another."""
        if len(self.counters) < 2:
            return
        type_, matrix = self.unit.platform.index, self.base(16, writes=True)
        row, column = (self.resize(counter, type_) for counter in self.counters[-2:])
        length = self.resize(self.extents[0], type_) if self.chance(0.6) else constant(type_, 20)
        other = self.random.choice((row, self.resize(self.extents[1], type_)))
        left = self.arithmetic("add", column, constant(type_, self.random.choice((-1, -1, 0, 1))))
        source, destination = (
            self.advance(matrix, self.arithmetic("add", self.arithmetic("mul", i, length), j))
            for i, j in ((other, left), (row, column))
        )
        if min(source.below, destination.below) >= 0 and min(source.above, destination.above) >= 16:
            self.write(self.combine(self.read(source)), destination)

    def replace_if(self) -> None:
        """`a[i] = c ? x : a[i]`"""
        pointer = self.address(None, writes=True)
        old, new = self.read(pointer), self.pick(pointer.element)
        self.write(self.let(old.type, f"select {self.condition()}, {new}, {old}"), pointer)

    def compute(self) -> None:
        self.keep(self.combine(self.pick(self.random.choice(self.types), literal=0)))

    def recompute(self) -> None:
        """An earlier expression again: without its flags, or with its operands exchanged."""
        earlier = [value.source for value in self.values if value.source]
        if earlier:
            opcode, left, right = self.random.choice(earlier)
            if opcode in ("add", "sub", "mul", "xor", "fsub") and self.chance(0.4):
                left, right = right, left
            self.keep(self.binary(opcode, left, right))

    def speculate(self) -> None:
        """An expression that may well be poison, used only where it is not, then computed without flags."""
        value = self.pick(self.random.choice(INTEGERS), literal=0)
        opcode, flag, safe = self.random.choice(
            (("shl", " nuw", "sgt"), ("add", " nuw", "sgt"), ("add", " nsw", "slt"))
        )
        amount = constant(value.type, 1 if opcode == "shl" else 100)
        flagged = self.binary(opcode, value, amount, flag)
        test = self.let("i1", f"icmp {safe} {value}, 0")
        self.keep(self.let(value.type, f"select {test}, {flagged}, {value}"))
        self.keep(self.binary(opcode, value, amount))

    def divide(self) -> None:
        """A division that is undefined for some inputs, so that it must not move ahead of its test."""
        if self.extents:
            divisor = self.random.choice(self.extents)
            self.keep(self.binary("udiv", self.pick(divisor.type), divisor))

    def ordered(self) -> None:
        kind = self.random.randrange(7)
        if kind < 2:
            (self.load, self.store)[kind]("volatile ")
            return
        pointer = self.address("i32", writes=True)
        if kind == 2 or pointer.align < 4:
            self.do("fence seq_cst")
        elif kind == 3:
            self.keep(self.let("i32", f"load atomic i32, {pointer} acquire, align 4"))
        elif kind == 4:
            self.do(f"store atomic {self.pick('i32')}, {pointer} release, align 4")
        elif kind == 5:
            operation = self.random.choice(("add", "xchg", "xor", "umax", "min"))
            self.keep(self.let("i32", f"atomicrmw {operation} {pointer}, {self.pick('i32')} monotonic"))
        else:
            expected = self.read(pointer) if self.chance(0.6) else self.pick("i32")
            pair = self.let("{ i32, i1 }", f"cmpxchg {pointer}, {expected}, {self.pick('i32')} monotonic monotonic")
            self.keep(self.let("i32", f"extractvalue {pair}, 0"))

    def block_move(self) -> None:
        size = self.random.choice((2, 4, 6, 8, 12, 16))
        length = constant("i64", size)
        if self.chance(0.15):
            length = self.let("i64", f"urem {self.pick('i64')}, {size + 1}")
        destination = self.address("i8", writes=True, size=size)
        suffix = "p0i8" if self.unit.typed else "p0"
        if self.chance(0.35):
            self.call("void", f"llvm.memset.{suffix}.i64", destination, self.pick("i8", 0.6), length, "i1 false")
        else:
            source = self.address("i8", writes=False, size=size)
            name = self.random.choice(("memcpy", "memmove"))
            self.call("void", f"llvm.{name}.{suffix}.{suffix}.i64", destination, source, length, "i1 false")

    def _mask(self) -> Value:
        if self.chance(0.5):
            lanes = self.random.choice(("0000", "1000", "1100", "1100", "1110", "1010", "0011", "1111"))
            return Value("<4 x i1>", f"<{', '.join('i1 true' if on == '1' else 'i1 false' for on in lanes)}>")
        return self.let("<4 x i1>", f"bitcast {self.resize(self.pick('i8'), 'i4')} to <4 x i1>")

    def masked(self) -> None:
        """A few sub-vector accesses near one another, some under the same mask."""
        mask = self._mask()
        for _ in range(self.random.randint(1, 3)):
            if self.chance(0.4):
                mask = self._mask()
            self._sub_vector(mask, writes=self.chance(0.5))

    def _sub_vector(self, mask: Value, writes: bool) -> None:
        vector = "<4 x i32>"
        form = "masked" if self.unit.typed else self.random.choice(("masked",) * 4 + ("vp", "packed", "each"))
        pointer: object = self.address(vector, writes)
        data, suffix = self.pick(vector, literal=0.3), "p0v4i32" if self.unit.typed else "p0"
        rest: tuple[object, ...] = ("i32 1", mask)
        names = ("masked.load", "masked.store")
        if form == "each":
            lanes = self.let(vector, f"and {self.pick(vector)}, <i32 3, i32 3, i32 3, i32 3>")
            pointer = self.let("<4 x ptr>", f"getelementptr i32, {pointer}, {lanes}")
            names, suffix = ("masked.gather", "masked.scatter"), "v4p0"
        elif form == "packed":
            names, suffix, rest = ("masked.expandload", "masked.compressstore"), "", (mask,)
        elif form == "vp":
            pointer = str(pointer).replace(" ", " align 1 ")
            names, rest = ("vp.load", "vp.store"), (mask, constant("i32", self.random.randint(0, 4)))
        name = f"llvm.{names[writes]}.v4i32.{suffix}".rstrip(".")
        if writes:
            self.call("void", name, data, pointer, *rest)
        elif form == "vp":
            loaded = self.call(vector, name, pointer, *rest)
            self.keep(self.let("i32", f"extractelement {loaded}, i32 0"))
        else:
            self.keep(self.call(vector, name, pointer, *rest, data))

    def passed(self) -> Pointer:
        """A pointer to hand on, through memory, a phi or a call."""
        pointer = self.base(PASSED_ROOM, True) if self.chance(0.7) else self.address("i32", True, PASSED_ROOM)
        return self.view(pointer, "i32")

    def received(self, name: str) -> Pointer:
        pointer = Pointer(self.passed_type, name, "i32", 1, 0, PASSED_ROOM)
        self.pointers.append(pointer)
        self.addresses.append(pointer)
        return pointer

    def alias(self) -> None:
        """Make another name for some memory."""
        kind, type_ = self.random.randrange(5), self.passed_type
        if kind < 3 and self.cells:
            if kind:
                self.do(f"store {self.passed()}, {self.random.choice(self.cells)}")
            self.received(self.let(type_, f"load {type_}, {self.random.choice(self.cells)}").name)
        elif kind == 3:
            index = self.unit.platform.index
            number = self.let(index, f"ptrtoint {self.passed()} to {index}")
            moved = self.binary("add", number, constant(index, 4))
            pointer = self.received(self.let(type_, f"inttoptr {moved} to {type_}").name)
            pointer.below, pointer.above = 4, PASSED_ROOM - 4
        else:
            self.received(self.let(type_, f"select {self.condition()}, {self.passed()}, {self.passed()}").name)

    def may_call(self, callees: list[Callee]) -> None:
        self.callees = callees
        if any(callee.struct for callee in callees):
            self._context = self.stack(self.context_type).name

    def fields(self, context: str) -> list[Value]:
        """The addresses in a struct of arguments."""
        start = f"getelementptr inbounds {self.context_type}, {self.unit.pointer_to(self.context_type)} {context}"
        types = (self.passed_type, self.passed_type, "i32")
        return [self.let(self.unit.pointer_to(one), f"{start}, i32 0, i32 {at}") for at, one in enumerate(types)]

    def invoke(self) -> None:
        if not self.callees:
            return
        callee = self.random.choice(self.callees)
        arguments, fields = [str(self.passed()), str(self.passed()), str(self.pick("i32"))], []
        if callee.struct:
            fields = self.fields(self._context)
            for argument, field in zip(arguments, fields, strict=True):
                self.do(f"store {argument}, {field}")
            arguments = [f"{callee.struct} {self._context}"]
        called, other = f"@{callee.name}", self.random.choice(self.callees)
        if other != callee and other._replace(name=callee.name) == callee and not self.unit.typed:
            called = self.let("ptr", f"select {self.condition()}, ptr {called}, ptr @{other.name}").name
        result = self.let("i32", f"call {callee.result} {called}({', '.join(arguments)})")
        if callee.result == "i32":
            self.keep(result)
        else:
            self.received(result.name)
        if fields and self.chance(0.4):
            self.keep(self.let("i32", f"load i32, {fields[2]}"))

    def slot(self, element: str, count: int) -> Pointer:
        """A stack slot, filled in one of the ways that front ends use."""
        type_ = f"[{count} x {element}]" if count > 1 else element
        size = SIZES[element] * count
        whole = self.stack(type_)
        pointer = self.view(replace(whole, above=size), element)
        if count == 1:
            self.write(self.pick(element), pointer)
        elif self.chance(0.4):
            self.do(f"store {type_} zeroinitializer, {whole}, align 8")
        else:
            suffix, start = "p0i8" if self.unit.typed else "p0", self.view(pointer, "i8")
            source = self.view(self.pointers[0], "i8")
            self.call("void", f"llvm.memcpy.{suffix}.{suffix}.i64", start, source, f"i64 {size}", "i1 false")
        self.pointers.append(pointer)
        self.addresses.append(pointer)
        return pointer

    def stack(self, type_: str) -> Pointer:
        space, generic = self.unit.platform.stack_space, self.unit.pointer_to(type_)
        name = self.let("", f"alloca {type_}, align 8" + (f", addrspace({space})" if space else "")).name
        if space:
            name = self.let("", f"addrspacecast {self.unit.pointer_to(type_, space)} {name} to {generic}").name
        return Pointer(generic, name, type_, 8, 0, 0)

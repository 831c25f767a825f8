"""Whole programs: a function `f` over three buffers that may overlap, and inputs for it.

A program is not always defined on its inputs. That lets it carry flags and divisions that hold only
sometimes; the interpreter finds out which inputs count.
"""

from random import Random
from typing import Any, NamedTuple

import numpy as np

from harness.generator.control import Control
from harness.generator.emitter import (
    FLOATS,
    INTEGERS,
    PLATFORMS,
    RECORD,
    SIZES,
    VECTORS,
    Pointer,
    Unit,
    Value,
    constant,
)
from harness.generator.statements import Callee

ENTRY = "f"
_ROOM = 4096  # bytes that may be accessed on each side of a buffer parameter
_SLICE = 2 * _ROOM + 1024  # the part of a buffer that is one thread's own
_GREATEST_N, _GREATEST_M = 19, 5
_BASIC = {"load": 3.0, "store": 3.0, "update": 2.0, "compute": 2.0}
_OPTIONAL = {"branch": 2.0, "loop": 2.0, "alias": 2.0, "invoke": 1.5, "masked": 1.5, "block_move": 1.5}
_OPTIONAL |= {"recompute": 1.0, "ordered": 0.7, "speculate": 0.5, "divide": 0.3, "neighbour": 0.7, "choose": 0.7}
_MODEST_TOP_BYTES = np.array([0x3F, 0x40, 0xBF, 0xC0], np.uint8)


class Program(NamedTuple):
    text: str
    inputs: list[list[Any]]
    threads: int  # 0 unless `f` is a GPU kernel


class _Function(Control):
    def variable(self, name: str, type_: str, element: str, size: int, space: int, writable: bool) -> Pointer:
        generic = self.unit.pointer_to(type_)
        if space:
            name = f"addrspacecast ({self.unit.pointer_to(type_, space)} {name} to {generic})"
            name = self.let("", f"getelementptr {type_}, {generic} {name}, i32 0").name
        return self.view(Pointer(generic, name, type_, 16, 0, size, writable), element)

    def locals(self, slots: int) -> None:
        for _ in range(slots):
            element = self.random.choice([*self.types, RECORD])
            self.slot(element, self.random.choice((1, 1, 2, 4)) if SIZES[element] > 2 else 8)
        if "alias" in self.menu and self.chance(0.7):
            table = self.stack(f"[2 x {self.passed_type}]")
            for index in range(self.random.randint(1, 2)):
                cell = self.let("", f"getelementptr inbounds {table.element}, {table}, i32 0, i32 {index}")
                self.cells.append(f"{self.unit.pointer_to(self.passed_type)} {cell.name}")
                self.do(f"store {self.passed()}, {self.cells[-1]}")
            if len(self.cells) == 2 and self.chance(0.6):
                either = self.let("i32", f"and {self.pick('i32', literal=0)}, 1")
                cell = self.let("", f"getelementptr inbounds {table.element}, {table}, i32 0, {either}")
                self.cells += [f"{self.unit.pointer_to(self.passed_type)} {cell.name}"] * 2

    def text(self, head: str) -> str:
        return "\n".join([f"define {head} {{", *self.lines, "}"])


class _Kernel(_Function):
    """Two threads, each in its own slice of every buffer except between a pair of barriers."""

    thread: Value
    mine: list[tuple[Pointer, int]]  # each writable buffer, and the elements in a slice of it

    def own_slice(self, whole: Pointer, size: int) -> Pointer:
        elements = size // SIZES[whole.element]
        offset = self.arithmetic("mul", self.thread, constant("i32", elements))
        part = self.advance(whole, self.resize(offset, "i64"))
        part.below, part.above = whole.below, whole.above - size
        self.mine.append((whole, elements))
        return part

    def barrier(self) -> None:
        # AMDGPU's barrier orders no memory by itself.
        fences = ["  fence seq_cst"] if self.unit.platform is PLATFORMS["amdgpu"] else []
        self.lines += fences
        self.call("void", self.unit.platform.barrier, attributes="convergent")
        self.lines += fences

    def exchange(self) -> None:
        if self.depth:
            return
        whole, elements = self.random.choice(self.mine)
        self.barrier()
        other = self.let("i32", f"xor {self.thread}, 1", (0, 1))
        theirs = self.advance(whole, self.arithmetic("mul", other, constant("i32", elements)))
        if self.chance(0.7):
            self.write(self.pick(theirs.element), theirs)
        else:
            self.keep(self.read(theirs))
        self.barrier()


def _callee(unit: Unit, types: list[str], name: str, callees: list[Callee]) -> tuple[str, Callee]:
    """A small function over two pointers and a number, which may come in a struct."""
    random = unit.random
    function = _Function(unit, types, {**_BASIC, "branch": 1.0, "invoke": 1.0, "loop": 0.4})
    function.may_call(callees)
    inputs = [Value(function.passed_type, "%p"), Value(function.passed_type, "%q"), Value("i32", "%x")]
    parameters, struct, fields = ", ".join(map(str, inputs)), "", []
    if function.chance(0.4):
        by_value = function.maybe(f" byval({function.context_type}) align 8", 0.3 * (not unit.platform.stack_space))
        struct = unit.pointer_to(function.context_type) + by_value
        parameters, fields = f"{struct} %context", function.fields("%context")
        inputs = [function.let(one.type, f"load {one.type}, {at}") for one, at in zip(inputs, fields, strict=True)]
    function.received(inputs[0].name)
    function.received(inputs[1].name)
    function.keep(inputs[2])
    function.statements(random.randint(1, 2))
    if fields and function.chance(0.25):
        function.do(f"store {function.pick('i32')}, {fields[2]}")
    result = function.passed() if function.chance(0.3) else function.digest(0)
    function.do(f"ret {result}")
    linkage, inlining = function.maybe("internal ", 0.7), function.maybe(" noinline", 0.6)
    text = function.text(f"{linkage}{result.type} @{name}({parameters}){inlining}")
    return text, Callee(result.type, name, struct)


def _variables(function: _Function) -> list[str]:
    """Module-level memory, added to the function's pointers."""
    random, lines = function.random, []
    kernel = function if isinstance(function, _Kernel) else None
    if function.chance(0.3):
        numbers = ", ".join(f"i32 {random.getrandbits(30)}" for _ in range(8))
        space = 4 if kernel else 0
        lines.append(f"@table = {'addrspace(4) ' if kernel else ''}constant [8 x i32] [{numbers}], align 16")
        function.pointers.append(function.variable("@table", "[8 x i32]", "i32", 32, space, writable=False))
    if kernel and function.chance(0.7):
        lines.append("@tile = internal addrspace(3) global [16 x i32] undef, align 16")
        tile = kernel.own_slice(function.variable("@tile", "[16 x i32]", "i32", 64, 3, writable=True), 32)
        whole = function.view(tile, "[8 x i32]")
        function.do(f"store [8 x i32] zeroinitializer, {whole}, align 4")
        function.pointers += [tile, tile]
    elif not kernel and function.chance(0.4):
        lines.append(f"@state = {function.maybe('internal ', 0.5)}global [8 x i32] zeroinitializer, align 16")
        function.pointers.append(function.variable("@state", "[8 x i32]", "i32", 32, 0, writable=True))
    return lines


def _inputs(random: Random, elements: list[str], exclusive: int | None, threads: int) -> list[list[Any]]:
    span = _SLICE * max(threads, 1)
    arena = np.frombuffer(bytearray(random.randbytes(3 * span)), np.uint8)
    if any(element in FLOATS for element in elements):
        arena[3::4] = _MODEST_TOP_BYTES[arena[3::4] & 3]
    inputs = []
    for attempt in range(4):
        n = random.choice(((9, 17, _GREATEST_N), (2, 3, 5, 8), (0, 1, 2), (4, 6, 9))[attempt])
        m = random.randint(0 if attempt == 2 else 2, _GREATEST_M)
        buffers = []
        for position, element in enumerate(elements):
            apart = attempt == 0 or position == exclusive or random.random() < 0.2
            # Close together: the same place, an element or two off, or just at the edge.
            near = random.choice((0, 0, 1, 2, m, n - 1, n, n + 1)) * random.choice((1, -1)) * SIZES[element]
            shared = 0 if exclusive != 0 else 1
            start = (position if apart else shared) * span + _ROOM + 512 + (0 if apart else near)
            buffers.append(arena[start:])
        extra = [np.zeros(threads, np.int32)] if threads else []
        inputs.append([*buffers, n, m, random.getrandbits(32), *extra])
    random.shuffle(inputs)
    return inputs


def generate(seed: int | str, target: str | None = None) -> Program:
    random = Random(seed)
    drawn = random.choice(("x86",) * 4 + ("arm", "arm", "aarch64", "mips", "generic", "nvptx", "nvptx", "amdgpu"))
    platform = PLATFORMS[target or drawn]
    unit = Unit(random, platform, typed=random.random() < 0.25)
    threads = 2 if platform.kernel else 0
    # Each program draws its own few types and kinds of statement, so that they meet often.
    regular = random.random() < 0.4
    dense = regular and random.random() < 0.4
    types = random.sample([*INTEGERS, "i32", *FLOATS], 1 if regular else 2)
    elements = [random.choice(types) for _ in range(3)]
    if regular:
        menu = {"update": 5.0, "load": 2.0, "store": 2.0, "branch": 0.6, "divide": 0.2}
        menu |= {"neighbour": 1.5, "replace_if": 1.0, "choose": 0.5}
        menu = {"rows": 4.0, "update": 1.0, "replace_if": 0.5} if dense else menu | {"rows": 1.0}
    else:
        menu = _BASIC | dict(random.sample(list(_OPTIONAL.items()), 4))
        types += random.sample([*VECTORS, RECORD], random.randrange(2))
    parts: list[str] = []
    callees: list[Callee] = []
    for number in range(random.randint(1, 3) if "invoke" in menu else 0):
        text, callee = _callee(unit, types, f"g{number}", callees[:])
        parts.append(text)
        callees.append(callee)

    function = _Kernel(unit, types, menu | {"exchange": 1.0}) if threads else _Function(unit, types, menu)
    function.regular, function.dense = regular, dense
    function.may_call(callees)
    buffers = [
        Pointer(unit.pointer_to(element), f"%{name}", element, SIZES[element], _ROOM, _ROOM)
        for name, element in zip("abc", elements, strict=True)
    ]
    exclusive = random.randrange(3) if function.chance(0.2) else None
    parameters = [f"{b.type} {'noalias ' * (i == exclusive)}{b.name}" for i, b in enumerate(buffers)]
    function.extents = [Value(platform.index, "%n", (0, _GREATEST_N)), Value("i32", "%m", (0, _GREATEST_M))]
    parameters += [*map(str, function.extents), str(function.keep(Value("i32", "%x", used=regular)))]
    if isinstance(function, _Kernel):
        function.thread, function.mine = function.call("i32", platform.thread_id), []
        function.thread.bounds = (0, 1)
        for buffer in buffers:
            buffer.above += _SLICE
        buffers = [function.own_slice(buffer, _SLICE) for buffer in buffers]
    function.pointers += buffers
    if regular:
        function.loop()
    else:
        parts += _variables(function)
        function.locals(random.choice((0, 1, 1, 2, 3)))
        function.statements(random.randint(5, 9))
    result = function.digest(0)
    if isinstance(function, _Kernel):
        out = Pointer(unit.pointer_to("i32"), "%out", "i32", 4, 0, 4 * threads)
        function.write(result, function.advance(out, function.thread))
        function.do("ret void")
        parts.append(function.text(f"{platform.kernel} void @{ENTRY}({', '.join(parameters)}, {out}) convergent"))
    else:
        function.do(f"ret {result}")
        processor = random.choice(("", *platform.processors))
        parts.append(function.text(f"i32 @{ENTRY}({', '.join(parameters)}) {processor}".rstrip()))
    return Program(unit.text(parts), _inputs(random, elements, exclusive, threads), threads)

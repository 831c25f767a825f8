"""Writes a function's text in either pointer dialect, and knows which values dominate the current block."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

INTEGERS = ("i8", "i16", "i32", "i64")
FLOATS = ("float", "double")
VECTORS = ("<4 x i32>", "<2 x i32>", "<4 x i16>")
RECORD = "{ i32, i8, i16, i64 }"
SIZES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "float": 4, "double": 8, RECORD: 16}
SIZES |= {"<4 x i32>": 16, "<2 x i32>": 8, "<4 x i16>": 8}


class Platform(NamedTuple):
    triple: str
    layout: str
    index: str = "i64"
    kernel: str = ""  # the calling convention of a kernel
    thread_id: str = ""
    barrier: str = ""
    stack_space: int = 0
    processors: tuple[str, ...] = ()  # attributes that a function may have


_AVX2 = '"target-cpu"="haswell" "target-features"="+avx,+avx2"'
_AVX512 = '"target-cpu"="skylake-avx512" "target-features"="+avx,+avx2,+avx512f,+avx512vl"'

PLATFORMS = {
    "x86": Platform(
        "x86_64-unknown-linux-gnu", "e-m:e-i64:64-i128:128-f80:128-n8:16:32:64-S128", processors=(_AVX2, _AVX512)
    ),
    "aarch64": Platform("aarch64-unknown-linux-gnu", "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
    "arm": Platform(
        "thumbv7em-none-eabi",
        "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
        "i32",
        processors=('"target-cpu"="cortex-m0"',),
    ),
    "mips": Platform("mipsel-unknown-linux-gnu", "e-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64", "i32"),
    "generic": Platform("riscv64-unknown-linux-gnu", "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"),
    "nvptx": Platform(
        "nvptx64-nvidia-cuda",
        "e-i64:64-i128:128-v16:16-v32:32-n16:32:64",
        kernel="ptx_kernel",
        thread_id="llvm.nvvm.read.ptx.sreg.tid.x",
        barrier="llvm.nvvm.barrier0",
    ),
    "amdgpu": Platform(
        "amdgcn-amd-amdhsa",
        "e-p:64:64-p1:64:64-p3:32:32-p4:64:64-p5:32:32-i64:64-n32:64-S32-A5-G1",
        kernel="amdgpu_kernel",
        thread_id="llvm.amdgcn.workitem.id.x",
        barrier="llvm.amdgcn.s.barrier",
        stack_space=5,
    ),
}


@dataclass(eq=False)
class Value:
    type: str
    name: str
    bounds: tuple[int, int] | None = None  # least and greatest, as signed numbers
    used: bool = False
    source: tuple[str, "Value", "Value"] | None = None  # opcode and operands, to compute it again

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


@dataclass(eq=False)
class Pointer:
    type: str
    name: str
    element: str
    align: int
    below: int  # bytes known to be accessible before it
    above: int  # and from it on
    writable: bool = True

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


@dataclass
class Unit:
    """What the functions of one module share."""

    random: Random
    platform: Platform
    typed: bool
    declarations: dict[str, str] = field(default_factory=dict)

    def pointer_to(self, element: str, space: int = 0) -> str:
        suffix = f" addrspace({space})" if space else ""
        return f"{element}{suffix}*" if self.typed else f"ptr{suffix}"

    def text(self, parts: list[str]) -> str:
        head = [f'target datalayout = "{self.platform.layout}"', f'target triple = "{self.platform.triple}"']
        return "\n".join([*head, *parts, *self.declarations.values()]) + "\n"


def constant(type_: str, number: int) -> Value:
    half = 1 << (width(type_) - 1)
    number = (number + half) % (2 * half) - half
    return Value(type_, str(number), (number, number))


def width(type_: str) -> int:
    return int(type_[1:])


class Emitter:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.random = unit.random
        self.lines = ["entry:"]
        self.block = "entry"
        self.values: list[Value] = []
        self.pointers: list[Pointer] = []
        self.addresses: list[Pointer] = []  # pointers already accessed
        self.counters: list[Value] = []  # induction variables of the enclosing loops
        self._names = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def maybe(self, text: str, probability: float) -> str:
        return text if self.chance(probability) else ""

    def fresh(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def do(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def let(self, type_: str, text: str, bounds: tuple[int, int] | None = None) -> Value:
        name = self.fresh("%v")
        self.do(f"{name} = {text}")
        return Value(type_, name, bounds)

    def keep(self, value: Value) -> Value:
        self.values.append(value)
        return value

    def call(self, result: str, name: str, *arguments: object, attributes: str = "") -> Value:
        """Call an intrinsic. An argument is a value, or text that starts with a one-word type."""
        types = ", ".join(getattr(argument, "type", None) or str(argument).split()[0] for argument in arguments)
        self.unit.declarations[name] = f"declare {result} @{name}({types}) {attributes}".rstrip()
        text = f"call {result} @{name}({', '.join(map(str, arguments))})"
        if result != "void":
            return self.let(result, text)
        self.do(text)
        return Value("void", "")

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.block = label

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forget afterwards what is defined inside, since it does not dominate what follows."""
        pools = (self.values, self.pointers, self.addresses, self.counters)
        sizes = [len(pool) for pool in pools]
        yield
        for pool, size in zip(pools, sizes, strict=True):
            del pool[size:]

    def resize(self, value: Value, type_: str) -> Value:
        """Convert between integer types, keeping the number whenever its bounds are known and fit."""
        if value.type == type_:
            return value
        bounds = value.bounds
        if width(type_) < width(value.type):
            half = 1 << (width(type_) - 1)
            fits = bounds and -half <= bounds[0] and bounds[1] < half
            return self.let(type_, f"trunc {value} to {type_}", bounds if fits else None)
        opcode = "sext" if (bounds and bounds[0] < 0) or self.chance(0.5) else "zext"
        if not bounds and value.type == "i8":
            bounds = (-128, 127) if opcode == "sext" else (0, 255)
        return self.let(type_, f"{opcode} {value} to {type_}", bounds)

    def view(self, pointer: Pointer, element: str) -> Pointer:
        type_, name = self.unit.pointer_to(element), pointer.name
        if type_ != pointer.type:
            name = self.let(type_, f"bitcast {pointer} to {type_}").name
        return replace(pointer, type=type_, name=name, element=element)

    def advance(self, pointer: Pointer, index: Value) -> Pointer:
        assert index.bounds
        size = SIZES[pointer.element]
        below, above = pointer.below + index.bounds[0] * size, pointer.above - index.bounds[1] * size
        flags = self.maybe("inbounds ", 0.7 if below >= 0 and above >= 0 else 0)
        name = self.let("", f"getelementptr {flags}{pointer.element}, {pointer}, {index}").name
        return replace(pointer, name=name, align=min(pointer.align, size), below=below, above=above)

"""Calls to functions that the module only declares: LLVM's target-independent intrinsics and C's mathematics.

Operand positions are stated here again, not taken from `inst.accesses`, which is among the things on trial.
"""

import re
from functools import reduce
from typing import NamedTuple

from harness.machine import floats, integers
from harness.machine.memory import Space
from harness.machine.threads import State
from harness.machine.values import (
    Bits,
    Fault,
    Operation,
    Poison,
    Shape,
    defined,
    insert,
    join,
    lanewise,
    propagating,
    reinterpret,
    split,
)

_TYPE_SUFFIX = re.compile(r"(\.(v\d+)?([ifp]\d+|bf16)\w*)+$")
_NO_EFFECT = ("dbg.", "donothing", "prefetch", "sideeffect", "invariant.")


class Signature(NamedTuple):
    name: str
    result: Shape
    shapes: list[Shape]
    spaces: list[Space]  # meaningful for pointers and vectors of them
    aligns: list[int]  # from `align` attributes
    field_offsets: list[int]  # in bits, of a result that is a struct

    @property
    def stem(self) -> str:
        """The name without `llvm.` and the mangled types."""
        return _TYPE_SUFFIX.sub("", self.name.removeprefix("llvm."))


def atomic_update(name: str, shape: Shape, strict: bool) -> Operation:
    """The new value that `atomicrmw NAME` makes of the old one and its operand."""
    ones = (1 << shape.width) - 1
    special: dict[str, Operation] = {
        "nand": lambda old, value: ~(old & value) & ones,
        "uinc_wrap": lambda old, limit: 0 if old >= limit else old + 1,
        "udec_wrap": lambda old, limit: limit if old == 0 or old > limit else old - 1,
    }
    if name == "xchg":
        return lambda _, value: value
    if name[0] == "f":
        update = floats.operation(name, floats.format_of(shape.float_name, strict), 2)
    elif name in integers.BINARY:
        update = integers.binary(name, shape.width)
    else:
        update = special.get(name) or integers.intrinsic(f"s{name}" if len(name) == 3 else name, shape.width)
    assert update, name
    return lanewise(propagating(update), shape, [shape, shape])


def lookup(call: Signature, state: State) -> Operation | None:
    stem = call.stem
    if stem.startswith(_NO_EFFECT):
        return lambda *_: 0
    if stem.startswith("lifetime."):
        return lambda *operands: _forget(state, operands[-1], call.spaces[-1])
    if stem.startswith(("memcpy", "memmove", "memset")):
        return _block_move(call, state)
    if stem.startswith(("masked.", "vp.load", "vp.store")):
        return _sub_vector(call, state)
    if stem.startswith("vector.reduce."):
        return _reduction(call, state)
    if stem.endswith(".with.overflow"):
        return _with_overflow(call)
    if stem in ("assume", "trap", "ubsantrap"):
        return lambda *operands: _require(stem == "assume" and defined(operands[0], "an assumption"), stem)
    if call.result.float_name:
        scalar = mathematics(call.name if stem == call.name else stem, call, state)
    else:
        scalar = integers.intrinsic(stem, call.result.width) if call.result.width else None
    return scalar and lanewise(propagating(scalar), call.result, call.shapes)


def mathematics(name: str, call: Signature, state: State) -> Operation | None:
    if any(shape.float_name != call.result.float_name for shape in call.shapes):
        return None
    form, arity = floats.format_of(call.result.float_name, state.strict), len(call.shapes)
    return floats.operation(name, form, arity) or floats.operation(name.removesuffix("f"), form, arity)


def _require(holds: int, name: str) -> None:
    if not holds:
        raise Fault(f"llvm.{name} fired")


def _forget(state: State, pointer: Bits, space: Space) -> None:
    if type(pointer) is not Poison and (slot := state.memory.find(pointer + space.window)):
        state.forget(slot)


def _block_move(call: Signature, state: State) -> Operation:
    memory, stem = state.memory, call.stem

    def move(destination: Bits, source: Bits, length: Bits, *_: Bits) -> None:
        size = defined(length, "a length")
        if size > 1 << 26:
            raise Fault(f"{stem} of {size} bytes")
        if not size:
            return
        if stem.startswith("memset"):
            value = source if type(source) is Poison else int.from_bytes(bytes([source]) * size, "little")
        else:
            value = memory.load(source, call.spaces[1], size, call.aligns[1])
        memory.store(destination, call.spaces[0], size, value, call.aligns[0])
        if stem.startswith("memcpy"):
            distance = destination + call.spaces[0].window - source - call.spaces[1].window
            if 0 < abs(distance) < size:
                raise Fault("memcpy between ranges that overlap")

    return move


def _sub_vector(call: Signature, state: State) -> Operation:
    memory, stem = state.memory, call.stem
    writes = stem.endswith(("store", "scatter"))
    shape, space = call.shapes[0] if writes else call.result, call.spaces[writes]
    pointers, size = call.shapes[writes], shape.width // 8
    mask_at = max(i for i, s in enumerate(call.shapes[: None if writes else -1]) if s.lanes and s.width == 1)
    packed, predicated = stem.endswith(("expandload", "compressstore")), stem.startswith("vp.")

    def access(*operands: Bits) -> Bits:
        mask, pointer = defined(operands[mask_at], "a mask"), operands[writes]
        if predicated:
            mask &= (1 << defined(operands[-1], "a vector length")) - 1
        active = [lane for lane in range(shape.lanes) if mask >> lane & 1]
        # LLVM 22 moved the alignment from an operand to an attribute.
        align = operands[mask_at - 1] if mask_at > writes + 1 else call.aligns[writes]
        if pointers.lanes:
            addresses = [split(pointer, pointers)[lane] for lane in active]
        else:
            if active and defined(pointer, "the address") % align:
                raise Fault(f"the address is not aligned to {align}")
            addresses = [pointer + size * step for step in (range(len(active)) if packed else active)]
        align = min(align, size)
        data = Poison("a disabled lane") if predicated and not writes else operands[0 if writes else -1]
        lanes = split(data, shape)
        for lane, address in zip(active, addresses, strict=True):
            if writes:
                memory.store(address, space, size, lanes[lane], align)
            else:
                lanes[lane] = reinterpret(memory.load(address, space, size, align), Shape(shape.width))
        return join(lanes, shape)

    return access


def _reduction(call: Signature, state: State) -> Operation:
    name = call.stem.removeprefix("vector.reduce.")
    step = atomic_update(name, call.result, state.strict)
    return lambda *operands: reduce(step, [*operands[:-1], *split(operands[-1], call.shapes[-1])])


def _with_overflow(call: Signature) -> Operation | None:
    width, lanes = call.shapes[0][:2]
    exact, least, greatest = integers.exact_result(call.stem[:4], width)

    def checked(a: int, b: int) -> Bits:
        result = exact(a, b)
        return insert(result & ((1 << width) - 1), call.field_offsets[1], 1, not least <= result <= greatest)

    return None if lanes else propagating(checked)

"""Python values as a function's arguments.

An array is a pointer into a private copy of the memory that it views, so views of one array overlap. A list
is a C struct, which also serves as a table of pointers; inside it a plain int is an `int` and a plain float a
`float`, and a NumPy scalar has its own type.
"""

import ctypes
from typing import Any

import numpy as np

from harness.machine import floats
from harness.machine.memory import Allocation, Memory
from harness.machine.values import Bits, Shape


def _owner(array: Any) -> Any:
    """The outermost array that this one views."""
    base = array
    while (base := getattr(base, "base", None)) is not None:
        if isinstance(base, np.ndarray):
            array = base
    return array


class Arguments:
    def __init__(self, memory: Memory, pointer_size: int) -> None:
        self._memory = memory
        self._pointer_size = pointer_size
        self.buffers: dict[int, tuple[Any, Allocation]] = {}

    def address(self, value: Any, name: str) -> int:
        """The value as a pointer to global memory."""
        if value is None or isinstance(value, int):
            return value or 0
        if isinstance(value, list):
            return self._memory.allocate(name, "global", self.pack(value, name)[0], 256).start
        owner = _owner(value)
        if id(owner) not in self.buffers:
            data = bytearray(ctypes.string_at(owner.ctypes.data, owner.nbytes))
            self.buffers[id(owner)] = (owner, self._memory.allocate(name, "global", data, 256))
        return self.buffers[id(owner)][1].start + int(value.ctypes.data - owner.ctypes.data)

    def pack(self, value: Any, name: str) -> tuple[bytearray, int]:
        """The value's bytes as C lays them out, and their alignment."""
        if isinstance(value, list):
            data, strictest = bytearray(), 1
            for position, member in enumerate(value):
                part, align = self.pack(member, f"{name}[{position}]")
                data += bytes(-len(data) % align) + part
                strictest = max(strictest, align)
            return data + bytes(-len(data) % strictest), strictest
        if value is None or isinstance(value, np.ndarray):
            raw = self.address(value, name).to_bytes(self._pointer_size, "little")
        elif isinstance(value, np.generic):
            raw = value.tobytes()
        else:
            raw = (np.float32 if isinstance(value, float) else np.int32)(value).tobytes()
        return bytearray(raw), len(raw)

    def direct(self, value: Any, shape: Shape, name: str) -> Bits:
        """The value as a parameter that is not a pointer."""
        if isinstance(value, list):
            return int.from_bytes(self.pack(value, name)[0], "little")
        if isinstance(value, np.ndarray):
            return self.address(value, name)
        if shape.float_name:
            return floats.format_of(shape.float_name, False).encode(float(value))
        return int(value) & ((1 << shape.width) - 1)

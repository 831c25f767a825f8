"""The data layout: how large and how aligned each type is."""

from __future__ import annotations

from typing import Final

from lodestore.ir.errors import UsageError
from lodestore.ir.types import (
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    RawType,
    StructType,
    Type,
    VectorType,
    int_type,
    scalar_bits,
)

# LLVM's defaults, in bits.
_DEFAULTS: Final = "e-p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128"


def align_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def alignment_at(alignment: int, offset: int) -> int:
    """The alignment of an address `offset` bytes from one that has `alignment`."""
    return alignment if offset == 0 else min(alignment, offset & -offset)


def _power_of_two_above(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()


class _Shape:
    __slots__ = ("align", "offsets", "size")

    def __init__(self, size: int, align: int, offsets: list[int]) -> None:
        self.size = size
        self.align = align
        self.offsets = offsets


class DataLayout:
    """Raises ValueError if `text` is malformed. Sizes are in bytes, and only for types that `is_sized`."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.big_endian = False
        self.stack_space = 0
        self.program_space = 0
        self.globals_space = 0
        #: Spaces whose pointers must not be turned into integers and back.
        self.non_integral: set[int] = set()
        self._pointers: dict[int, tuple[int, int, int]] = {}
        self._alignments: dict[str, dict[int, int]] = {"i": {}, "f": {}, "v": {}}
        self._aggregate_align = 1
        self._shapes: dict[Type, _Shape | None] = {}
        for item in f"{_DEFAULTS}-{text}".split("-") if text else _DEFAULTS.split("-"):
            try:
                self._read(item)
            except (ValueError, IndexError):
                raise ValueError(f"malformed data layout item '{item}'") from None

    def _read(self, item: str) -> None:
        letter = item[0]
        head, *rest = item[1:].split(":")
        if letter in "eE":
            self.big_endian = letter == "E"
        elif letter == "p":
            number = head.partition("(")[0].lstrip("uen")
            space = int(number or 0)
            bits = int(rest[0])
            index_bits = int(rest[3]) if len(rest) > 3 else bits
            if bits <= 0 or index_bits <= 0:
                raise ValueError
            self._pointers[space] = (bits, max(int(rest[1]) // 8, 1), index_bits)
            if head.startswith(("u", "e")):
                self.non_integral.add(space)
        elif item.startswith("ni:"):
            self.non_integral.update(map(int, rest))
        elif letter in "ifv" and item != "ve":
            self._alignments[letter][int(head)] = max(int(rest[0]) // 8, 1)
        elif letter == "a":
            self._aggregate_align = max(int(rest[0]) // 8, 1)
        elif letter == "A":
            self.stack_space = int(head)
        elif letter == "P":
            self.program_space = int(head)
        elif letter == "G":
            self.globals_space = int(head)
        elif letter not in "SsmnFv":
            raise ValueError

    def pointer_bits(self, space: int = 0) -> int:
        return self._pointers.get(space, self._pointers[0])[0]

    def index_type(self, space: int = 0) -> IntType:
        """The integer type in which addresses in `space` are computed."""
        return int_type(self._pointers.get(space, self._pointers[0])[2])

    def is_sized(self, type: Type) -> bool:
        """Whether the size is a constant: not for scalable vectors, opaque structs and target types."""
        return self._shape_or_none(type) is not None

    def bit_size(self, type: Type) -> int:
        """The bits that hold the value, which for `i1` or `<3 x i4>` are fewer than those stored."""
        if isinstance(type, VectorType):
            return type.count * self.bit_size(type.element)
        if isinstance(type, PointerType):
            return self.pointer_bits(type.space)
        return scalar_bits(type) or 8 * self._shape(type).size

    def store_size(self, type: Type) -> int:
        """The bytes that a store of `type` may write."""
        return self._shape(type).size

    def alloc_size(self, type: Type) -> int:
        """The distance between two of `type` in an array."""
        shape = self._shape(type)
        return align_up(shape.size, shape.align)

    def align_of(self, type: Type) -> int:
        """The ABI alignment."""
        return self._shape(type).align

    def offset_of(self, aggregate: Type, index: int) -> int:
        """Where a field or an element starts, as getelementptr counts."""
        if isinstance(aggregate, (ArrayType, VectorType)):
            return index * self.alloc_size(aggregate.element)
        return self._shape(aggregate).offsets[index]

    def _shape(self, type: Type) -> _Shape:
        shape = self._shape_or_none(type)
        if shape is None:
            raise UsageError(f"type {type} has no fixed size")
        return shape

    def _shape_or_none(self, type: Type) -> _Shape | None:
        shape = self._shapes.get(type)
        if shape is None and type not in self._shapes:
            self._shapes[type] = None  # so that a struct which holds itself has no size
            shape = self._shapes[type] = self._measure(type)
        return shape

    def _measure(self, type: Type) -> _Shape | None:
        if isinstance(type, PointerType):
            bits, align, _ = self._pointers.get(type.space, self._pointers[0])
            return _Shape((bits + 7) // 8, align, [])
        if isinstance(type, (IntType, RawType)):
            table = self._alignments["i"]
            width = min([width for width in table if width >= type.bits], default=max(table))
            return _Shape((type.bits + 7) // 8, table[width], [])
        if isinstance(type, FloatType) or (isinstance(type, VectorType) and not type.scalable):
            if isinstance(type, VectorType) and not self.is_sized(type.element):
                return None
            bits = self.bit_size(type)
            size = (bits + 7) // 8
            table = self._alignments["f" if isinstance(type, FloatType) else "v"]
            return _Shape(size, table.get(bits, _power_of_two_above(size)), [])
        if isinstance(type, ArrayType) and self.is_sized(type.element):
            return _Shape(type.count * self.alloc_size(type.element), self.align_of(type.element), [])
        if isinstance(type, StructType) and not type.opaque and all(map(self.is_sized, type.fields)):
            return self._measure_struct(type)
        return None

    def _measure_struct(self, type: StructType) -> _Shape:
        size = 0
        align = 1
        offsets = []
        for field in type.fields:
            if not type.packed:
                size = align_up(size, self.align_of(field))
                align = max(align, self.align_of(field))
            offsets.append(size)
            size += self.alloc_size(field)
        return _Shape(align_up(size, align), align if type.packed else max(align, self._aggregate_align), offsets)

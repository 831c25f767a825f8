"""LLVM's types. They are interned: build them with the functions here and compare them with `is`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, TypeVar, cast

if TYPE_CHECKING:
    from lodestore.ir.constants import Constant


class Scope:
    """Where types and constants are interned. What mentions a module's names dies with that module."""

    __slots__ = ("constants", "types")

    def __init__(self) -> None:
        self.types: dict[str, Type] = {}
        self.constants: dict[str, Constant] = {}


SHARED: Final = Scope()


class Type:
    """A type; on its own, one without parts (`void`, `label`, `token`, a target extension type)."""

    __slots__ = ("constants", "scope", "space", "text")

    def __init__(self, text: str, scope: Scope = SHARED, space: int = -1) -> None:
        self.text: Final = text
        self.scope: Final = scope
        #: The address space of a pointer or of a vector of pointers; -1 for all other types.
        self.space: Final = space
        self.constants: Final[dict[str, Constant]] = {}

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<type {self.text}>"

    @property
    def scalar(self) -> Type:
        """The type of one lane of a vector; any other type itself."""
        return self

    def with_scalar(self, scalar: Type) -> Type:
        """`scalar` in the shape of this type: a vector of it if this is a vector."""
        return scalar

    def in_space(self, space: int) -> Type:
        """This pointer, or vector of pointers, in another address space."""
        pointer = self.scalar
        assert isinstance(pointer, PointerType)
        return self.with_scalar(pointer_type(space, pointer.pointee))

    def member(self, index: int) -> Type | None:
        """The type of a field or element, or None if there is none at `index`."""
        return None

    @property
    def is_aggregate(self) -> bool:
        return False


class IntType(Type):
    __slots__ = ("bits", "mask")

    def __init__(self, bits: int) -> None:
        super().__init__(f"i{bits}")
        self.bits: Final = bits
        self.mask: Final[int] = (1 << bits) - 1


class FloatType(Type):
    __slots__ = ("bits",)

    def __init__(self, text: str, bits: int) -> None:
        super().__init__(text)
        self.bits: Final = bits


class RawType(Type):
    """Bits without arithmetic: the byte types (`b8`) and x86's register types."""

    __slots__ = ("bits",)

    def __init__(self, text: str, bits: int) -> None:
        super().__init__(text)
        self.bits: Final = bits


class PointerType(Type):
    """`pointee` is None for an opaque pointer."""

    __slots__ = ("pointee",)

    def __init__(self, text: str, space: int, pointee: Type | None) -> None:
        super().__init__(text, SHARED if pointee is None else pointee.scope, space)
        self.pointee: Final = pointee


class VectorType(Type):
    __slots__ = ("count", "element", "scalable")

    def __init__(self, text: str, count: int, element: Type, scalable: bool) -> None:
        super().__init__(text, element.scope, element.space)
        self.count: Final = count
        self.element: Final = element
        self.scalable: Final = scalable

    @property
    def scalar(self) -> Type:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return vector_type(self.count, scalar, self.scalable)

    def member(self, index: int) -> Type | None:
        return self.element if 0 <= index < self.count else None


class ArrayType(Type):
    __slots__ = ("count", "element")

    def __init__(self, text: str, count: int, element: Type) -> None:
        super().__init__(text, element.scope)
        self.count: Final = count
        self.element: Final = element

    def member(self, index: int) -> Type | None:
        return self.element if 0 <= index < self.count else None

    @property
    def is_aggregate(self) -> bool:
        return True


class StructType(Type):
    """A literal or a named struct. A named one is `opaque` until its fields are known."""

    __slots__ = ("fields", "opaque", "packed")

    def __init__(self, text: str, scope: Scope, fields: list[Type], packed: bool, opaque: bool) -> None:
        super().__init__(text, scope)
        self.fields = fields
        self.packed = packed
        self.opaque = opaque

    def member(self, index: int) -> Type | None:
        return self.fields[index] if 0 <= index < len(self.fields) else None

    @property
    def is_aggregate(self) -> bool:
        return True


class FunctionType(Type):
    __slots__ = ("parameters", "result", "variadic")

    def __init__(self, text: str, result: Type, parameters: list[Type], variadic: bool) -> None:
        super().__init__(text, _scope_of([result, *parameters]))
        self.result: Final = result
        self.parameters: Final = parameters
        self.variadic: Final = variadic


_T = TypeVar("_T", bound=Type)


def _scope_of(parts: Sequence[Type]) -> Scope:
    for part in parts:
        if part.scope is not SHARED:
            return part.scope
    return SHARED


def _intern(made: _T) -> _T:
    return cast("_T", made.scope.types.setdefault(made.text, made))


def int_type(bits: int) -> IntType:
    known = SHARED.types.get(f"i{bits}")
    return known if isinstance(known, IntType) else _intern(IntType(bits))


def byte_type(bits: int) -> RawType:
    return _intern(RawType(f"b{bits}", bits))


def target_type(text: str, parameters: Sequence[Type]) -> Type:
    return _intern(Type(text, _scope_of(parameters)))


def pointer_type(space: int = 0, pointee: Type | None = None) -> PointerType:
    suffix = f" addrspace({space})" if space else ""
    text = "ptr" + suffix if pointee is None else pointee.text + suffix + "*"
    known = (SHARED if pointee is None else pointee.scope).types.get(text)
    return known if isinstance(known, PointerType) else _intern(PointerType(text, space, pointee))


def vector_type(count: int, element: Type, scalable: bool = False) -> VectorType:
    text = f"<{'vscale x ' if scalable else ''}{count} x {element.text}>"
    known = element.scope.types.get(text)
    return known if isinstance(known, VectorType) else _intern(VectorType(text, count, element, scalable))


def array_type(count: int, element: Type) -> ArrayType:
    text = f"[{count} x {element.text}]"
    known = element.scope.types.get(text)
    return known if isinstance(known, ArrayType) else _intern(ArrayType(text, count, element))


def braced(parts: list[str], packed: bool) -> str:
    """The spelling that struct types and struct constants share."""
    text = "{ " + ", ".join(parts) + " }" if parts else "{}"
    return f"<{text}>" if packed else text


def struct_type(fields: list[Type], packed: bool = False) -> StructType:
    text = braced([field.text for field in fields], packed)
    scope = _scope_of(fields)
    known = scope.types.get(text)
    return known if isinstance(known, StructType) else _intern(StructType(text, scope, fields, packed, False))


def function_type(result: Type, parameters: list[Type], variadic: bool = False) -> FunctionType:
    parts = [parameter.text for parameter in parameters]
    if variadic:
        parts.append("...")
    return _intern(FunctionType(f"{result.text} ({', '.join(parts)})", result, parameters, variadic))


def scalar_bits(type: Type) -> int:
    """The width of a number, or of one lane of a vector of numbers; 0 for all else."""
    scalar = type.scalar
    if isinstance(scalar, (IntType, FloatType, RawType)):
        return scalar.bits
    return 0


VOID: Final = _intern(Type("void"))
LABEL: Final = _intern(Type("label"))
METADATA: Final = _intern(Type("metadata"))
TOKEN: Final = _intern(Type("token"))
I1: Final = int_type(1)
I8: Final = int_type(8)
I16: Final = int_type(16)
I32: Final = int_type(32)
I64: Final = int_type(64)
HALF: Final = _intern(FloatType("half", 16))
BFLOAT: Final = _intern(FloatType("bfloat", 16))
FLOAT: Final = _intern(FloatType("float", 32))
DOUBLE: Final = _intern(FloatType("double", 64))
PTR: Final = pointer_type()

#: The types that are spelled as one fixed word.
KEYWORD_TYPES: Final[dict[str, Type]] = {
    type.text: type
    for type in [
        *(VOID, LABEL, METADATA, TOKEN, HALF, BFLOAT, FLOAT, DOUBLE, PTR),
        _intern(FloatType("x86_fp80", 80)),
        _intern(FloatType("fp128", 128)),
        _intern(FloatType("ppc_fp128", 128)),
        _intern(RawType("x86_mmx", 64)),
        _intern(RawType("x86_amx", 8192)),
    ]
}

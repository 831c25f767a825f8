"""Pointers taken apart into a base, scaled indices and a constant, and the objects that they may point into."""

from __future__ import annotations

from typing import Final

from lodestore.ir import (
    VOID,
    Alloca,
    Argument,
    Binary,
    Call,
    Cast,
    ConstExpr,
    ConstInt,
    DataLayout,
    Function,
    GetElementPtr,
    GlobalVariable,
    Instruction,
    IntType,
    Load,
    Phi,
    Select,
    Value,
    gep_offset,
)
from lodestore.ir.flags import DISJOINT, NSW

_MOST_TERMS: Final = 8
_INDEX_DEPTH: Final = 6
_WIDEST_OFFSET: Final = 60  # so that sums of offsets stay machine integers when compiled
_OBJECT_BUDGET: Final = 48
_NO_TERMS: Final[list[tuple[Value, int]]] = []
_ALLOCATORS: Final = frozenset(["malloc", "calloc", "aligned_alloc", "valloc"])
_MEMINFO_ALLOCATORS: Final = frozenset(
    ["NRT_MemInfo_alloc" + end for end in ["", "_safe", "_aligned", "_safe_aligned", "_dtor", "_dtor_safe"]]
)
_MEMINFO_DATA_WORD: Final = 3


def library_function(call: Call) -> str:
    """The name of the declared function that `call` calls, unless the program may give it another meaning."""
    callee = call.called_function
    if callee is None or not callee.is_declaration or call.parent is None:
        return ""
    if call.has_attribute("nobuiltin") and not call.attributes.has("builtin"):
        return ""
    name = callee.name
    caller = call.function.attributes
    return "" if caller.has('"no-builtins"') or caller.has(f'"no-builtin-{name}"') else name


def is_meminfo(value: Value) -> bool:
    """Whether `value` is a new Numba array: a header and the data that it points to, in one allocation."""
    return isinstance(value, Call) and library_function(value) in _MEMINFO_ALLOCATORS


def is_allocation(value: Value) -> bool:
    """Whether `value` is a call that returns memory which no earlier pointer reaches."""
    if not isinstance(value, Call):
        return False
    if value.result_has("noalias"):
        return True
    name = library_function(value)
    return name in _ALLOCATORS or name in _MEMINFO_ALLOCATORS


def is_local_object(value: Value) -> bool:
    """Whether, on entry to the function, no other pointer could be used to reach what `value` points to."""
    if isinstance(value, Argument):
        return value.attributes.has("noalias") or value.attributes.has("byval")
    return isinstance(value, Alloca) or is_allocation(value)


def is_identified(value: Value) -> bool:
    """Whether `value` is an object apart from every other for which this holds."""
    return isinstance(value, (GlobalVariable, Function)) or is_local_object(value)


def derived_from(pointer: Value) -> Value | None:
    """The operand of a getelementptr or of a cast between pointers."""
    if isinstance(pointer, GetElementPtr):
        return pointer.base
    if isinstance(pointer, Cast):
        return pointer.source if pointer.source.type.space >= 0 else None
    if isinstance(pointer, ConstExpr) and pointer.opcode in ("getelementptr", "bitcast", "addrspacecast"):
        return pointer.operands[0] if pointer.operands[0].type.space >= 0 else None
    return None


def is_erased(value: Value) -> bool:
    return isinstance(value, Instruction) and value.parent is None


class Anchor:
    """`base + sum(index * scale)`, each index sign-extended or cut to the index width. Compare with `is`."""

    __slots__ = ("base", "objects", "terms")

    def __init__(self, base: Value, terms: list[tuple[Value, int]]) -> None:
        self.base: Final = base
        self.terms: Final = terms
        self.objects: list[Value] | None = None

    @property
    def is_stale(self) -> bool:
        """Whether a value in it has since been replaced by an equal one."""
        for index, _ in self.terms:
            if is_erased(index):
                return True
        return is_erased(self.base)


class Address:
    """`offset` bytes from `anchor`."""

    __slots__ = ("anchor", "offset")

    def __init__(self, anchor: Anchor, offset: int) -> None:
        self.anchor: Final = anchor
        self.offset: Final = offset


#: Among a pointer's objects, stands for all that were not found.
ANY_OBJECT: Final = Value(VOID, "any object", None)
_PENDING: Final = Address(Anchor(ANY_OBJECT, _NO_TERMS), 0)


class Addresses:
    """Remembers its answers, so that a chain of any length is walked once."""

    def __init__(self, layout: DataLayout) -> None:
        self._layout = layout
        self._known: dict[Value, Address] = {}
        self._bases: dict[Value, Address] = {}
        self._anchors: dict[object, Anchor] = {}
        self._trusted: set[Value] = set()

    def note_flags_dropped(self, inst: Instruction) -> None:
        """Forget what rested on `inst` not wrapping."""
        if inst in self._trusted:
            self._trusted.clear()
            self._known.clear()

    def of(self, pointer: Value) -> Address:
        source = derived_from(pointer)
        if source is None:
            return self._own_base(pointer)
        address = self._known.get(pointer)
        if address is not None and not address.anchor.is_stale:
            return address
        if derived_from(source) is None:
            address = self._known[pointer] = self._step(self._own_base(source), pointer)
            return address
        return self._of_chain(pointer)

    def _of_chain(self, pointer: Value) -> Address:
        chain: list[Value] = []
        address: Address | None
        while True:
            source = derived_from(pointer)
            if source is None:
                address = self._own_base(pointer)
                break
            self._known[pointer] = _PENDING  # unreachable code may define a pointer by itself
            chain.append(pointer)
            pointer = source
            address = self._known.get(pointer)
            if address is _PENDING:
                address = self._own_base(pointer)
                break
            if address is not None and not address.anchor.is_stale:
                break
        while chain:
            pointer = chain.pop()
            address = self._known[pointer] = self._step(address, pointer)
        return address

    def _own_base(self, pointer: Value) -> Address:
        address = self._bases.get(pointer)
        if address is None:
            address = self._bases[pointer] = Address(Anchor(pointer, _NO_TERMS), 0)
        return address

    def _step(self, start: Address, pointer: Value) -> Address:
        if isinstance(pointer, Cast) or (isinstance(pointer, ConstExpr) and pointer.source_type is None):
            return start
        step = gep_offset(pointer, self._layout)
        anchor = start.anchor
        if step is None or len(anchor.terms) + len(step.terms) > _MOST_TERMS:
            return self._own_base(pointer)
        offset = start.offset + step.constant
        if step.terms:
            bits = self._layout.index_type(pointer.type.space).bits
            terms = anchor.terms.copy()
            for index, scale in step.terms:
                offset += self._add_term(terms, index, scale, bits)
            key = (anchor.base, tuple(terms))
            known = self._anchors.get(key)
            if known is None:
                known = self._anchors[key] = Anchor(anchor.base, terms)
            anchor = known
        if not -64 < offset < 64 and abs(offset) >= self.reach(pointer, anchor.base):
            return self._own_base(pointer)
        return Address(anchor, offset)

    def reach(self, first: Value, second: Value) -> int:
        """Offsets and sizes below this cannot wrap around the spaces of two pointers."""
        layout = self._layout
        bits = min(layout.index_type(first.type.space).bits, layout.index_type(second.type.space).bits)
        return 1 << max(min(bits, _WIDEST_OFFSET) - 2, 0)

    def _add_term(self, terms: list[tuple[Value, int]], index: Value, scale: int, bits: int) -> int:
        """Append `index * scale` less its constant part, which is returned."""
        constant = 0
        for _ in range(_INDEX_DEPTH):
            type = index.type
            if isinstance(index, Cast) and index.opcode == "sext":
                index = index.source
                continue
            if not isinstance(index, Binary) or not isinstance(type, IntType):
                break
            right, opcode = index.right, index.opcode
            if not isinstance(right, ConstInt):
                break
            if opcode == "or" and index.flags & DISJOINT:
                opcode = "add"
                self._trusted.add(index)
            elif type.bits < bits:
                if not index.flags & NSW:
                    break
                self._trusted.add(index)
            if opcode == "add":
                constant += right.signed * scale
            elif opcode == "sub":
                constant -= right.signed * scale
            elif opcode == "mul":
                scale *= right.signed
            elif opcode == "shl" and right.value < type.bits:
                scale <<= right.value
            else:
                break
            index = index.left
        if scale:
            terms.append((index, scale))
        return constant

    def objects(self, anchor: Anchor) -> list[Value]:
        """Where the pointer may have come from, through phis and selects; `ANY_OBJECT` if there are too many."""
        objects = anchor.objects
        if objects is None:
            plain = self._own_base(anchor.base).anchor
            objects = plain.objects
            if objects is None:
                objects = plain.objects = self._trace(anchor.base)
            anchor.objects = objects
        return objects

    def _trace(self, base: Value) -> list[Value]:
        if isinstance(base, (Argument, GlobalVariable)):
            return [base]
        found: list[Value] = []
        seen: set[Value] = set()
        pending = [base]
        while pending:
            value = pending.pop()
            if is_erased(value):
                return [ANY_OBJECT]  # it has lost its operands, and what replaced it is not known
            value = self.of(value).anchor.base
            if value in seen:
                continue
            seen.add(value)
            source = derived_from(value) or self.meminfo_of(value)
            if len(seen) > _OBJECT_BUDGET or (isinstance(value, Phi) and len(value.operands) > _OBJECT_BUDGET):
                return [ANY_OBJECT]
            if source is not None:
                pending.append(source)
            elif isinstance(value, Phi):
                pending.extend(value.operands)
            elif isinstance(value, Select):
                pending.append(value.if_false)
                pending.append(value.if_true)
            else:
                found.append(value)
        return found

    def meminfo_of(self, data: Value) -> Value | None:
        """The new Numba array whose data pointer `data` is."""
        if isinstance(data, Load):
            field = self.of(data.accesses[0].pointer)
            offset = _MEMINFO_DATA_WORD * self._layout.pointer_bits() // 8
            if field.offset != offset:
                return None
        elif isinstance(data, Call) and len(data.operands) == 2 and data.callee.name == "NRT_MemInfo_data_fast":
            field = self.of(data.arguments[0])
        else:
            return None
        return field.anchor.base if not field.anchor.terms and is_meminfo(field.anchor.base) else None

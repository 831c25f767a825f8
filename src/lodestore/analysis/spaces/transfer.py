"""How constants, casts and arithmetic make one origin from others."""

from __future__ import annotations

from math import gcd
from typing import Final

from lodestore.analysis.spaces.memory import Memory
from lodestore.analysis.spaces.origins import (
    ADDRESS,
    ANYWHERE,
    HOST,
    HOST_WORD,
    HOSTED,
    MANGLED,
    NOTHING,
    NULL,
    NUMBER,
    OUTSIDE,
    PLAIN,
    START,
    STRAY,
    UNKNOWN,
    ZERO,
    Origin,
    added,
    blurred,
    join,
    mangled,
    moved,
    nudged,
    space_bit,
    subtracted,
)
from lodestore.ir import (
    ArrayType,
    Binary,
    Cast,
    Constant,
    ConstExpr,
    ConstInt,
    Function,
    GlobalValue,
    GlobalVariable,
    Module,
    StructType,
    Type,
    Undef,
    Value,
    flags,
    gep_offset,
)
from lodestore.ir.types import scalar_bits
from lodestore.targets import NO_SPACE, Target

# An aggregate with more scalars than this is followed as one.
_MAX_LEAVES: Final = 32
# Aligning to at most this many bytes keeps an address in its space.
_MAX_ALIGNMENT: Final = 1 << 16
_MAX_CONSTANT_DEPTH: Final = 32
_TERM_DEPTH: Final = 4
_TERM_STEPS: Final = ("add", "sub", "xor", "sext", "zext")


class Transfer:
    """A value's origins are a list: one for each of the `leaves` of its type.

    `host_spaces` are those that a pointer written by the host may be in; 0 if nothing is known of them.
    """

    def __init__(self, module: Module, target: Target, memory: Memory, host_spaces: int) -> None:
        self._layout = module.layout
        self._target = target
        self._memory = memory
        self._word_bits = module.layout.pointer_bits(target.flat_space)
        self.global_pointer = Origin(ADDRESS | NULL, space_bit(target.global_space), {HOST: ANYWHERE})
        self._host_pointer = Origin(ADDRESS | NULL, host_spaces or self.global_pointer.spaces, {HOST: ANYWHERE})
        #: What the host has put in a by-value argument, and in constant memory.
        self.host_bytes = HOST_WORD if host_spaces else UNKNOWN
        self.constant_bytes = HOST_WORD if target.host_fills_constants else self.host_bytes
        self._leaves: dict[Type, list[tuple[int, Type]]] = {}
        self._constants: dict[Constant, list[Origin]] = {}
        self._dynamic_shared = -1
        self._unfilled: list[tuple[int, Constant]] = []

    def leaves(self, type: Type) -> list[tuple[int, Type]]:
        """The offset and type of each scalar or vector in `type`; for a very large aggregate, of the whole."""
        found = self._leaves.get(type)
        if found is None:
            found = self._leaves[type] = self._flatten(type)
        return found

    def _flatten(self, type: Type) -> list[tuple[int, Type]]:
        found: list[tuple[int, Type]] = []
        pending = [(0, type)]
        while pending:
            offset, part = pending.pop()
            if not part.is_aggregate:
                found.append((offset, part))
                continue
            count = (
                part.count if isinstance(part, ArrayType) else len(part.fields) if isinstance(part, StructType) else 0
            )
            if len(found) + len(pending) + count > _MAX_LEAVES or not self._layout.is_sized(part):
                return [(0, type)]
            for index in range(count - 1, -1, -1):
                pending.append((offset + self._layout.offset_of(part, index), part.member(index) or part))
        return found

    def is_word(self, type: Type) -> bool:
        """Whether a value of `type`, or each lane of it, can hold a generic address whole."""
        if type.space < 0:
            return scalar_bits(type) == self._word_bits or type.is_aggregate
        target = self._target
        return type.space == target.global_space or target.is_noop_cast(type.space, target.flat_space)

    def to_bytes(self, origin: Origin, type: Type) -> Origin:
        """What memory holds once a value of `type` is stored."""
        return origin if origin is ZERO or self.is_word(type) else mangled(origin)

    def from_bytes(self, origin: Origin, type: Type) -> Origin:
        """The value of `type` that is loaded from such memory."""
        if not self.is_word(type):
            origin = mangled(origin)
        if type.space < 0 or origin is UNKNOWN:
            return origin
        pointer = Origin(origin.kinds & (ADDRESS | NULL | STRAY), origin.spaces, origin.places)
        if origin.kinds & (NUMBER | HOSTED | MANGLED):
            pointer = join(pointer, self._host_pointer if self.is_word(type) else UNKNOWN)
        return pointer

    def to_pointer(self, origin: Origin, type: Type) -> Origin:
        """What `inttoptr` gives."""
        if origin.kinds & (NUMBER | MANGLED) or not self.is_word(type):
            return join(UNKNOWN, blurred(origin))
        return self.from_bytes(origin, type)

    def in_type(self, origin: Origin, type: Type) -> Origin:
        """`origin`, with what a pointer's type says about its space."""
        if type.space < 0 or type.space == self._target.flat_space or origin.spaces == space_bit(type.space):
            return origin
        return Origin(origin.kinds & (ADDRESS | NULL | STRAY), space_bit(type.space), origin.places)

    def cast(self, opcode: str, origin: Origin, source: Type, type: Type) -> Origin:
        if source.space >= 0 and type.space >= 0:
            return origin
        keeps_bits = source.space < 0 or self._target.is_noop_cast(source.space, self._target.flat_space)
        if not keeps_bits or not self.is_word(source) or (type.space < 0 and not self.is_word(type)):
            origin = mangled(origin)
        if opcode == "inttoptr":
            return self.to_pointer(origin, type)
        if opcode in ("ptrtoint", "ptrtoaddr") and origin.kinds & NULL and self._is_global(origin):
            # A number that is an address is a global one, so null plus a number need not count apart.
            return Origin(origin.kinds & ~NULL | STRAY, origin.spaces, origin.places)
        return origin if opcode in ("ptrtoint", "ptrtoaddr", "bitcast") else mangled(origin)

    def _is_global(self, origin: Origin) -> bool:
        return origin.spaces == self.global_pointer.spaces

    def arithmetic(self, opcode: str, bits: int, operands: list[Value], left: Origin, right: Origin) -> Origin:
        """A binary operation with flags `bits`, on word-sized integers."""
        other = operands[1]
        is_small = isinstance(other, ConstInt) and other.value <= _MAX_ALIGNMENT
        if opcode in ("add", "sub", "or", "xor") and is_small:
            return nudged(left)
        if opcode == "add" and isinstance(other, ConstInt) and -_MAX_ALIGNMENT <= other.signed < 0:
            return nudged(left)
        if opcode == "add" or (opcode == "or" and bits & flags.DISJOINT):
            return added(left, right)
        if opcode == "sub":
            return subtracted(left, right)
        if opcode == "and" and _is_alignment_mask(other):
            return self._rounded(operands[0], left, other, right)
        if opcode == "and" and _is_alignment_mask(operands[0]):
            return self._rounded(other, right, operands[0], left)
        if opcode in ("and", "urem") and is_small:
            return PLAIN
        if opcode == "urem" and _is_widened(other) and not right.places:
            return PLAIN
        return mangled(join(left, right))

    def _rounded(self, value: Value, origin: Origin, mask: Value, of_mask: Origin) -> Origin:
        if isinstance(mask, ConstInt):
            return nudged(origin)
        rounded = added(origin, of_mask)
        if not rounded.places or self._is_global(rounded) or _rounds_up(value, mask):
            return rounded
        return rounded.including(NULL)  # `-n` may be zero, as in a choice made with masks

    def offset(self, gep: Value, base: Origin) -> Origin:
        """What a getelementptr gives."""
        if base is UNKNOWN or base is NOTHING:
            return base
        parts = gep_offset(gep, self._layout)
        if parts is None:
            return moved(base, 0, 1, False, False)
        if not parts.terms and not parts.constant:
            return base
        if base is ZERO and isinstance(parts.base, Constant):
            return UNKNOWN  # an old spelling of inttoptr
        stride = 0
        forwards = True
        for index, scale in parts.terms:
            stride = gcd(stride, scale)
            forwards &= bool(parts.flags & flags.NUW) or (isinstance(index, Cast) and index.opcode == "zext")
        return moved(base, parts.constant, stride, forwards, bool(parts.flags & flags.INBOUNDS))

    def constant(self, value: Constant) -> list[Origin]:
        found = self._constants.get(value)
        if found is None:
            found = self._constant(value, 0)
            while self._unfilled:
                region, contents = self._unfilled.pop()
                self._initialize(region, contents)
        return found

    def _constant(self, value: Constant, depth: int) -> list[Origin]:
        found = self._constants.get(value)
        if found is None:
            found = []
            if not value.type.is_aggregate:
                found.append(self.in_type(self._scalar(value, depth), value.type))
            elif self.leaves(value.type) == [(0, value.type)]:
                found.append(self.merged(value))
            else:
                for _, part in self._parts(value, True):
                    found.extend(self._constant(part, depth + 1))
            self._constants[value] = found
        return found

    def merged(self, value: Constant) -> Origin:
        """What any bytes of a constant may be part of."""
        origin = NOTHING
        for _, part in self._parts(value, False):
            origin = join(origin, self._as_bytes(part))
        return origin

    def _as_bytes(self, part: Constant) -> Origin:
        if part.type.is_aggregate:
            return NOTHING if isinstance(part, Undef) else ZERO if part.is_zero else PLAIN
        return self.to_bytes(self._constant(part, 0)[0], part.type)

    def _parts(self, value: Constant, all_leaves: bool) -> list[tuple[int, Constant]]:
        """A constant's members and their offsets. Unless `all_leaves`, zeros and strings stay whole."""
        found: list[tuple[int, Constant]] = []
        pending = [(0, value)]
        while pending:
            offset, part = pending.pop()
            if not part.type.is_aggregate or not (all_leaves or part.operands):
                found.append((offset, part))
                continue
            members: list[tuple[int, Constant]] = []
            sized = self._layout.is_sized(part.type)
            while part.type.member(len(members)) is not None and (member := part.element(len(members))) is not None:
                members.append((offset + (self._layout.offset_of(part.type, len(members)) if sized else 0), member))
            pending.extend(reversed(members))
        return found

    def _initialize(self, region: int, contents: Constant) -> None:
        for offset, part in self._parts(contents, False):
            span = (offset, 0, self._layout.store_size(part.type)) if self._layout.is_sized(part.type) else (0, 1, 1)
            self._memory.store(region, span, self._as_bytes(part))

    def _scalar(self, value: Constant, depth: int) -> Origin:
        type = value.type
        if isinstance(value, GlobalVariable):
            return self._variable(value)
        if isinstance(value, Undef):
            return NOTHING if type.space >= 0 else PLAIN
        if isinstance(value, Function):
            return UNKNOWN if depth == 0 and type.space != self._target.flat_space else self.global_pointer
        if value.is_zero:
            if type.space >= 0 and type.space not in (self._target.flat_space, self._target.global_space):
                return UNKNOWN  # the first byte of shared memory, say
            return ZERO if self.is_word(type) else PLAIN
        if isinstance(value, GlobalValue) or depth > _MAX_CONSTANT_DEPTH:
            self._memory.spoil()  # an alias reaches variables behind our back
            return UNKNOWN
        origins = [self._constant(operand, depth + 1)[0] for operand in value.operands]
        if not isinstance(value, ConstExpr):
            found = NOTHING if origins else UNKNOWN if type.space >= 0 else PLAIN
            for origin in origins:
                found = join(found, origin)
            return found
        if value.source_type is not None:
            return self.offset(value, origins[0])
        if len(origins) == 1:
            return self.cast(value.opcode, origins[0], value.operands[0].type, type)
        if len(origins) == 2 and type.space < 0 and self.is_word(type):
            return self.arithmetic(value.opcode, value.flags, list(value.operands), origins[0], origins[1])
        found = UNKNOWN if type.space >= 0 else PLAIN
        for origin in origins:
            found = join(found, mangled(origin))
        return found

    def _variable(self, variable: GlobalVariable) -> Origin:
        target, memory = self._target, self._memory
        space = variable.type.space
        if space == target.flat_space:
            space = target.assumed_space(variable)
        contents = variable.known_contents
        kinds = ADDRESS | (NULL if variable.linkage == "extern_weak" else 0)
        if contents is not None:
            region = memory.new_region(is_read_only=True)
        elif target.is_constant(space):
            region = memory.new_region(self.constant_bytes, is_read_only=True)
        elif space == target.shared_space and variable.initializer is None:
            # All arrays of dynamic shared memory start at one address.
            if self._dynamic_shared < 0:
                self._dynamic_shared = memory.new_region(is_named=True)
            return Origin(kinds, space_bit(space), {self._dynamic_shared: START})
        elif space == target.shared_space:
            region = memory.new_region(is_named=True)
        else:
            bit = space_bit(NO_SPACE if space == target.flat_space else space)
            return Origin(kinds, bit, {HOST if space == target.global_space else OUTSIDE: ANYWHERE})
        if variable.initializer is not None:
            self._unfilled.append((region, variable.initializer))
        return Origin(kinds, space_bit(space), {region: START})


def _is_alignment_mask(mask: Value) -> bool:
    """`-16`, `-n`, `~(n - 1)`, or `~n` for an `n` of at most 32 bits."""
    if isinstance(mask, ConstInt):
        return -_MAX_ALIGNMENT <= mask.signed < 0
    if isinstance(mask, Cast) and mask.opcode == "sext":
        mask = mask.source
    if not isinstance(mask, Binary):
        return False
    if mask.opcode == "sub":
        return isinstance(mask.left, ConstInt) and mask.left.is_zero
    size = mask.left
    return _is_step(mask, "xor", -1) and (_is_widened(size) or _is_step(size, "add", -1) or _is_step(size, "sub", 1))


def _rounds_up(value: Value, mask: Value) -> bool:
    """Whether `value` is a sum with what `mask` is made from, as in `(p + n - 1) & -n`."""
    return not _terms(value).isdisjoint(_terms(mask))


def _terms(value: Value) -> set[Value]:
    found = {value}
    for _ in range(_TERM_DEPTH):
        steps = [each for each in found if isinstance(each, (Binary, Cast))]
        found.update([v for each in steps if each.opcode in _TERM_STEPS for v in each.operands])
    return {each for each in found if not isinstance(each, Constant)}


def _is_step(value: Value, opcode: str, constant: int) -> bool:
    if not isinstance(value, Binary) or value.opcode != opcode:
        return False
    return isinstance(value.right, ConstInt) and value.right.signed == constant


def _is_widened(value: Value) -> bool:
    return isinstance(value, Cast) and value.opcode in ("zext", "sext") and scalar_bits(value.source.type) <= 32

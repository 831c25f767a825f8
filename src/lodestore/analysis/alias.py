"""Alias analysis: whether two accesses can touch the same byte, and what an instruction may do to a location.

Accesses are apart if they lie in spaces that do not overlap, at different offsets from one anchor, in different
objects, or if their tags say so. An `AliasAnalysis` stays right while instructions are erased or replaced by
equal values; make a new one after changing edges or giving an object's address a new use.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import ANY_OBJECT, Addresses, Anchor, is_erased, is_identified, is_local_object
from lodestore.analysis.alias_tags import alias_tags
from lodestore.analysis.escape import Escapes
from lodestore.analysis.loops import Loop
from lodestore.ir import (
    Access,
    Argument,
    Call,
    Constant,
    DominatorTree,
    Fence,
    Function,
    GlobalVariable,
    Instruction,
    MemoryInstruction,
    Value,
)
from lodestore.ir import effects as fx
from lodestore.ir.accesses import SCATTERED, STRIDED
from lodestore.targets import Target

#: Sizes that are not numbers: any bytes from the address on, and any bytes of its object.
ONWARDS: Final = -1
ANYWHERE: Final = -2


class Location:
    """At most `size` bytes at `offset` from `anchor`. The tags of `inst`, if there is one, hold for them."""

    __slots__ = ("anchor", "inst", "offset", "pointer", "size")

    def __init__(self, pointer: Value, anchor: Anchor, offset: int, size: int, inst: Instruction | None) -> None:
        self.pointer: Final = pointer
        self.anchor: Final = anchor
        self.offset: Final = offset
        self.size: Final = size
        self.inst: Final = inst

    def contains(self, other: Location) -> bool:
        """Whether all of `other` is certain to lie within this."""
        if self.anchor is not other.anchor or self.size < 0 or other.size < 0:
            return False
        return self.offset <= other.offset and other.offset + other.size <= self.offset + self.size


class Footprint:
    """What one instruction does to memory, worked out once for many questions."""

    __slots__ = ("effects", "inst", "reads", "reads_unlisted", "synchronizes", "writes", "writes_unlisted")

    def __init__(self, inst: Instruction, effects: int) -> None:
        self.inst: Final = inst
        self.effects: Final = effects
        self.reads: list[Location] = []
        self.writes: list[Location] = []
        #: Whether it may also touch any memory whose address has escaped.
        self.reads_unlisted = False
        self.writes_unlisted = False
        #: Whether other threads may touch shared memory here: a barrier, fence, atomic or volatile access.
        self.synchronizes = bool(effects & fx.SYNCHRONIZES)


class AliasAnalysis:
    """Questions assume that a value which both sides use is the same for both, as it is within one iteration
    of a loop. With `across_iterations` they do not. Given `within`, the answers hold only between accesses
    in one run of that loop, which lets them use values and alias scopes that are new in each run."""

    def __init__(
        self, function: Function, target: Target, dominators: DominatorTree | None = None, within: Loop | None = None
    ) -> None:
        self._function = function
        self._within = within
        self._target = target
        self.addresses: Final = Addresses(function.module.layout)
        self.escapes: Final = Escapes(function, dominators)
        self._tags = alias_tags(function.module.metadata)
        self._repeated_scopes: set[str] | None = None

    def location(self, access: Access) -> Location:
        size = access.size
        if size is None:
            size = ANYWHERE if access.kind in (SCATTERED, STRIDED) or access.length is None else ONWARDS
        return self.at(access.pointer, size, access.inst)

    def at(self, pointer: Value, size: int = ANYWHERE, inst: Instruction | None = None) -> Location:
        address = self.addresses.of(pointer)
        if size >= 64 and size >= self.addresses.reach(pointer, address.anchor.base):
            size = ANYWHERE
        return Location(pointer, address.anchor, address.offset, size, inst)

    def objects(self, pointer: Value) -> list[Value]:
        """The allocas, globals, arguments, loads and calls that `pointer` may come from, or `ANY_OBJECT`."""
        return self.addresses.objects(self.addresses.of(pointer).anchor)

    def may_alias(self, first: Location, second: Location, across_iterations: bool = False) -> bool:
        one, other = first.anchor, second.anchor
        if first.size == 0 or second.size == 0:
            return False
        if one is other and (not across_iterations or (not one.terms and self._is_fixed(one.base))):
            # Tags are not consulted, so that plain type punning works as its author meant.
            return _ranges_may_overlap(first, second)
        if one.base is other.base:
            if (not across_iterations or self._is_fixed(one.base)) and self._interleave(first, second):
                return False
        elif self._objects_differ(one, other):
            return False
        if not self._target.spaces_may_overlap(self._space(first), self._space(second)):
            return False
        return not self._tags_separate(first.inst, second.inst)

    def _is_fixed(self, value: Value) -> bool:
        """Whether `value` is computed at most once in the time that questions span."""
        if not isinstance(value, Instruction):
            return True
        if self._within is not None:
            return value.parent is not None and not self._within.defines(value)
        return value.parent is not None and not self.escapes.stages.may_repeat(value.parent)

    def _interleave(self, first: Location, second: Location) -> bool:
        """Whether they are different fields of an array's elements, whatever the indices."""
        if first.size < 0 or second.size < 0:
            return False
        scales = self.addresses.reach(first.pointer, second.pointer)
        for _, scale in first.anchor.terms + second.anchor.terms:
            scales |= scale
        period = scales & -scales  # only a power of two survives wrapping
        distance = (second.offset - first.offset) % period
        return first.size <= distance and distance + second.size <= period

    def _space(self, location: Location) -> int:
        space = location.pointer.type.space
        return location.anchor.base.type.space if space == self._target.flat_space else space

    def _objects_differ(self, first: Anchor, second: Anchor) -> bool:
        others = self.addresses.objects(second)
        for one in self.addresses.objects(first):
            for other in others:
                if not self.are_distinct(one, other):
                    return False
        return True

    def are_distinct(self, one: Value, other: Value) -> bool:
        """Whether two results of `objects` never share a byte, in any iterations."""
        if one is other or one is ANY_OBJECT or other is ANY_OBJECT or is_erased(one) or is_erased(other):
            return False
        if is_identified(one):
            if is_identified(other):
                return not (self._is_dynamic_shared(one) and self._is_dynamic_shared(other))
            return self._is_unknown_to(one, other)
        return self._is_unknown_to(other, one)

    def _is_dynamic_shared(self, value: Value) -> bool:
        """All of a kernel's `extern __shared__` arrays start at one address."""
        if not isinstance(value, GlobalVariable) or value.type.space != self._target.shared_space:
            return False
        layout = value.module.layout
        empty = not layout.is_sized(value.value_type) or layout.alloc_size(value.value_type) == 0
        return empty or value.initializer is None

    def _is_unknown_to(self, local: Value, source: Value) -> bool:
        if not is_local_object(local):
            return False
        if isinstance(source, Instruction):
            return not self.escapes.escapes(local, source)
        return isinstance(source, Argument) or (isinstance(source, Constant) and not self.escapes.escapes(local))

    def _tags_separate(self, first: Instruction | None, second: Instruction | None) -> bool:
        if first is None or second is None or not first.attached or not second.attached:
            return False
        return self._tags.types_differ(first, second) or self._scopes_separate(first, second)

    def _scopes_separate(self, first: Instruction, second: Instruction) -> bool:
        for scopes in self._tags.separating_scopes(first, second) + self._tags.separating_scopes(second, first):
            if self._scopes_declared_in_loops().isdisjoint(scopes):
                return True
        return False

    def _scopes_declared_in_loops(self) -> set[str]:
        """These begin anew in each iteration, so they say nothing about accesses in different ones."""
        if self._repeated_scopes is None:
            self._repeated_scopes = set()
            for call in self._function.instructions(Call):
                if call.intrinsic == "llvm.experimental.noalias.scope.decl" and not self._is_fixed(call):
                    for scopes in self._tags.scopes(call.arguments[0].ref).values():
                        self._repeated_scopes.update(scopes)
        return self._repeated_scopes

    def is_constant(self, location: Location) -> bool:
        """Whether nothing writes `location` while the function runs."""
        if self._target.is_constant(self._space(location)):
            return True
        for source in self.addresses.objects(location.anchor):
            if isinstance(source, Argument):
                if not source.attributes.has("noalias") or not source.attributes.has("readonly"):
                    return False
            elif not isinstance(source, GlobalVariable) or not source.is_constant:
                return False
        return True

    def is_private(self, location: Location, at: Instruction | None = None) -> bool:
        """Whether only pointers that we can follow reach `location`: ever, or until `at` has run."""
        for source in self.addresses.objects(location.anchor):
            if is_erased(source) or not is_local_object(source) or self.escapes.escapes(source, at):
                return False
        return True

    def footprint(self, inst: Instruction) -> Footprint:
        effects = inst.effects
        found = Footprint(inst, effects)
        if not effects & (fx.READS | fx.WRITES):
            return found
        for access in inst.accesses:
            location = self.location(access)
            if access.reads:
                found.reads.append(location)
            if access.writes:
                found.writes.append(location)
            if access.volatile:
                found.synchronizes = True
        if effects & fx.UNLISTED:
            if not effects & fx.ARGUMENTS_ONLY:
                found.reads_unlisted = bool(effects & fx.READS)
                found.writes_unlisted = bool(effects & fx.WRITES)
            if isinstance(inst, Call):
                self._add_arguments(found, inst)
        return found

    def is_barrier(self, inst: Instruction) -> bool:
        """Whether `inst` is known to synchronize, as opposed to a call of which too little is known."""
        if isinstance(inst, Call) and not inst.intrinsic:
            return False
        return self.footprint(inst).synchronizes

    def _add_arguments(self, found: Footprint, call: Call) -> None:
        for index in range(len(call.argument_attributes)):
            pointer = call.operands[index]
            if pointer.type.space < 0:
                continue
            copied = call.argument_has(index, "byval")
            if not copied and call.argument_has(index, "readnone"):
                continue
            location = self.at(pointer)
            if copied or (found.effects & fx.READS and not call.argument_has(index, "writeonly")):
                found.reads.append(location)
            if found.effects & fx.WRITES and not copied and not call.argument_has(index, "readonly"):
                found.writes.append(location)

    def may_write(self, inst: Instruction, location: Location, across_iterations: bool = False) -> bool:
        """Whether `location` may hold something else after `inst`, by its doing or by another thread's."""
        return self.writes(self.footprint(inst), location, across_iterations)

    def may_read(self, inst: Instruction, location: Location, across_iterations: bool = False) -> bool:
        """Whether `inst`, or another thread that it lets go on, may see what `location` holds."""
        return self.reads(self.footprint(inst), location, across_iterations)

    def writes(self, footprint: Footprint, location: Location, across_iterations: bool = False) -> bool:
        """`may_write`, for an instruction that is asked about often."""
        if _only_releases(footprint.inst):
            found = self._any_alias(footprint.writes, location, across_iterations)
        else:
            found = self._reaches(footprint, footprint.writes_unlisted, location) or self._any_alias(
                footprint.writes, location, across_iterations
            )
        return found and not self.is_constant(location)

    def reads(self, footprint: Footprint, location: Location, across_iterations: bool = False) -> bool:
        """`may_read`, for an instruction that is asked about often."""
        if self._reaches(footprint, footprint.reads_unlisted, location):
            return True
        return self._any_alias(footprint.reads, location, across_iterations)

    def _any_alias(self, listed: list[Location], location: Location, across_iterations: bool) -> bool:
        return any(self.may_alias(other, location, across_iterations) for other in listed)

    def _reaches(self, footprint: Footprint, unlisted: bool, location: Location) -> bool:
        """Whether `location` is open to a callee or to another thread at this instruction."""
        inst = footprint.inst
        if footprint.synchronizes:
            if not self.is_private(location, inst):
                return True
            # Programs do pass `restrict` pointers to memory that threads share across a barrier.
            if self._target.is_gpu or not isinstance(inst, Call) or footprint.effects & fx.CONVERGENT:
                return not all(map(_is_own_memory, self.addresses.objects(location.anchor)))
            return False
        if not unlisted or self.is_private(location, inst):
            return False
        return location.inst is None or not self._scopes_separate(inst, location.inst)


def _is_own_memory(local: Value) -> bool:
    return not isinstance(local, Argument) or local.attributes.has("byval")


def _only_releases(inst: Instruction) -> bool:
    """A release shows this thread's writes to others, but not theirs to this one."""
    if isinstance(inst, Fence):
        return inst.atomicity.ordering == "release"
    if not isinstance(inst, MemoryInstruction) or inst.opcode != "store" or inst.volatile:
        return False
    return inst.atomicity is not None and inst.atomicity.ordering == "release"


def _ranges_may_overlap(first: Location, second: Location) -> bool:
    if first.size == ANYWHERE or second.size == ANYWHERE:
        return True
    if first.offset > second.offset:
        first, second = second, first
    return first.size == ONWARDS or first.offset + first.size > second.offset

"""Follows pointers from one entry point through values, memory and calls, to a fixed point.

The order of instructions is ignored, so the answers hold for every thread and every interleaving.
"""

from __future__ import annotations

from collections import deque
from typing import Final

from lodestore.analysis.escape import may_capture
from lodestore.analysis.readers import is_followed
from lodestore.analysis.spaces.memory import Memory
from lodestore.analysis.spaces.origins import (
    ADDRESS,
    ANY_SPACE,
    ANYWHERE,
    HOST,
    HOST_WORD,
    NOTHING,
    PLAIN,
    START,
    STRAY,
    UNKNOWN,
    ZERO,
    Origin,
    blurred,
    join,
    mangled,
    space_bit,
)
from lodestore.analysis.spaces.transfer import Transfer
from lodestore.ir import (
    VOID,
    Access,
    Alloca,
    Argument,
    AtomicRMW,
    Binary,
    Block,
    Call,
    Cast,
    CmpXchg,
    Compare,
    Constant,
    ExtractValue,
    Function,
    GetElementPtr,
    InlineAsm,
    InsertValue,
    Instruction,
    MemoryInstruction,
    Phi,
    Return,
    Select,
    Special,
    Type,
    Value,
    VectorOperation,
)
from lodestore.ir import accesses as kinds
from lodestore.ir import effects as fx
from lodestore.ir.types import scalar_bits
from lodestore.targets import NO_SPACE, Target

_PLAIN: Final = [PLAIN]
_NO_RESULT: Final[list[Origin]] = []
# The fixed point is abandoned after this many evaluations for each instruction. So many regions count as one more.
_PATIENCE: Final = 40
_REGIONS_PER_STEP: Final = 4


class Flow:
    """With `host_spaces` (see `Transfer`) it follows calls; without, it knows of one function alone.

    `roots` are the functions that are entered from outside: one kernel, or any number of others.
    """

    def __init__(self, roots: list[Function], target: Target, host_spaces: int = 0) -> None:
        self._roots = dict.fromkeys(roots)
        self._target = target
        self._layout = roots[0].module.layout
        self._follows_calls = bool(host_spaces)
        self._pending: deque[Instruction] = deque()
        self._waiting: set[Instruction] = set()
        self._budget = 0
        self.memory = Memory(target, self._wake)
        self.transfer = Transfer(roots[0].module, target, self.memory, host_spaces)
        self.origins: dict[Value, list[Origin]] = {}
        #: The functions reached, each with the calls that reach it.
        self.callers: dict[Function, dict[Call, None]] = {}
        self._returned: dict[Function, list[Origin]] = {}
        self._slots: dict[Value, Origin] = {}
        self._slot_owners: dict[int, Value] = {}

    def solve(self) -> bool:
        """False if it took too long, and nothing found so far may be used."""
        for root in self._roots:
            is_kernel = self._target.is_kernel(root)
            if not is_kernel or not self._follows_calls:
                self.memory.spoil()
            for argument in root.arguments:
                self._update(argument, self._launched(argument) if is_kernel else self._given(argument))
            self._enter(root)
        while self._pending and self._budget > self.memory.work // _REGIONS_PER_STEP:
            self._budget -= 1
            inst = self._pending.popleft()
            self._waiting.discard(inst)
            result = self._evaluate(inst)
            if result:
                self._update(inst, result)
        return not self._pending

    def _launched(self, argument: Argument) -> list[Origin]:
        target, transfer = self._target, self.transfer
        type = argument.type
        if type.space < 0:
            given = HOST_WORD
            if target.can_call_kernels():  # in OpenCL, an integer argument is not taken to be a buffer's address
                given = PLAIN if self._follows_calls and not type.is_aggregate else transfer.host_bytes
            return [transfer.from_bytes(given, leaf) for _, leaf in transfer.leaves(type)]
        if argument.attributes.has("byval"):
            return [self._slot(argument, transfer.host_bytes)]
        if target.is_constant(type.space):
            return [self._slot(argument, transfer.constant_bytes)]
        if type.space == target.global_space or (
            type.space == target.flat_space and target.assumed_space(argument) == target.global_space
        ):
            return [transfer.global_pointer]
        return [UNKNOWN]

    def _given(self, argument: Argument) -> list[Origin]:
        if argument.type.space >= 0 and argument.attributes.has("byval"):
            return [self._slot(argument, UNKNOWN)]
        return self._every(argument.type, UNKNOWN)

    def _every(self, type: Type, origin: Origin) -> list[Origin]:
        return _NO_RESULT if type is VOID else [origin] * len(self.transfer.leaves(type))

    def _slot(self, pointer: Value, contents: Origin) -> Origin:
        """The address of the region that an alloca or a by-value argument stands for."""
        slot = self._slots.get(pointer)
        if slot is None:
            region = self.memory.new_region(contents)
            space = space_bit(self._target.assumed_space(pointer))
            slot = self._slots[pointer] = Origin(ADDRESS, space, {region: START})
            self._slot_owners[region] = pointer
        return slot

    def _enter(self, function: Function) -> None:
        if function not in self.callers:
            self.callers[function] = {}
            instructions = function.instructions()
            self._budget += _PATIENCE * len(instructions) + 1000
            self._pending.extend(instructions)
            self._waiting.update(instructions)

    def _wake(self, inst: Instruction) -> None:
        if inst not in self._waiting:
            self._waiting.add(inst)
            self._pending.append(inst)

    def parts_of(self, value: Value) -> list[Origin]:
        found = self.origins.get(value)
        if found is not None:
            return found
        return self.transfer.constant(value) if isinstance(value, Constant) else self._every(value.type, NOTHING)

    def origin_of(self, value: Value) -> Origin:
        parts = self.parts_of(value)
        if len(parts) == 1:
            return parts[0]
        found = NOTHING
        for part in parts:
            found = join(found, part)
        return found

    def _update(self, value: Value, parts: list[Origin]) -> None:
        old = self.origins.get(value)
        if old is parts:
            return
        self._budget -= sum([len(part.places) for part in parts]) // _REGIONS_PER_STEP
        if value.type.space >= 0:
            parts = [self.transfer.in_type(parts[0], value.type)]
        merged = parts if old is None else _joined(old, parts)
        if merged is not old:
            self.origins[value] = merged
            for user in value.users:
                self._wake(user)

    def _evaluate(self, inst: Instruction) -> list[Origin]:
        transfer = self.transfer
        operands = inst.operands
        if isinstance(inst, GetElementPtr):
            origin = transfer.offset(inst, self.origin_of(operands[0]))
            if origin is UNKNOWN and isinstance(operands[0], Constant):
                for index in operands[1:]:
                    self.memory.escape(self.origin_of(index))
            return [origin]
        if isinstance(inst, MemoryInstruction):
            return self._access(inst, inst.accesses[0])
        if isinstance(inst, Binary) and transfer.is_word(inst.type):
            left, right = self.origin_of(operands[0]), self.origin_of(operands[1])
            return [transfer.arithmetic(inst.opcode, inst.flags, operands, left, right)]
        if isinstance(inst, Cast):
            return [transfer.cast(inst.opcode, self.origin_of(operands[0]), operands[0].type, inst.type)]
        if isinstance(inst, Phi):
            return self._either(inst.type, operands)
        if isinstance(inst, Select):
            return self._either(inst.type, operands[1:])
        if isinstance(inst, Call):
            return self._call(inst)
        if isinstance(inst, Compare):
            return _PLAIN
        if isinstance(inst, Alloca):
            return [self._slot(inst, NOTHING)]
        if isinstance(inst, (ExtractValue, InsertValue)):
            return self._member(inst, inst.indices)
        if isinstance(inst, VectorOperation):
            return self._either(inst.type, operands[:-1])
        if inst.opcode == "freeze":
            return [origin.including(STRAY) for origin in self.parts_of(operands[0])]
        if isinstance(inst, Return):
            self._return(inst)
        elif isinstance(inst, Special):
            return self._opaque(inst)
        elif inst.type is not VOID:
            origin = mangled(self._all_of(operands))
            return _PLAIN if origin is PLAIN else [origin]
        return _NO_RESULT

    def _either(self, type: Type, values: list[Value]) -> list[Origin]:
        found = self._every(type, NOTHING)
        for value in values:
            found = _joined(found, self.parts_of(value))
        return found

    def _all_of(self, values: list[Value]) -> Origin:
        found = NOTHING
        for value in values:
            if not isinstance(value, Block):
                found = join(found, self.origin_of(value))
        return found

    def _member(self, inst: Instruction, indices: list[int]) -> list[Origin]:
        transfer = self.transfer
        type = inst.operands[0].type
        whole, leaves = self.parts_of(inst.operands[0]), transfer.leaves(type)
        member = inst if isinstance(inst, ExtractValue) else inst.operands[1]
        member_leaves = transfer.leaves(member.type)
        if leaves == [(0, type)]:
            if member is inst:
                return [transfer.from_bytes(whole[0], leaf) for _, leaf in member_leaves]
            merged = whole[0]
            for part, (_, leaf) in zip(self.parts_of(member), member_leaves, strict=True):
                merged = join(merged, transfer.to_bytes(part, leaf))
            return [merged]
        offset = 0
        for index in indices:
            offset += self._layout.offset_of(type, index)
            type = type.member(index) or type
        first = sum(start < offset for start, _ in leaves)
        end = first + len(member_leaves)
        return whole[first:end] if member is inst else whole[:first] + self.parts_of(member) + whole[end:]

    def _size(self, type: Type) -> int | None:
        return self._layout.store_size(type) if self._layout.is_sized(type) else None

    def _access(self, inst: Instruction, access: Access) -> list[Origin]:
        transfer, memory = self.transfer, self.memory
        pointer = self.origin_of(access.pointer)
        if access.kind in (kinds.SCATTERED, kinds.STRIDED):
            pointer = blurred(pointer)
        data = access.data
        leaves = transfer.leaves(access.type or inst.type)
        loaded: list[Origin] = []
        if access.reads:
            for offset, type in leaves:
                loaded.append(transfer.from_bytes(memory.read(pointer, offset, self._size(type), inst), type))
        if data is not None:
            stored = self.parts_of(data.value)
            exchanges = isinstance(inst, CmpXchg) or (isinstance(inst, AtomicRMW) and inst.operation == "xchg")
            if access.reads and not exchanges:
                stored = [mangled(join(loaded[0], stored[0]))]
            for part, (offset, type) in zip(stored, leaves, strict=True):
                memory.write(pointer, offset, self._size(type), transfer.to_bytes(part, type))
        if access.passthrough is not None:
            return _joined(loaded, self.parts_of(access.passthrough))
        return [*loaded, PLAIN] if isinstance(inst, CmpXchg) else loaded

    def _return(self, inst: Return) -> None:
        function = inst.function
        if inst.value is None:
            return
        if function in self._roots:
            self.memory.escape(self.origin_of(inst.value))
        old = self._returned.get(function)
        merged = self.parts_of(inst.value) if old is None else _joined(old, self.parts_of(inst.value))
        if merged is not old:
            self._returned[function] = merged
            for call in self.callers[function]:
                self._wake(call)

    def _call(self, call: Call) -> list[Origin]:
        callee = call.callee
        if isinstance(callee, InlineAsm):
            return self._built_in(call, True)
        if not isinstance(callee, Function):
            return self._opaque(call)
        if self._follows_calls and is_followed(call):
            return self._follow(call, callee)
        if call.intrinsic:
            return self._intrinsic(call)
        if callee.name.startswith("llvm."):
            if callee.name.startswith(self._target.intrinsic_prefix) or not call.effects & fx.WRITES:
                return self._built_in(call, False)
            if all(argument.type.space < 0 for argument in call.arguments):
                return self._built_in(call, False)
        elif not callee.blocks and self._target.is_library_function(callee) and not call.is_terminator:
            return self._library(call)
        return self._opaque(call)

    def _follow(self, call: Call, callee: Function) -> list[Origin]:
        self._enter(callee)
        self.callers[callee][call] = None
        for parameter, argument in zip(callee.arguments, call.arguments, strict=True):
            if parameter.type.space >= 0 and parameter.attributes.has("byval"):
                slot = self._slot(parameter, NOTHING)
                type = parameter.attributes.types.get("byval")
                self.memory.copy(slot, self.origin_of(argument), None if type is None else self._size(type), call)
                self._update(parameter, [slot])
            else:
                self._update(parameter, self.parts_of(argument))
        return self._returned.get(callee, _NO_RESULT)

    def _intrinsic(self, call: Call) -> list[Origin]:
        accesses = call.accesses
        if call.marker is not None or call.intrinsic == "llvm.assume":
            return self._every(call.type, UNKNOWN if call.type.space >= 0 else PLAIN)
        if call.intrinsic == "llvm.ptrmask":
            return [blurred(self.origin_of(call.operands[0]))]
        if not accesses or accesses[0].kind == kinds.SPECIAL:
            return self._built_in(call, False)
        first = accesses[0]
        if first.kind == kinds.COPY:
            self._copy(self.origin_of(first.pointer), self.origin_of(accesses[1].pointer), first.size, call)
        elif first.kind == kinds.FILL and first.data is not None:
            byte = first.data.value
            filled = ZERO if isinstance(byte, Constant) and byte.is_zero else mangled(self.origin_of(byte))
            self.memory.write(self.origin_of(first.pointer), 0, first.size, filled)
        elif first.kind != kinds.PREFETCH:
            return self._access(call, first)
        return _NO_RESULT

    def _copy(self, destination: Origin, source: Origin, size: int | None, call: Call) -> None:
        self.memory.copy(destination, source, size, call)
        if source.spaces == space_bit(self._target.shared_space) or all(n in self._slot_owners for n in source.places):
            return
        # LLVM may replace a generic slot by the constant memory that it is copied from, under any cast of ours.
        for region in destination.places:
            slot = self._slot_owners.get(region)
            if isinstance(slot, Alloca) and slot.type.space == self._target.flat_space:
                self._update(slot, [Origin(ADDRESS, ANY_SPACE, {region: START})])

    def _built_in(self, call: Call, is_assembly: bool) -> list[Origin]:
        """An intrinsic or inline assembly, which can move only what it is given or can read through that."""
        data = addresses = NOTHING
        only_addresses = self._target.address_operands(call) if is_assembly else []
        for index, argument in enumerate(call.arguments):
            origin = self.origin_of(argument)
            if origin.places:
                addresses = join(addresses, blurred(origin))
                if index not in only_addresses and (argument.type.space < 0 or may_capture(call, index)):
                    data = join(data, origin)
        # Assembly that touches memory often fails to say so.
        effects = fx.READS | fx.WRITES if is_assembly else call.effects
        if call.arguments and effects & (fx.READS | fx.WRITES):
            if effects & fx.READS and (addresses.places or not call.intrinsic):
                data = join(data, self.memory.read(join(addresses, self.transfer.global_pointer), 0, None, call))
            if effects & fx.WRITES and (addresses.places or not call.intrinsic):
                self.memory.write(join(addresses, Origin(ADDRESS, 0, {HOST: ANYWHERE})), 0, None, mangled(data))
        if call.type is VOID:
            return _NO_RESULT
        results: list[Origin] = []
        for _, type in self.transfer.leaves(call.type):
            if type.space >= 0 or type.is_aggregate or (is_assembly and scalar_bits(type) > 32):
                results.append(join(UNKNOWN, blurred(join(data, addresses))))
            else:
                results.append(mangled(data))
        return results

    def _library(self, call: Call) -> list[Origin]:
        numbers = mangled(self._all_of([argument for argument in call.arguments if argument.type.space < 0]))
        for argument in call.arguments:
            if argument.type.space >= 0:
                self.memory.write(self.origin_of(argument), 0, None, numbers)
        if call.type.space < 0:
            return self._every(call.type, numbers)
        return [UNKNOWN if self._target.assumed_space(call) == NO_SPACE else self.transfer.global_pointer]

    def _opaque(self, inst: Instruction) -> list[Origin]:
        self.memory.escape(self._all_of(inst.operands))
        if inst.effects & fx.WRITES:
            self.memory.spoil()
        return self._every(inst.type, UNKNOWN)


def _joined(old: list[Origin], new: list[Origin]) -> list[Origin]:
    """Leaf by leaf; `old` itself if nothing is added."""
    if len(old) == 1:
        merged = join(old[0], new[0])
        return old if merged is old[0] else new if merged is new[0] else [merged]
    parts = [join(before, after) for before, after in zip(old, new, strict=True)]
    return old if all(part is before for part, before in zip(parts, old, strict=True)) else parts

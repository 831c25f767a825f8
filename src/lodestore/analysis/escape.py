"""When the address of a local object becomes known to code that we cannot follow."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import derived_from, is_meminfo
from lodestore.ir import Alloca, Block, Call, Compare, DominatorTree, Function, Instruction, Phi, Select, Value


def may_capture(call: Call, index: int) -> bool:
    """Whether the callee may keep or return a pointer argument for later accesses."""
    if call.argument_has(index, "nocapture") or call.argument_has(index, "byval"):
        return False
    stated = [call.argument_attributes[index].argument("captures")]
    callee = call.called_function
    if callee is not None and index < len(callee.arguments):
        stated.append(callee.arguments[index].attributes.argument("captures"))
    return all(parts is None or "provenance" in parts for parts in stated)


def _leaks(user: Instruction, pointer: Value) -> bool:
    if isinstance(user, Compare) or user.marker is not None:
        return False
    uses = user.operands.count(pointer)
    accesses = user.accesses
    for access in accesses:
        if access.pointer is pointer and not access.volatile:
            uses -= 1
    if not accesses and isinstance(user, Call):
        for index in range(len(user.argument_attributes)):
            if user.operands[index] is pointer and not may_capture(user, index):
                uses -= 1
    return uses > 0


class Stages:
    """Numbers the blocks so that no edge leads to a lower number, and only edges in cycles to the same one."""

    def __init__(self, dominators: DominatorTree) -> None:
        self.number: Final[dict[Block, int]] = {}
        #: The stages that may run more than once.
        self.cyclic: Final[set[int]] = set()
        position = {block: index for index, block in enumerate(dominators.order)}
        stage = end = -1
        for index, block in enumerate(dominators.order):
            if index > end:
                stage = index
            self.number[block] = stage
            for predecessor in block.predecessors:
                source = position.get(predecessor, -1)
                if source >= index:
                    end = max(end, source)
                    self.cyclic.add(stage)

    def may_repeat(self, block: Block) -> bool:
        return block not in self.number or self.number[block] in self.cyclic


class _Leak:
    """The earliest place at which an object escapes. `inst` is None if that is not known."""

    __slots__ = ("inst", "stage")

    def __init__(self, inst: Instruction | None, stage: int) -> None:
        self.inst: Final = inst
        self.stage: Final = stage


class Escapes:
    """Answers for the objects of `is_local_object`."""

    def __init__(self, function: Function, dominators: DominatorTree | None) -> None:
        self._function = function
        self._dominators = dominators
        self._stages: Stages | None = None
        self._leaks: dict[Value, _Leak | None] = {}
        self._returns_twice: bool | None = None

    @property
    def stages(self) -> Stages:
        if self._stages is None:
            self._stages = Stages(self._dominators or DominatorTree(self._function))
        return self._stages

    def escapes(self, local: Value, at: Instruction | None = None) -> bool:
        """Whether `local` may escape at all or, given `at`, by the time that has run."""
        leak = self._leaks.get(local)
        if leak is None:
            if local in self._leaks:
                return False
            leak = self._leaks[local] = self._first_leak(local)
            if leak is None:
                return False
        if at is None or at.parent is None:
            return True
        stage = self.stages.number.get(at.parent, leak.stage + 1)
        if stage != leak.stage:
            return stage > leak.stage
        first = leak.inst
        return (
            first is None or first.parent is not at.parent or stage in self.stages.cyclic or not at.comes_before(first)
        )

    def _first_leak(self, local: Value) -> _Leak | None:
        if not isinstance(local, Alloca) and self._calls_setjmp():
            return _Leak(None, -1)
        if isinstance(local, Call) and is_meminfo(local):
            return self._earlier(None, local)  # its header holds the address of its data
        first: _Leak | None = None
        seen = {local}
        pending = [local]
        while pending:
            pointer = pending.pop()
            for user in pointer.users:
                if isinstance(user, (Phi, Select)) or (user.type.space >= 0 and derived_from(user) is pointer):
                    if user not in seen:
                        seen.add(user)
                        pending.append(user)
                elif _leaks(user, pointer):
                    first = self._earlier(first, user)
        return first

    def _earlier(self, first: _Leak | None, inst: Instruction) -> _Leak:
        stage = -1 if inst.parent is None else self.stages.number.get(inst.parent, -1)
        if first is None or stage < first.stage:
            return _Leak(inst if stage >= 0 else None, stage)
        other = first.inst
        if stage == first.stage and other is not None and other.parent is inst.parent and inst.comes_before(other):
            return _Leak(inst, stage)
        return first

    def _calls_setjmp(self) -> bool:
        """If so, any call may lead back to code that reads the heap. Stack slots are then indeterminate."""
        if self._returns_twice is None:
            calls = self._function.instructions(Call)
            self._returns_twice = any(call.has_attribute("returns_twice") for call in calls)
        return self._returns_twice

"""The answers of address-space inference, for one function or for a module."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.call_graph import CallGraph
from lodestore.analysis.readers import is_followed, pointer_sources
from lodestore.analysis.spaces.flow import Flow
from lodestore.analysis.spaces.origins import ANY_SPACE, NULL, STRAY, Origin, space_bit, spaces_in
from lodestore.ir import Call, Constant, Function, GlobalVariable, Instruction, Module, Phi, Value
from lodestore.targets import NO_SPACE, Target

#: What a call hands over: the spaces for each `(argument, leaf, *offsets that lead from it to a stored pointer)`.
Handover = dict[tuple[int, ...], int]
#: In a handover, stands for the pointers in global memory.
GLOBAL_CONTENTS: Final = (-1,)
_HANDOVER_DEPTH: Final = 3
_HANDOVER_SIZE: Final = 256
# All entry points together may visit each instruction of the module this many times, or this many in all.
_VISITS_PER_INSTRUCTION: Final = 8
_FREE_VISITS: Final = 200_000
# Likewise for those that are no kernels, to be followed one by one.
_SHARED_VISITS_PER_INSTRUCTION: Final = 3
_FREE_SHARED_VISITS: Final = 5_000
_KIND_BITS: Final = 8


class SpaceMap:
    """Facts about generic pointers. One that it has no fact about may be anywhere."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._facts: dict[Value, int] = {}
        self.handovers: dict[Call, Handover] = {}
        self.leaked_spaces = 0
        #: The functions that inference gave up on.
        self.abandoned: set[Function] = set()

    def record(self, flow: Flow) -> None:
        """Take in what a solved flow found."""
        flat = self._target.flat_space
        facts = self._facts
        for function, calls in flow.callers.items():
            values: list[Value] = [*function.arguments]
            for inst in function.instructions():
                values.append(inst)
                values.extend([operand for operand in inst.operands if isinstance(operand, Constant)])
            for value in values:
                if value.type.space == flat and not isinstance(value, Function):
                    facts[value] = facts.get(value, 0) | _packed(flow.origin_of(value))
            for call in calls:
                _hand_over(call, flow, flat, self.handovers.setdefault(call, {}))
        self.leaked_spaces |= flow.memory.leaked_spaces

    def merge(self, other: SpaceMap) -> None:
        for value, fact in other._facts.items():
            self._facts[value] = self._facts.get(value, 0) | fact
        for call, handover in other.handovers.items():
            merged = self.handovers.setdefault(call, {})
            for key, spaces in handover.items():
                merged[key] = merged.get(key, 0) | spaces
        self.leaked_spaces |= other.leaked_spaces

    def forget(self, function: Function) -> None:
        self.abandoned.add(function)
        for argument in function.arguments:
            self._facts.pop(argument, None)
        for inst in function.instructions():
            self._facts.pop(inst, None)
            if isinstance(inst, Call):
                self.handovers.pop(inst, None)

    def inherit(self, new: Value, old: Value) -> None:
        """Note that `new` takes only values that `old` could."""
        self._facts[new] = self._facts.get(old, -1)

    def inherit_into_new_phis(self, originals: list[Instruction], known: set[Phi]) -> None:
        """The phis that are not among `known` each join one of `originals` with its copy."""
        pending: list[Instruction] = originals.copy()
        while pending:
            value = pending.pop()
            for user in value.users:
                if isinstance(user, Phi) and user not in known and user not in self._facts:
                    self.inherit(user, value)
                    pending.append(user)

    def restrict(self, pointer: Value, space: int) -> None:
        """Note that `pointer` is in `space`."""
        self._facts[pointer] = space_bit(space) << _KIND_BITS | NULL | STRAY

    def distrust_stack_arguments(self, function: Function) -> None:
        """Forget that generic arguments point to the stack: LLVM may pass what a slot is a copy of in its place."""
        pending: list[Value] = [
            argument for argument in function.arguments if self._target.local_space in (self.candidates(argument) or [])
        ]
        while pending:
            value = pending.pop()
            if self._facts.pop(value, None) is not None:
                pending += [user for user in value.users if value in pointer_sources(user)]

    def candidates(self, pointer: Value) -> list[int] | None:
        """The spaces that `pointer` can be in, or None if it can be in any. Null is in none."""
        spaces = self._spaces(pointer)
        return None if spaces & ANY_SPACE else spaces_in(spaces)

    def space_of(self, pointer: Value) -> int:
        """The one space that `pointer` is in unless it is null, or NO_SPACE."""
        return only_space(self._spaces(pointer))

    def _spaces(self, pointer: Value) -> int:
        spaces, target = self._facts.get(pointer, -1) >> _KIND_BITS, self._target
        if spaces & space_bit(target.global_space) and target.is_noop_cast(target.constant_space, target.global_space):
            return spaces & ~space_bit(target.constant_space)  # global accesses reach it too
        return spaces

    def may_stray(self, pointer: Value) -> bool:
        """Whether `pointer` may lie outside its object, and so outside its space's window."""
        return bool(self._facts.get(pointer, -1) & STRAY)

    def may_be_null(self, pointer: Value) -> bool:
        return bool(self._facts.get(pointer, -1) & NULL)

    def survives_cast(self, pointer: Value, space: int) -> bool:
        """Whether `pointer`, known to be null or in `space`, comes back from there with the same bits and order."""
        target = self._target
        if space == target.global_space or target.is_noop_cast(space, target.flat_space):
            return True
        return not self._facts.get(pointer, -1) & (STRAY if target.casts_keep_null else STRAY | NULL)


def only_space(spaces: int) -> int:
    """The member of a set of one space; otherwise NO_SPACE."""
    return NO_SPACE if spaces <= ANY_SPACE or spaces & (spaces - 1) else spaces.bit_length() - 2


def _packed(origin: Origin) -> int:
    return origin.spaces << _KIND_BITS | origin.kinds


def _hand_over(call: Call, flow: Flow, flat: int, handover: Handover) -> None:
    contents = flow.transfer.global_pointer.spaces if flow.memory.is_host_clean else ANY_SPACE
    handover[GLOBAL_CONTENTS] = handover.get(GLOBAL_CONTENTS, 0) | contents
    found: list[tuple[tuple[int, ...], Origin, bool]] = []
    for index, argument in enumerate(call.arguments):
        leaves = flow.transfer.leaves(argument.type)
        for leaf, origin in enumerate(flow.parts_of(argument)):
            type = leaves[leaf][1]
            is_generic = type.space == flat or (type.space < 0 and flow.transfer.is_word(type))
            found.append(((index, leaf), origin, is_generic and not call.argument_has(index, "byval")))
    position = 0
    while position < len(found):
        path, origin, counts = found[position]
        position += 1
        if counts and origin.spaces:
            handover[path] = handover.get(path, 0) | origin.spaces
        if len(path) < 2 + _HANDOVER_DEPTH and len(found) < _HANDOVER_SIZE:
            found += [((*path, offset), held, True) for offset, held in flow.memory.pointers_held(origin)]


def infer_in_function(function: Function, target: Target) -> SpaceMap:
    found = SpaceMap(target)
    flow = Flow([function], target)
    if flow.solve():
        found.record(flow)
    return found


class ModuleInference:
    """Follows each kernel, and each function that others can call, on its own, and merges the answers.

    What one launch stores in global memory thus does not count against another kernel. Entry points whose code
    has not changed are not followed again.
    """

    def __init__(self, module: Module, target: Target) -> None:
        self._module = module
        self._target = target
        self._host_spaces = space_bit(target.global_space)
        #: How many instructions have been followed so far.
        self.spent = 0
        self._known: dict[tuple[Function, ...], tuple[list[tuple[Function, int]], SpaceMap | None]] = {}

    def infer(self, graph: CallGraph) -> SpaceMap:
        target = self._target
        found = self._merged(graph)
        constant = space_bit(target.constant_space)
        # Unlike shared and local addresses, one in constant memory is still good in a later launch.
        leaks = found.leaked_spaces & constant and not target.is_noop_cast(target.constant_space, target.global_space)
        if leaks and not self._host_spaces & constant:
            self._host_spaces |= constant
            self._known.clear()
            return self._merged(graph)
        return found

    def _is_entry(self, function: Function, graph: CallGraph) -> bool:
        calls = graph.calls_to(function)
        return graph.is_exposed(function) or self._target.is_kernel(function) or not all(map(is_followed, calls))

    def _entry_groups(self, graph: CallGraph, sizes: dict[Function, int]) -> list[list[Function]]:
        """Each kernel, then each other entry point; but those all together if they share much code."""
        entries = [function for function in graph.functions if self._is_entry(function, graph)]
        kernels = [[entry] for entry in entries if self._target.is_kernel(entry)]
        others = [entry for entry in entries if not self._target.is_kernel(entry)]
        visits = _FREE_SHARED_VISITS + _SHARED_VISITS_PER_INSTRUCTION * sum(sizes.values())
        for entry in others:
            visits -= sum([sizes[function] for function in graph.reachable_from([entry])])
            if visits < 0:
                return [*kernels, others]
        return kernels + [[entry] for entry in others]

    def _merged(self, graph: CallGraph) -> SpaceMap:
        found = SpaceMap(self._target)
        sizes = {function: len(function.instructions()) for function in graph.functions}
        visits = _FREE_VISITS + _VISITS_PER_INSTRUCTION * sum(sizes.values())
        abandoned: list[Function] = []
        for entries in self._entry_groups(graph, sizes):
            reached = graph.reachable_from(entries) if visits >= 0 else []
            visits -= sum(sizes[function] for function in reached)
            answers = self._follow(entries, reached) if visits >= 0 else None
            if answers is None:
                abandoned += entries
                found.leaked_spaces = -1
            else:
                found.merge(answers)
        for function in graph.reachable_from(abandoned):
            found.forget(function)
        if graph.functions:
            found.leaked_spaces |= self._spaces_in_initializers(graph.functions[0])
        return found

    def _follow(self, entries: list[Function], reached: list[Function]) -> SpaceMap | None:
        versions = [(function, function.version) for function in reached]
        known = self._known.get(tuple(entries))
        if known is not None and known[0] == versions:
            return known[1]
        flow = Flow(entries, self._target, self._host_spaces)
        answers: SpaceMap | None = None
        self.spent += sum([len(function.instructions()) for function in reached])
        if flow.solve():
            answers = SpaceMap(self._target)
            answers.record(flow)
        self._known[tuple(entries)] = (versions, answers)
        return answers

    def _spaces_in_initializers(self, any_function: Function) -> int:
        """Of the addresses that the host, or a pointer into global memory, finds there from the start."""
        flow = Flow([any_function], self._target, self._host_spaces)
        for variable in self._module.variables:
            initializer = variable.initializer
            if initializer is not None and _is_reachable_from_host(variable):
                flow.memory.escape(flow.origin_of(initializer))
        return flow.memory.leaked_spaces


def _is_reachable_from_host(variable: GlobalVariable) -> bool:
    if variable.linkage == "appending":  # llvm.used and its like
        return False
    return variable.known_contents is None or not variable.is_local

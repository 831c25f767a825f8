"""Copy a function for each combination of address spaces that it is called with.

A copy does what the original does, so which of them a call reaches cannot change a result. The choice only keeps
apart what `propagate-address-spaces` would otherwise have to merge. A function that other modules can call keeps
its generic form, and our own calls go to a private copy.

Each round infers spaces, and moves the calls that know more than their callee's other callers. Facts thus go one
level deeper a round, and a recursive call finds the copy that was made for its own combination.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.call_graph import CallGraph
from lodestore.analysis.readers import is_followed
from lodestore.analysis.spaces.inference import GLOBAL_CONTENTS, Handover, ModuleInference, SpaceMap, infer_in_function
from lodestore.analysis.spaces.origins import ANY_SPACE, spaces_in
from lodestore.engine import Context, module_pass
from lodestore.engine.passes import is_optimizable
from lodestore.ir import Call, Function, Module, Type, Value
from lodestore.ir.names import is_numbered
from lodestore.rewrite.clone import can_clone, clone_blocks, empty_twin, give_own_subprogram
from lodestore.rewrite.narrowing import generic_accesses
from lodestore.targets import NO_SPACE, Target

# The growth budget: copies may add as many instructions as the module had, and this many more.
_FREE_GROWTH: Final = 4000
_MOST_COPIES: Final = 8
_MOST_ROUNDS: Final = 24
# No round starts once inference has followed each instruction this many times, beyond a free allowance.
_VISITS_PER_INSTRUCTION: Final = 16
_FREE_VISITS: Final = 100_000

_Key = tuple[tuple[tuple[int, ...], int], ...]


@module_pass("specialize-calls", "Copy a function for each combination of address spaces that it is called with.")
def specialize_calls(module: Module, cx: Context) -> None:
    if cx.target.flat_space != NO_SPACE:
        graph = CallGraph(module)
        if any(graph.calls_to(function) for function in graph.functions):
            _Specializer(graph, cx).run()


def _size(function: Function) -> int:
    return len(function.instructions())


def _unresolved(function: Function, spaces: SpaceMap, target: Target) -> int:
    return sum(
        [spaces.space_of(access.pointer) == NO_SPACE for access in generic_accesses(function, target.flat_space)]
    )


def _is_mixed(spaces: int) -> bool:
    return bool(spaces & (spaces - 1))


class _Specializer:
    def __init__(self, graph: CallGraph, cx: Context) -> None:
        self._cx = cx
        self._graph = graph
        self._inference = ModuleInference(cx.module, cx.target)
        self._spaces = SpaceMap(cx.target)
        size = sum([_size(function) for function in graph.functions])
        self._room = size + _FREE_GROWTH
        self._most_visits = _VISITS_PER_INSTRUCTION * size + _FREE_VISITS
        #: Each original, with itself and its copies.
        self._families = {function: [function] for function in graph.functions if self._can_copy(function)}
        self._separated: set[Call] = set()
        self._refused: dict[Call, None] = {}
        self._abandoned: dict[Function, None] = {}
        self._reads_pointers: set[Function] = set()
        self._stores_pointers: set[Function] = set()

    def _can_copy(self, function: Function) -> bool:
        if not self._graph.calls_to(function) or not is_optimizable(function) or is_numbered(function.ref):
            return False
        return not self._cx.target.is_kernel(function) and can_clone(function.blocks)

    def run(self) -> None:
        for _ in range(_MOST_ROUNDS):
            if self._inference.spent > self._most_visits:
                break
            self._spaces = self._inference.infer(self._graph)
            self._refused.clear()
            unresolved = self._find_unresolved()
            moved = [self._split(family) for family in self._families.values()] if unresolved else []
            if unresolved and not any(moved):
                moved = [self._separate(family) for family in self._families.values()]
            if not any(moved):
                if any([self._reunite(family) for family in self._families.values()]):  # noqa: C419
                    self._sweep()
                break
            self._sweep()
        self._retract()
        for call in self._refused:
            self._cx.missed(call, "out-of-budget", None, f"another copy of {call.callee.ref} would be too much code")

    def _retract(self) -> None:
        """Merge the copies of a function that between them leave more accesses generic than it had."""
        for _ in range(_MOST_ROUNDS):
            families = [family for family in self._families.values() if len(family) > 1]
            if not families or self._inference.spent > 2 * self._most_visits:
                return
            self._spaces = self._inference.infer(self._graph)
            moved = False
            for family in families:
                left = {member: _unresolved(member, self._spaces, self._cx.target) for member in family}
                failed = [member for member in family if left[member] and not self._graph.is_exposed(member)]
                if len(failed) > 1 and sum([left[member] for member in failed]) > self._unaided(failed[0]):
                    for member in failed[1:]:
                        calls = [call for call in self._graph.calls_to(member) if is_optimizable(call.function)]
                        if calls and self._move(calls, member, failed[0], family, "its own copy gained too little"):
                            moved = True
            if not moved:
                return
            self._sweep()

    def _unaided(self, function: Function) -> int:
        return _unresolved(function, infer_in_function(function, self._cx.target), self._cx.target)

    def _find_unresolved(self) -> bool:
        """Whether any access is still generic. Note who cares what global memory holds, and who stores pointers."""
        graph = self._graph
        found = False
        self._reads_pointers.clear()
        for function in graph.bottom_up():
            if any(callee in self._reads_pointers for callee in graph.callees(function)):
                self._reads_pointers.add(function)
            written = [access.type for inst in function.instructions() for access in inst.accesses if access.writes]
            if any(type is not None and self._can_hold_pointer(type) for type in written) or any(
                callee in self._stores_pointers for callee in graph.callees(function)
            ):
                self._stores_pointers.add(function)
            if _unresolved(function, self._spaces, self._cx.target):
                self._reads_pointers.add(function)
                found = True
        return found

    def _key(self, call: Call, callee: Function) -> _Key:
        """The part of what `call` hands over that can matter to `callee`; empty if nothing is known."""
        entries = []
        for path, spaces in self._spaces.handovers.get(call, {}).items():
            if callee in self._reads_pointers if path == GLOBAL_CONTENTS else callee.arguments[path[0]].use_count:
                entries.append((path, ANY_SPACE if spaces & ANY_SPACE else spaces))
        return tuple(sorted(entries))

    def _groups(self, function: Function) -> dict[_Key, list[Call]]:
        groups: dict[_Key, list[Call]] = {}
        for call in self._graph.calls_to(function):
            if call in self._spaces.handovers and is_followed(call) and is_optimizable(call.function):
                groups.setdefault(self._key(call, function), []).append(call)
        return groups

    def _split(self, family: list[Function]) -> bool:
        """Move each group of calls that loses by sharing its callee."""
        members = [(member, self._groups(member)) for member in family]
        homes: dict[_Key, Function] = {}
        for member, groups in members:
            if len(groups) == 1 and not self._graph.is_exposed(member):
                homes.setdefault(next(iter(groups)), member)
        moved = False
        for member, groups in members:
            if self._graph.is_exposed(member):
                helps = member in self._reads_pointers or self._may_give_pointers(member)
                losers = [key for key in groups if helps and any(spaces != ANY_SPACE for _, spaces in key)]
            else:
                merged: Handover = {}
                for key in groups:
                    for path, spaces in key:
                        merged[path] = merged.get(path, 0) | spaces
                losers = [key for key in groups if any(s not in (ANY_SPACE, merged[path]) for path, s in key)]
                homeless = [key for key in losers if key not in homes]
                if homeless and len(losers) == len(groups):
                    homes[homeless[0]] = member
                    losers.remove(homeless[0])
            for key in losers:
                home = self._move(groups[key], member, homes.get(key), family, self._describe(key))
                if home is not None:
                    homes[key] = home
                    moved = True
        return moved

    def _separate(self, family: list[Function]) -> bool:
        """Give calls a copy each where the callee itself may be what mixes their pointers, as in `p = next(p)`."""
        moved = False
        for member in family.copy():
            calls = [
                call
                for group in self._groups(member).values()
                for call in group
                if call.function not in family and any(map(_is_mixed, self._spaces.handovers[call].values()))
            ]
            if len(calls) < 2 or self._graph.is_exposed(member) or not self._may_give_pointers(member):
                continue
            for call in calls[1:]:
                if call not in self._separated:
                    self._separated.add(call)
                    moved |= self._move([call], member, None, family, "its result is passed back to it") is not None
        return moved

    def _reunite(self, family: list[Function]) -> bool:
        """Merge the copies that turned out to be called alike."""
        homes: dict[_Key, Function] = {}
        moved = False
        for member in family:
            groups = self._groups(member)
            if len(groups) == 1 and not self._graph.is_exposed(member):
                ((key, calls),) = groups.items()
                home = homes.setdefault(key, member)
                if home is not member:
                    moved |= self._move(calls, member, home, family, self._describe(key)) is not None
        return moved

    def _may_give_pointers(self, function: Function) -> bool:
        """Whether it may return an address, or it or a callee may store one."""
        return function in self._stores_pointers or self._can_hold_pointer(function.signature.result)

    def _can_hold_pointer(self, type: Type) -> bool:
        bits = self._cx.layout.pointer_bits(self._cx.target.flat_space)
        return type.space >= 0 or type.is_aggregate or type.text == f"i{bits}"

    def _describe(self, key: _Key) -> str:
        name = self._cx.target.space_name
        names = [" or ".join(map(name, spaces_in(s))) or "unknown" for path, s in key if path != GLOBAL_CONTENTS]
        return f"it is given {', '.join(names)} pointers" if names else "its caller is known"

    def _move(
        self, calls: list[Call], callee: Function, home: Function | None, family: list[Function], detail: str
    ) -> Function | None:
        """Lead `calls` to `home`, or else to a new copy, and return that; None if they stay."""
        if home is None and (len(family) > _MOST_COPIES or _size(callee) > self._room):
            self._refused.update(dict.fromkeys(calls))
            return None
        if not self._cx.attempt(calls[0], "specialized", detail):
            return None
        if home is None:
            home = empty_twin(callee, family[0].name + "_spaces", callee.signature)
            mapping: dict[Value, Value] = dict(zip(callee.arguments, home.arguments, strict=True))
            clone_blocks(callee.blocks, home, mapping)
            give_own_subprogram(home, callee)
            self._room -= _size(callee)
            family.append(home)
        for call in calls:
            call.set_callee(home)
        self._abandoned[callee] = self._abandoned[home] = None
        return home

    def _sweep(self) -> None:
        """Remove the private functions that we have left without callers."""
        module = self._cx.module
        graph = CallGraph(module)
        doubtful = {function for function in graph.reachable_from(self._abandoned) if not graph.is_exposed(function)}
        doubtful &= {member for family in self._families.values() for member in family}
        live = set(graph.reachable_from([function for function in graph.functions if function not in doubtful]))
        for function in graph.functions:
            if function not in live:
                self._room += _size(function)
                module.remove(function)
        for family in self._families.values():
            family[:] = [member for member in family if member in live]
        self._abandoned.clear()
        self._graph = graph if len(live) == len(graph.functions) else CallGraph(module)

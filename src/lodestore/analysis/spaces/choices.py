"""Where a pointer that may be in either of several spaces gets its space."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.spaces.inference import SpaceMap
from lodestore.ir import Cast, GetElementPtr, Phi, Select, Value
from lodestore.targets import NO_SPACE

_BUDGET: Final = 200


def rebuilt_from(value: Value) -> list[Value]:
    """The pointers in its own space that `value` is one of, or an offset from."""
    if isinstance(value, GetElementPtr) or (isinstance(value, Cast) and value.opcode == "bitcast"):
        return value.operands[:1]
    if isinstance(value, Select):
        return value.operands[1:]
    return value.operands if isinstance(value, Phi) else []


def without_offsets(pointer: Value) -> Value:
    for _ in range(_BUDGET):
        if isinstance(pointer, (Phi, Select)) or not rebuilt_from(pointer):
            break
        pointer = rebuilt_from(pointer)[0]
    return pointer


def root_of(pointer: Value) -> Value:
    """The earliest pointer that is always in the same space as this one, looking through loops that advance it."""
    root = without_offsets(pointer)
    while isinstance(root, (Phi, Select)):
        earlier = _only_entry(root)
        if earlier is None:
            break
        root = earlier
    return root


def _only_entry(merge: Value) -> Value | None:
    """A pointer through which all that flows into `merge` passes, if there is one."""
    expanded: set[Value] = set()
    frontier: list[Value] = [merge]
    while len(expanded) < _BUDGET:
        merges = [value for value in frontier if isinstance(value, (Phi, Select))]
        if not merges:
            return None
        # Those that lead straight back into what has been seen go first, so that the entry is left for last.
        looping = [v for v in merges if any(without_offsets(s) in expanded for s in rebuilt_from(v))]
        value = (looping or merges)[-1]
        frontier.remove(value)
        expanded.add(value)
        for source in map(without_offsets, rebuilt_from(value)):
            if source not in expanded and source not in frontier:
                frontier.append(source)
        if len(frontier) == 1:
            return frontier[0]
    return None


def undecided_sources(root: Value, spaces: SpaceMap) -> list[Value] | None:
    """The loads, arguments and calls that flow into `root` in more than one space; None if it takes long to say."""
    found: list[Value] = []
    pending = [root]
    seen = {root}
    while pending:
        value = pending.pop()
        if spaces.space_of(value) != NO_SPACE or spaces.candidates(value) == []:
            continue
        if not rebuilt_from(value):
            found.append(value)
        for source in rebuilt_from(value):
            if source not in seen:
                seen.add(source)
                pending.append(source)
        if len(seen) > _BUDGET:
            return None
    return found

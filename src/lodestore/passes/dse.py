"""Dead store elimination.

A write goes if, on every path from it, all its bytes are overwritten or their memory dies before anything may read
them. Calls, exceptions, volatile and ordered accesses, fences and barriers count as reading whatever they, or
another thread, can reach. Volatile and ordered writes stay.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.addresses import Anchor
from lodestore.analysis.alias import AliasAnalysis, Location
from lodestore.analysis.liveness import Liveness, Search, is_free
from lodestore.engine import Context, function_pass
from lodestore.ir import Call, Function, Instruction, Store, Value
from lodestore.ir import effects as fx
from lodestore.rewrite.cleanup import erase_unused

_MORE_THAN_A_WRITE: Final = fx.SIDE_EFFECTS & ~fx.WRITES


class _Write:
    __slots__ = ("inst", "is_overlapped", "is_removable", "location")

    def __init__(self, inst: Instruction, location: Location, is_removable: bool) -> None:
        self.inst: Final = inst
        self.location: Final = location
        self.is_removable: Final = is_removable
        #: Whether another write is spelled with some of the same bytes.
        self.is_overlapped = False


@function_pass("dse", "Delete stores that nothing can read.")
def dse(function: Function, cx: Context) -> None:
    dominators = cx.dominators(function)
    alias = AliasAnalysis(function, cx.target, dominators)
    writes: list[_Write] = []
    freed: set[Value] = set()
    for block in dominators.order:
        inst = block.first
        while inst is not None:
            if isinstance(inst, Call) and is_free(inst):
                freed.add(alias.at(inst.operands[0]).anchor.base)
            elif isinstance(inst, (Store, Call)):
                _add_write(inst, alias, writes)
            inst = inst.next
    _find_overlaps(writes)
    liveness = Liveness(alias)
    # Backwards, since a dead copy or a load that only fed a dead store keeps earlier writes alive.
    later: set[object] = set()
    for write in reversed(writes):
        location = write.location
        is_candidate = write.is_overlapped or not location.size or location.anchor.base in freed
        if write.is_removable and (is_candidate or liveness.dies_at(location, None)):
            _remove_if_dead(write, liveness, later, cx)


def _add_write(inst: Instruction, alias: AliasAnalysis, writes: list[_Write]) -> None:
    effects = inst.effects
    if not effects & fx.WRITES:
        return
    is_removable = not effects & _MORE_THAN_A_WRITE and not inst.use_count and not inst.is_terminator
    if not effects & fx.UNLISTED:
        written = [access for access in inst.accesses if access.writes]
        if len(written) == 1:
            writes.append(_Write(inst, alias.location(written[0]), is_removable))
    elif is_removable and inst.marker is None:
        footprint = alias.footprint(inst)
        if len(footprint.writes) == 1 and not footprint.writes_unlisted:
            writes.append(_Write(inst, footprint.writes[0], True))


def _offset_of(write: _Write) -> int:
    return write.location.offset


def _find_overlaps(writes: list[_Write]) -> None:
    """Few writes have any, and in memory that outlives the function the others need no search."""
    groups: dict[Anchor, list[_Write]] = {}
    for write in writes:
        group = groups.get(write.location.anchor)
        if group is None:
            groups[write.location.anchor] = [write]
        else:
            group.append(write)
    for group in groups.values():
        if len(group) < 2:
            continue
        group.sort(key=_offset_of)
        farthest = group[0]
        for write in group[1:]:
            location, reached = write.location, farthest.location
            if reached.size < 0 or location.offset < reached.offset + reached.size:
                write.is_overlapped = farthest.is_overlapped = True
            if reached.size >= 0 and (
                location.size < 0 or location.offset + location.size > reached.offset + reached.size
            ):
                farthest = write


def _remove_if_dead(write: _Write, liveness: Liveness, later: set[object], cx: Context) -> None:
    inst, location = write.inst, write.location
    search = Search(liveness, inst, location)
    if search.is_dead():
        if cx.attempt(inst, "dead-store"):
            operands: list[Value] = inst.operands
            inst.erase()
            erase_unused(operands)
    elif cx.explaining:
        key = (location.anchor, location.offset, location.size)
        observer = search.observer
        # A write that lasts until the function returns is no surprise.
        if key in later and (observer is None or observer.effects):
            cx.missed(inst, _reason(observer, liveness.alias), observer)
        later.add(key)


def _reason(observer: Instruction | None, alias: AliasAnalysis) -> str:
    if observer is None:
        return "out-of-budget"
    return "synchronizes" if alias.is_barrier(observer) else "may-be-read"

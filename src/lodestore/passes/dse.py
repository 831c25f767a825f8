"""Dead store elimination.

A write goes if, on every path from it, all its bytes are overwritten or their memory dies before anything may read
them. Calls, exceptions, volatile and ordered accesses, fences and barriers count as reading whatever they, or
another thread, can reach. Volatile and ordered writes stay.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.alias import AliasAnalysis, Location
from lodestore.analysis.liveness import Event, Liveness, Search
from lodestore.engine import Context, function_pass
from lodestore.ir import Function, Value
from lodestore.ir import effects as fx
from lodestore.rewrite.cleanup import erase_unused

_MORE_THAN_A_WRITE: Final = fx.SIDE_EFFECTS & ~fx.WRITES


@function_pass("dse", "Delete stores that nothing can read.")
def dse(function: Function, cx: Context) -> None:
    dominators = cx.dominators(function)
    liveness = Liveness(AliasAnalysis(function, cx.target, dominators))
    # Backwards, since a dead copy or a load that only fed a dead store keeps earlier writes alive.
    for block in reversed(dominators.order):
        events: list[Event] = []
        event = liveness.events(block)
        while event is not None:
            events.append(event)
            event = event.next
        written_later: set[object] = set()
        following: Event | None = None
        for event in reversed(events):
            event.next = following
            location = _sole_write(event, liveness)
            if location is not None:
                _remove_if_dead(event, location, liveness, written_later, cx)
            if event.inst.parent is not None:
                following = event


def _sole_write(event: Event, liveness: Liveness) -> Location | None:
    """What an instruction writes, if that is all it is there for."""
    inst = event.inst
    if not event.effects & fx.WRITES or event.effects & _MORE_THAN_A_WRITE or inst.parent is None:
        return None
    if inst.use_count or inst.is_terminator or inst.marker is not None:
        return None
    footprint = liveness.footprint(event)
    return footprint.writes[0] if len(footprint.writes) == 1 and not footprint.writes_unlisted else None


def _remove_if_dead(
    event: Event, location: Location, liveness: Liveness, written_later: set[object], cx: Context
) -> None:
    inst = event.inst
    search = Search(liveness, event, location)
    if search.is_dead():
        if cx.attempt(inst, "dead-store"):
            operands: list[Value] = inst.operands
            inst.erase()
            erase_unused(operands)
    elif cx.explaining:
        key = (location.anchor, location.offset, location.size)
        if key in written_later:
            cx.missed(inst, "out-of-budget" if search.observer is None else "may-be-read", search.observer)
        written_later.add(key)

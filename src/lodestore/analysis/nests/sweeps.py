"""Consecutive loops that stream through the same arrays, and how far each must stay ahead of the next.

In iteration `a`, an access of a sweep stays within `low + a * slope` and `high + a * slope` bytes from its base. Take
one of an earlier sweep and one of a later, with the same base and slope, of which one writes. If the earlier sweep is
`d` iterations ahead, all it has yet to do lies beyond what the later one touches, provided that

    (d + 1) * slope + earlier.low - later.high > 0

The distance is a guess, made with all sizes equal. The inequality is tested at run time.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.expressions import ZERO, Expr
from lodestore.analysis.guards import Tests
from lodestore.analysis.guards.facts import tilt
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal
from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.nests.plan import hands_on, may_trap
from lodestore.analysis.recurrences import find_recurrences
from lodestore.ir import Access, Block, Branch, Function, Instruction, Store, Value, phis_of

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: Offsets are kept below this, so that they cannot wrap round the address space.
_FARTHEST: Final = 1 << 60
_TYPICAL_SIZE: Final = 1000
#: A sweep may be this many rows ahead of the next, or in one dimension this many bytes.
_MOST_ROWS: Final = 16
_MOST_BYTES: Final = 1024
_MOST_INSTRUCTIONS: Final = 300


def may_sweep(loop: Loop) -> bool:
    """A quick test, which spares most loops of an ordinary program the rest."""
    if any(len(each.children) > 1 or len(each.exiting) > 1 or len(phis_of(each.header)) > 2 for each in loop.nest):
        return False
    instructions = loop.instructions()
    return len(instructions) <= _MOST_INSTRUCTIONS and any(isinstance(inst, Store) for inst in instructions)


def repeats_in_place(function: Function, cx: Context, loop: Loop) -> bool:
    """Whether the loop around it, if any, takes it over the same memory again. Any other may gain more by jamming."""
    parent, recurrences = loop.parent, cx.analysis(function, find_recurrences)
    if parent is None:
        return True
    for inst in loop.instructions():
        for access in inst.accesses:
            address = recurrences.of(access.pointer, inst)
            outer = [leaf for leaf in address.leaves if not leaf.varies_in(loop)]
            if address.varies_in(loop) and any(leaf.varies_in(parent) for leaf in outer):
                return False
    return True


class _Stream:
    """The accesses of a sweep to one array at one slope: all its loads, or all its stores."""

    def __init__(self, base: Value, slope: Expr, writes: bool) -> None:
        self.base: Final = base
        self.slope: Final = slope
        self.writes: Final = writes
        self.accesses: Final[list[Access]] = []
        self.lows: Final[dict[Expr, None]] = {}
        self.highs: Final[dict[Expr, None]] = {}


class Sweep:
    """A nest that is bound by memory if its arrays are large. Raises `Refusal` for any other."""

    def __init__(self, function: Function, cx: Context, loop: Loop) -> None:
        nest = self.nest = Nest(function, cx, loop)
        recurrences = nest.guard.projection.recurrences
        last = recurrences.exit_iteration(loop, nest.root.latch)
        if last is None or len(nest.lasts) < len(loop.nest):
            raise Refusal("not-countable")
        #: This holds without any test.
        self.last: Final = last
        #: The iterations by which it runs ahead of the last sweep.
        self.lead = 0
        if nest.exits or nest.carried or hands_on(nest, function, cx) or any(map(may_trap, nest.body.step_of)):
            raise Refusal("no-gain")
        if any(nest.addresses.get(one.inst) != nest.addresses.get(other.inst) for one, other in nest.conflicts):
            raise Refusal("no-gain")  # a recurrence, which is bound by latency
        for step in nest.lasts:
            for phi in step.instructions:
                if not recurrences.bits(phi) or any(leaf.value is phi for leaf in recurrences.of(phi).leaves):
                    raise Refusal("no-gain")  # a sum, for which `jam-loops` needs many rows at once
        streams: dict[tuple[Value, Expr, bool], _Stream] = {}
        for access in nest.accesses.values():
            base, slope = self._course(access)
            stream = streams.setdefault((base, slope, access.writes), _Stream(base, slope, access.writes))
            self._include(stream, access)
        self.streams: Final = list(streams.values())

    def _course(self, access: Access) -> tuple[Value, Expr]:
        """A load may stay in one place. All else must walk along rows, and from row to row."""
        nest, inst = self.nest, access.inst
        address, slope, around = nest.addresses.get(inst), nest.stride(inst), nest.body.step_of[inst].parent
        if address is None or address.base is None or slope is None or around is None or around.loop is None:
            raise Refusal("no-gain")
        if access.writes or address.varies_in(nest.loop):
            parts = address.affine(around.loop)
            if around.has_loops or parts is None or parts[1].constant != access.size or tilt(slope) <= 0:
                raise Refusal("no-gain")
        return address.base, slope

    def _include(self, stream: _Stream, access: Access) -> None:
        nest, guard = self.nest, self.nest.guard
        stream.accesses.append(access)
        offset = nest.addresses[access.inst].offset - stream.slope * nest.counter
        scope = guard.projection.scope(access.inst.block)
        lows = guard.projection.lowest(offset, scope, guard.needs)
        highs = guard.projection.lowest(-offset - ((access.size or 0) - 1), scope, guard.needs)
        if not lows or not highs:
            raise Refusal("no-gain")
        stream.lows.update(dict.fromkeys(lows))
        stream.highs.update({-high: None for high in highs})


class Chain:
    """Sweeps that can take turns, each on a few iterations, where all of `tests` pass. Raises `Refusal` otherwise."""

    def __init__(self, function: Function, cx: Context, sweeps: list[Sweep]) -> None:
        self.sweeps: Final = sweeps
        self._parent = sweeps[0].nest.loop.parent
        self._dominators = cx.dominators(function)
        gate = self._dominators.immediate_dominator(sweeps[0].nest.loop.header)
        assert gate is not None
        for sweep in sweeps:
            gate = self._dominators.common_dominator(gate, sweep.nest.loop.header)
        #: Its terminator begins the code that is repeated for each turn, and `exits` leave that.
        self.gate: Final = gate
        self.exits: Final = self._find_exits(cx)
        _check_scopes(function, sweeps)
        alias = AliasAnalysis(function, cx.target, self._dominators, self._parent)
        for index in reversed(range(len(sweeps) - 1)):
            self._lead(sweeps[index], sweeps[index + 1 :], alias)
        arrays = [
            dict.fromkeys([(one.base, one.slope) for one in sweep.streams if one.slope.terms]) for sweep in sweeps
        ]
        distinct = {array: None for each in arrays for array in each}
        if len(distinct) == sum(map(len, arrays)):
            raise Refusal("no-gain", None, "the loops share no array")
        #: The bytes that one iteration of all the sweeps brings into the cache, and how many iterations there are.
        self.width = ZERO
        for _, slope in distinct:
            self.width += slope
        self.length: Final = sweeps[0].nest.lasts[sweeps[0].nest.root] + 1
        needs = [expr for sweep in sweeps for need in sweep.nest.guard.needs for expr in (need[0], *need[1])]
        if not all(map(self._is_known, [self.width, self.length, *needs])):
            raise Refusal("not-countable")
        self.tests: Final = [Tests(sweep.nest.guard) for sweep in sweeps]
        if not all(tests.is_feasible for tests in self.tests):
            raise Refusal("carried-dependence")

    def _find_exits(self, cx: Context) -> list[tuple[Block, Block]]:
        """What lies between the sweeps must only compute, so that it goes the same way in every turn."""
        gate, forest = self.gate, cx.loops(self.gate.function)
        swept = {block: None for sweep in self.sweeps for block in sweep.nest.loop.blocks}
        inside: dict[Block, None] = {}
        pending = list(swept)
        while pending:
            block = pending.pop()
            if block not in inside and block is not gate:
                inside[block] = None
                pending += block.predecessors
        for block in [gate, *[block for block in inside if block not in swept]]:
            effects = [inst for inst in block.instructions() if block is not gate and not _only_computes(inst)]
            if effects or forest.loop_of(block) is not self._parent or not isinstance(block.terminator, Branch):
                raise Refusal("side-effect", effects[0] if effects else None)
        exits = [(block, other) for block in inside for other in dict.fromkeys(block.successors) if other not in inside]
        if any(self._dominators.dominates(other, block) for block, other in exits):
            raise Refusal("loop-shape")
        return exits

    def _is_known(self, expr: Expr) -> bool:
        """Whether `expr` can be computed at the gate."""
        return all(
            leaf.loop.contains(self.gate)
            if leaf.loop is not None
            else leaf.value is not None and self._dominators.is_available(leaf.value, self.gate.terminator)
            for leaf in expr.leaves
        )

    def _lead(self, sweep: Sweep, later: list[Sweep], alias: AliasAnalysis) -> None:
        pairs = [
            (one, other, behind)
            for behind in later
            for one in sweep.streams
            for other in behind.streams
            if (one.writes or other.writes) and _may_meet(one, other, alias)
        ]
        sweep.lead = later[0].lead
        for one, other, behind in pairs:
            blocker = (one if one.writes else other).accesses[0].inst
            if one.base is not other.base or not self._dominators.is_available(one.base, self.gate.terminator):
                raise Refusal("may-overlap", blocker)
            slope = _typical(one.slope)
            if one.slope != other.slope or slope <= 0:
                raise Refusal("carried-dependence", blocker)
            distance = max([_typical(high - low) for low in one.lows for high in other.highs]) // slope
            if distance > _MOST_ROWS and distance * slope > _MOST_BYTES:
                raise Refusal("carried-dependence", blocker)
            sweep.lead = max(sweep.lead, behind.lead + distance)
        for one, other, behind in pairs:
            ahead = one.slope * (sweep.lead - behind.lead + 1) - 1
            _require(behind, [ahead + low - high for low in one.lows for high in other.highs])
            for owner, stream in ((sweep, one), (behind, other)):
                room = -stream.slope * owner.nest.lasts[owner.nest.root] + _FARTHEST
                _require(owner, [stream.slope, room, *[low + _FARTHEST for low in stream.lows]])
                _require(owner, [-high + _FARTHEST for high in stream.highs])


def _check_scopes(function: Function, sweeps: list[Sweep]) -> None:
    """A scope that lasts from one sweep's last iteration into another sweep would do so in every turn."""
    metadata = function.module.metadata
    for sweep in sweeps:
        scopes = sweep.nest.local_scopes
        for inst in [inst for other in sweeps if scopes and other is not sweep for inst in other.nest.accesses]:
            lists = [inst.attached[kind] for kind in ("alias.scope", "noalias") if kind in inst.attached]
            if any(not scopes.isdisjoint(metadata.operands(node)) for node in lists):
                raise Refusal("side-effect", inst)


def _only_computes(inst: Instruction) -> bool:
    """And gives the same result each time."""
    return not inst.effects and inst.opcode not in ("alloca", "freeze")


def _may_meet(one: _Stream, other: _Stream, alias: AliasAnalysis) -> bool:
    return any(
        alias.may_alias(alias.location(first), alias.location(second), across_iterations=True)
        for first in one.accesses
        for second in other.accesses
    )


def _typical(expr: Expr) -> int:
    return expr.bounds(dict.fromkeys(expr.atoms, (_TYPICAL_SIZE, _TYPICAL_SIZE)))[0]


def _require(sweep: Sweep, exprs: list[Expr]) -> None:
    """Test that none is negative. The tests are exact only if `sweep` runs, and only then do they matter."""
    if any(expr.bounds()[1] < 0 for expr in exprs):
        raise Refusal("carried-dependence")
    sweep.nest.guard.needs.update({(expr, ()): None for expr in exprs})

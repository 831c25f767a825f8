"""About how many cycles an element takes in a wavefront, and as scalar code."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.nests.cost import Costs, Usage, operation
from lodestore.analysis.nests.plan import PIECE_BYTES
from lodestore.analysis.waves.narrow import EXTREMES, Narrowing
from lodestore.analysis.waves.streams import Streams
from lodestore.analysis.waves.wave import Wave
from lodestore.ir import Block, Compare, Instruction, Load, Store
from lodestore.targets import Target

#: How many rows of scalar code `jam-loops` can run side by side.
_SCALAR_ROWS: Final = 4
#: What an element was measured to take beyond its instructions: shuffles wait, and stores straddle lines.
_STALLS: Final = 0.6


class WaveCosts(Costs):
    def __init__(self, wave: Wave, streams: Streams, narrowing: Narrowing, target: Target) -> None:
        super().__init__(wave, target)
        self._wave = wave
        self._streams = streams
        self._narrowing = narrowing
        #: Of the longest chain from one column to the next; zero unless some element needs both that and the row
        #: above. Other nests are better served by LLVM's vectorizer or by `jam-loops`.
        self.latency: Final[float] = self._row_latency()
        #: The back end turns a scalar minimum into a branch too, if that shortens the chain.
        self.may_branch: Final[bool] = len(wave.inner.steps) > 1 or any(operation(one) in EXTREMES for one in wave.cell)

    def _row_latency(self) -> float:
        wave, streams = self._wave, self._streams
        downward = wave.body.spread([load for load, (_, rows, _) in streams.flows.items() if rows])
        chains = {
            phi: self._chain(phi, wave.body.following(phi), wave.inner)
            for phi in wave.phis
            if wave.body.initial(phi) not in wave.totals and not self._is_counter(phi)
        }
        for load, (table, rows, columns) in streams.flows.items():
            if columns and not rows:
                results = [store.operands[0] for store in streams.stores(table)]
                chains[load] = max([1.0, *[self._chain(load, result, wave.inner) for result in results]]) / columns
        onward = wave.body.spread([source for source, cycles in chains.items() if cycles])
        for table in streams.stored.values():
            stores = streams.stores(table)
            if not downward.isdisjoint(stores) and not onward.isdisjoint(stores):
                return max(chains.values())
        return 0.0

    def scalar(self) -> float:
        """With every branch predicted, by the shortest way through the body, and in several rows where that works."""
        wave = self._wave
        least: dict[Block, Usage] = {}
        for step in wave.inner.steps:
            before = [least[block] for block in step.block.predecessors if block in least]
            usage = least[step.block] = Usage()
            if before:
                first = min(before, key=_cycles)
                usage.arithmetic, usage.serial, usage.other = first.arithmetic, first.serial, first.other
            usage.other += 1
            for inst in step.instructions:
                if inst in wave.accesses:
                    usage.other += 1
                elif inst in wave.needed:
                    self._compute(inst, 1, 1, usage)
        is_level = not wave.totals and all(columns >= 0 for _, _, columns in self._streams.flows.values())
        latency = 0.0 if len(wave.inner.steps) > 1 else self.latency / (_SCALAR_ROWS if is_level else 1)
        return max(least[wave.inner.latch].cycles, latency)

    def vector(self, width: int, piece: int) -> float:
        """With `width` rows as lanes, whose loads and stores go in pieces of `piece` columns."""
        wave, streams, narrowing = self._wave, self._streams, self._narrowing
        usage = Usage()
        for stream in streams.all:
            bits = narrowing.bits(stream.access.inst)
            registers = self._registers(bits, width)
            if stream.source is not None:
                usage.loads += stream.rows
                # LLVM takes a vector apart to shift it, if it is shorter than any register.
                usage.arithmetic += stream.rows + (registers if bits * width >= 8 * PIECE_BYTES else width)
            elif stream.is_shared:
                usage.loads += registers * wave.skew
                usage.arithmetic += registers * wave.skew
            else:
                usage.arithmetic += registers * (piece.bit_length() - 1) + width / piece / 2
                usage.loads += width / piece * stream.access.reads
                usage.stores += width / piece * stream.access.writes
        for inst in [*wave.phis, *wave.cell]:
            self._operate(inst, width, usage)
        return max(usage.cycles, self.latency) / width + _STALLS

    def _operate(self, inst: Instruction, width: int, usage: Usage) -> None:
        wave, narrowing = self._wave, self._narrowing
        registers = self._registers(narrowing.bits(inst), width)
        usage.arithmetic += registers * (inst in narrowing.tested)
        if isinstance(inst, Store):
            usage.arithmetic += registers * (self._streams.stored[inst].access.inst is not inst)
        elif isinstance(inst, Load):
            along = wave.along(inst)
            if inst not in self._streams.taps and (along is None or along.terms or not wave.is_certain(inst)):
                usage.loads += width
                usage.arithmetic += width * (1 + (wave.stride(inst) is None) + 2 * (not wave.is_certain(inst)))
        elif inst in narrowing.values or (isinstance(inst, Compare) and inst.left in narrowing.values):
            usage.arithmetic += self._registers(32, width) * (inst.opcode not in ("sext", "shl", "ashr", "phi"))
        elif inst not in wave.phis:
            self._compute(inst, 1, width if inst in wave.varying else 1, usage)


def _cycles(usage: Usage) -> float:
    return usage.cycles

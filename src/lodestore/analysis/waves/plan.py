"""Whether to run a nest as a wavefront, with how many lanes, and what that needs in order to be right."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.guards import is_fallback
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal
from lodestore.analysis.nests.dependence import check_overtaking
from lodestore.analysis.nests.plan import PIECE_BYTES, hands_on, settle_guard
from lodestore.analysis.recurrences import find_recurrences
from lodestore.analysis.waves.cost import WaveCosts
from lodestore.analysis.waves.narrow import Narrowing, narrow
from lodestore.analysis.waves.streams import Streams
from lodestore.analysis.waves.wave import Wave
from lodestore.ir import Function, Load, Store, phis_of

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_LEAST_SPEED_UP: Final = 1.3
#: Scalar code that branches is costed for the kindest data. On other data it is several times slower.
_LEAST_OVER_BRANCHES: Final = 1.15
_WORTH_GROWING: Final = 1.05
#: Further rows may all fall in one set of the cache, which has about this many ways.
_MOST_STREAMS: Final = 8
_MOST_COPIED: Final = 400
#: The columns that a row has finished before the next begins, besides those that its streams start from.
_STARTED: Final = 2
#: The cycles that each row loses on entering and leaving its two short loops, which vectors must make up for.
_ROW_OVERHEAD: Final = 45


class WavePlan:
    """Blocks of `width` rows, whose vector loop does `piece` columns at a time and saves `saving` cycles on each."""

    def __init__(
        self, wave: Wave, streams: Streams, narrowing: Narrowing, width: int, piece: int, saving: float
    ) -> None:
        self.wave: Final = wave
        self.streams: Final = streams
        self.narrowing: Final = narrowing
        self.width: Final = width
        self.piece: Final = piece
        depth = max([wave.skew, *[one.depth for one in streams.all]])
        #: The column at which the first lane starts, and how far it reads ahead in the rows above.
        self.start: Final[int] = _STARTED + depth + wave.skew * (width - 1)
        self.margin: Final[int] = max([0, *[-columns for _, _, columns in streams.flows.values()]])
        self.least_columns: Final[int] = 2 * (self.start + self.margin) + piece + int(_ROW_OVERHEAD / max(saving, 0.5))
        #: The rows to run before the first block. The first lanes read the rows above whether or not the program
        #: would, which is certain not to fault only where the loop has stored them.
        self.lead: Final[int] = max(
            [0, *[one.rows for one in streams.all if one.table.access.writes and not wave.is_certain(one.access.inst)]]
        )
        self.leaves_last = False


def may_be_wave(loop: Loop, function: Function, cx: Context) -> bool:
    """A quick test: an inner loop that reads the array that it writes, and hands something to its next iteration."""
    if len(loop.children) != 1 or loop.children[0].children or len(loop.exit_edges) != 1 or is_fallback(loop):
        return False
    inner = loop.children[0]
    accesses = [inst.accesses[0] for inst in inner.instructions() if isinstance(inst, (Load, Store))]
    if all(access.reads for access in accesses) or len(accesses) > _MOST_COPIED:
        return False
    recurrences = cx.analysis(function, find_recurrences)
    addresses = [(access, recurrences.of(access.pointer, access.inst)) for access in accesses]
    gaps = [
        written - read
        for store, written in addresses
        if store.writes and written.base is not None
        for load, read in addresses
        if load.reads and read.base is written.base
    ]
    is_swapped = any(address.base in phis_of(loop.header) for _, address in addresses)
    phis = phis_of(inner.header) if gaps or is_swapped else []
    carries = any(not recurrences.bits(phi) or recurrences.of(phi).affine(inner) is None for phi in phis)
    return carries or any(gap.constant for gap in gaps)


def plan_wave(loop: Loop, function: Function, cx: Context) -> WavePlan | None:
    """None unless elements depend both on the row above and on the column before. Raises `Refusal`."""
    wave = Wave(function, cx, loop)
    streams = Streams(wave)
    if not any(rows for _, rows, _ in streams.flows.values()):
        return None
    narrowing = narrow(wave, streams)
    costs = WaveCosts(wave, streams, narrowing, cx.target)
    if not costs.latency:
        return None
    bits = max([narrowing.bits(store) for store in streams.stored])
    piece = 8 * PIECE_BYTES // max(bits, 32)
    if len(wave.cell) * piece > _MOST_COPIED:
        raise Refusal("out-of-budget")
    walked = [one.access.inst for one in streams.all if one.source is None and not one.is_shared]
    arrays = len({wave.addresses[inst].base for inst in walked})
    width = _MOST_STREAMS // 2
    if arrays == 1 and costs.vector(2 * width, piece) * _WORTH_GROWING < costs.vector(width, piece):
        width *= 2
    scalar, vector = costs.scalar(), costs.vector(width, piece)
    plan = WavePlan(wave, streams, narrowing, width, piece, scalar - vector)
    is_small = wave.last_column.bounds()[1] < plan.least_columns or wave.lasts[wave.root].bounds()[1] < width
    if is_small or vector * (_LEAST_OVER_BRANCHES if costs.may_branch else _LEAST_SPEED_UP) > scalar:
        raise Refusal("no-gain")
    _check_ends(wave)
    plan.leaves_last = hands_on(wave, function, cx)
    return plan


def _check_ends(wave: Wave) -> None:
    """A row's head now runs before most columns of earlier rows, and its tail after most of later ones."""
    parts = [wave.head, wave.inner.steps, wave.tail]
    phases = {inst: phase for phase, steps in enumerate(parts) for step in steps for inst in step.instructions}
    pairs = [pair for store, other in wave.conflicts for pair in ((store, other), (other, store))]
    overtaken = [(first, second) for first, second in pairs if phases[second.inst] < phases[first.inst]]
    settle_guard(wave, check_overtaking(wave, overtaken, _STARTED))

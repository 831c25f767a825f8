"""Tiling for the cache: the data that lanes read over and over, as every row of a matrix product reads all of `B`.

A *panel* is as many strips of lanes as have that data fit in the cache. A tile takes all rows through one panel
before it starts the next. Where the program may allocate, a panel's data is first *packed*: copied to a buffer, in
the order in which it will be read.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.nests.body import Path, Step
from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.nests.stages import Stage, stage_for, top_step
from lodestore.analysis.speculation import can_speculate
from lodestore.ir import I1, Call, Instruction, Load, Store, Value

#: A buffer is worth getting only for this many blocks of iterations.
LEAST_REUSE: Final = 2
_MOST_LOADS: Final = 4


class SharedLoad:
    """A load in the innermost `loop`. Its address moves with that loop and by `stride` with the lanes, and no more."""

    __slots__ = ("address", "inst", "last", "loop", "size", "stride")

    def __init__(self, inst: Instruction, size: int, address: Expr, stride: Expr, loop: Step, last: Expr) -> None:
        self.inst: Final = inst
        self.size: Final = size
        self.address: Final = address
        self.stride: Final = stride
        self.loop: Final = loop
        self.last: Final = last


class Panels:
    def __init__(self, loads: list[SharedLoad], conditions: list[Path], sweeps: list[Stage], is_packed: bool) -> None:
        self.loads: Final = loads
        #: Known before the nest. If all are true, the program makes each of the loads in every iteration.
        self.conditions: Final = conditions
        #: For a tile, the loop of rows distributed into three: before the loop of lanes, that loop, and after it.
        self.sweeps: Final = sweeps
        self.is_packed: Final = is_packed

    @property
    def packed(self) -> list[Instruction]:
        return [load.inst for load in self.loads] if self.is_packed else []


def find_panels(nest: Nest, lanes: Step, may_allocate: bool) -> Panels | None:
    """`lanes` is the nest's own loop, or for a tile one inside. A tile's rows must be independent."""
    is_tile = lanes is not nest.root
    if not (is_tile or may_allocate) or not _runs_to_its_end(nest) or nest.lasts[lanes].varies_in(nest.loop):
        return None
    loads = [found for inst in nest.accesses if (found := _shared(nest, lanes, inst)) is not None][:_MOST_LOADS]
    sweeps = _distribute(nest, lanes) if is_tile and loads else []
    if not loads or sweeps is None:
        return None
    paths = [path for load in loads for path in nest.body.controls(load.loop) if isinstance(path, Path)]
    return Panels(loads, list(dict.fromkeys(paths)), sweeps, may_allocate)


def _runs_to_its_end(nest: Nest) -> bool:
    """Only then is a load that is made early sure to be one of the program's."""
    if nest.exits or any(step.loop is not None and step not in nest.lasts for step in nest.body.order):
        return False
    return all(
        inst.has_attribute("willreturn") or can_speculate(inst) for inst in nest.body.step_of if isinstance(inst, Call)
    )


def _shared(nest: Nest, lanes: Step, inst: Instruction) -> SharedLoad | None:
    step, address, size = nest.body.step_of[inst], nest.addresses.get(inst), nest.accesses[inst].size or 0
    around = [nest.root, *step.loops]
    loop = around[-1]
    if not isinstance(inst, Load) or address is None or inst in nest.rereads or inst.type is I1:
        return None
    # Some third loop has to come back to the data.
    if len(around) < 3 or lanes not in around[:-1] or loop.has_loops or nest.lasts[loop].varies_in(nest.loop):
        return None
    if step.path is not None or any(map(nest.loop.defines, nest.body.slice_of(nest.body.controls(loop)))):
        return None
    assert lanes.loop is not None and loop.loop is not None
    across = address.split(lanes.loop)
    along = None if across is None else across[0].affine(loop.loop)
    if across is None or along is None or any(part.varies_in(nest.loop) for part in (across[1], *along)):
        return None
    stride = across[1]
    # Without rows, one strip is all that is read again, and that is worth copying only to bring its lanes together.
    if not stride.terms or not along[1].terms or (lanes is nest.root and stride.constant in (size, -size)):
        return None
    return SharedLoad(inst, size, address, stride, loop, nest.lasts[loop])


def _distribute(nest: Nest, lanes: Step) -> list[Stage] | None:
    steps = nest.root.steps
    index = steps.index(lanes)
    handed = [nest.body.following(phi) for phi in nest.carried]
    found = [_sweep(nest, steps[:index], []), _sweep(nest, [lanes], []), _sweep(nest, steps[index + 1 :], handed)]
    sweeps = [sweep for sweep in found if sweep is not None]
    return sweeps if len(sweeps) == len(found) else None


def _sweep(nest: Nest, own: list[Step], results: list[Value]) -> Stage | None:
    """The stores in `own`, with what they need. None if something that has to be computed again may have changed."""
    home = {inst: top_step(nest.body.step_of[inst]) for inst in nest.accesses}
    stage = stage_for(nest, [*results, *[inst for inst in home if isinstance(inst, Store) and home[inst] in own]])
    return None if any(load in stage.part and home[load] not in own for load in nest.rereads) else stage

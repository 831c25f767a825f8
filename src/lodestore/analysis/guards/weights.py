"""A guess at how often each block runs, for weighing a guard against what it saves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.ir import Block, Call, Function, Instruction, Phi, phis_of

if TYPE_CHECKING:
    from lodestore.engine.context import Context

# Unknown trip counts. A guard before an outermost loop is paid once, so that loop is given the benefit of the doubt.
_OUTERMOST_TRIPS: Final = 64
_INNER_TRIPS: Final = 12
_GRID_TRIPS: Final = 4  # a grid is often as large as its data
_CALL: Final = 20


class Weights:
    def __init__(self, function: Function, cx: Context) -> None:
        self._forest = cx.loops(function)
        self._recurrences = cx.analysis(function, find_recurrences)
        self._grid_sizes = list(cx.target.block_indices().values())
        self._loops: dict[Loop, int] = {}

    def of(self, block: Block) -> int:
        return self._of_loop(self._forest.loop_of(block))

    def of_entry(self, loop: Loop) -> int:
        return self._of_loop(loop.parent)

    def _of_loop(self, loop: Loop | None) -> int:
        missing: list[Loop] = []
        while loop is not None and loop not in self._loops:
            missing.append(loop)
            loop = loop.parent
        weight = 1 if loop is None else self._loops[loop]
        for inner in reversed(missing):
            guess = _OUTERMOST_TRIPS if inner.parent is None else _INNER_TRIPS
            if self._strides_over_grid(inner):
                guess = _GRID_TRIPS
            weight *= max(min([guess, *[limit.bounds()[1] + 1 for limit in self._recurrences.limits(inner)]]), 1)
            self._loops[inner] = weight
        return weight

    def _strides_over_grid(self, loop: Loop) -> bool:
        for phi in phis_of(loop.header) if self._grid_sizes else []:
            parts = self._recurrences.of(phi).split(loop) if self._recurrences.bits(phi) else None
            for leaf in [] if parts is None else parts[1].leaves:
                if isinstance(leaf.value, Call) and leaf.value.callee.ref in self._grid_sizes:
                    return True
        return False

    def work(self, instructions: list[Instruction]) -> int:
        """About how many machine instructions they come to, over all their runs."""
        return sum(
            self.of(inst.block) * (_CALL if isinstance(inst, Call) and not inst.intrinsic else 1)
            for inst in instructions
            if not isinstance(inst, Phi)
        )

"""The code that a guard stands before, and which values are known before it starts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.expressions import Atom, Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.speculation import can_speculate
from lodestore.ir import Argument, Block, Call, Function, Instruction, Value
from lodestore.ir.flags import FAST

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_BLOCK_INDEX: Final = 1
_THREAD_INDEX: Final = 2
_FIRST_POSITION: Final = 16
_LONGEST_RECIPE: Final = 20


class Region:
    """One run of `loop`; without a loop, everything that all threads of a kernel's launch do.

    A value is *fixed* if it is the same throughout, and can be computed beforehand. All other atoms are
    *variables*, and each has a rank above those of the variables that it depends on.
    """

    def __init__(self, function: Function, cx: Context, loop: Loop | None, one_iteration: bool = False) -> None:
        """With `one_iteration`, the loop's own counter counts as fixed."""
        self.loop: Final = loop
        self._one_iteration = one_iteration
        self.blocks: Final[list[Block]] = cx.dominators(function).order if loop is None else loop.blocks
        self.instructions: Final = [inst for block in self.blocks for inst in block.instructions()]
        self._target = cx.target
        self._positions: dict[Instruction, int] = {}
        # How many instructions deep the computation of each fixed value is.
        self._recipes: dict[Value, int] = {}
        self._ranks: dict[Atom, int] = {}
        for inst in self.instructions:
            self._positions[inst] = _FIRST_POSITION * (len(self._positions) + 1)
            if self._is_repeatable(inst) and all(self.is_fixed(operand) for operand in inst.operands):
                depth = 1 + max([self._recipes.get(operand, 0) for operand in inst.operands], default=0)
                if depth <= _LONGEST_RECIPE:
                    self._recipes[inst] = depth

    def _is_repeatable(self, inst: Instruction) -> bool:
        # Under fast-math flags, LLVM may round the guard's copy differently from the loop's.
        return (can_speculate(inst) and not inst.flags & FAST) or self.is_launch_size(inst)

    def is_launch_size(self, value: Value) -> bool:
        if not isinstance(value, Call) or not self._target.is_gpu:
            return False
        ref = value.callee.ref
        return ref in self._target.block_indices().values() or ref in self._target.thread_indices().values()

    def launch_size_of(self, value: Value | None) -> str:
        """For a block's or a thread's index, the intrinsic that says how many there are."""
        ref = value.callee.ref if isinstance(value, Call) else ""
        return self._target.block_indices().get(ref) or self._target.thread_indices().get(ref, "")

    def contains(self, value: Value) -> bool:
        return isinstance(value, Instruction) and value in self._positions

    def is_fixed(self, value: Value) -> bool:
        if self.loop is None and isinstance(value, Argument) and value.attributes.has("byval"):
            return False  # each thread has its own copy
        return not isinstance(value, Instruction) or value not in self._positions or value in self._recipes

    def rank(self, atom: Atom) -> int:
        """Zero for a fixed atom."""
        rank = self._ranks.get(atom)
        if rank is None:
            rank = self._ranks[atom] = self._find_rank(atom)
        return rank

    def _find_rank(self, atom: Atom) -> int:
        if self._one_iteration and atom.loop is self.loop:
            return 0
        if atom.loop is not None:
            first = atom.loop.header.first
            return self._positions[first] - _FIRST_POSITION // 2 if first in self._positions else 0
        value = atom.value
        if value is None:
            inner = max([self.rank(part) for operand in atom.operands for part in operand.atoms], default=0)
            return inner + 1 if inner else 0
        if self.is_fixed(value):
            return 0
        if self.loop is None and isinstance(value, Call) and self.launch_size_of(value):
            return _BLOCK_INDEX if value.callee.ref in self._target.block_indices() else _THREAD_INDEX
        return self._positions.get(value, _THREAD_INDEX) if isinstance(value, Instruction) else _THREAD_INDEX

    def variables(self, expr: Expr) -> list[Atom]:
        return [atom for atom in expr.atoms if self.rank(atom)]

    def last_variable(self, expr: Expr) -> Atom | None:
        """The one of highest rank."""
        last: Atom | None = None
        highest = (0, 0)
        for monomial in expr.terms:
            for atom in monomial:
                rank = self.rank(atom)
                if rank and (rank, atom.serial) > highest:
                    last, highest = atom, (rank, atom.serial)
        return last

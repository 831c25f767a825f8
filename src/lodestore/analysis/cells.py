"""Places in memory that can live in a register while a loop runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.alias import AliasAnalysis, Footprint, Location
from lodestore.analysis.expressions import Expr
from lodestore.analysis.guards import Guard, is_fallback
from lodestore.analysis.guards.facts import Needs
from lodestore.analysis.guards.region import Region
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import Recurrences, find_recurrences
from lodestore.ir import Access, Block, Function, Instruction, Load, Store, Type, Value
from lodestore.ir import effects as fx

if TYPE_CHECKING:
    from lodestore.engine.context import Context

_LARGEST_LOOP: Final = 3000
_MOST_QUESTIONS: Final = 20000
_FARTHEST_WITNESS: Final = 64


class Vouched:
    """What a guard has made sure of for each run of a loop, which is named by its header."""

    def __init__(self) -> None:
        #: The second instruction never touches what the first addresses.
        self.apart: Final[set[tuple[Block, Instruction, Instruction]]] = set()
        #: What the instruction addresses can be read before the loop.
        self.readable: Final[set[tuple[Block, Instruction]]] = set()


class Cell:
    """All the loads and stores in `loop` of one address, which does not change there."""

    __slots__ = ("accesses", "is_speculative", "loop", "pointer", "type", "witness", "writes")

    def __init__(self, loop: Loop, first: Access, type: Type) -> None:
        self.loop: Final = loop
        self.type: Final = type
        self.accesses: Final[list[Access]] = []
        self.pointer: Value = first.pointer
        self.writes = False
        #: An access of the address that is made whenever the loop is entered, in it or just before.
        self.witness: Access | None = None
        #: Whether the witness may not be made after all, but a guard has shown its address to be readable.
        self.is_speculative = False


def invariant_cells(loop: Loop, region: Region, function: Function, cx: Context) -> list[Cell]:
    """The candidates, before asking what else may touch them. `region` is that of `loop`."""
    cells: dict[tuple[Expr, int, Type], Cell] = {}
    for inst in region.instructions:
        if isinstance(inst, (Load, Store)):
            access = inst.accesses[0]
            type = access.type
            if type is not None and region.is_fixed(access.pointer) and access.is_simple and access.size:
                key = (cx.analysis(function, find_recurrences).of(access.pointer), access.pointer.type.space, type)
                if key not in cells:
                    cells[key] = Cell(loop, access, type)
                cells[key].accesses.append(access)
                cells[key].writes |= access.writes
    return list(cells.values())


def find_cells(function: Function, nest: Loop, cx: Context, vouched: Vouched, explain: bool) -> list[Cell]:
    """The cells of a nest, each in the outermost loop that can keep it. Outer and earlier loops come first."""
    found: list[Cell] = []
    taken: set[Instruction] = set()
    pending: list[tuple[Loop, _Prover | None]] = [(nest, None)]
    while pending:
        loop, prover = pending.pop()
        if is_fallback(loop):
            continue
        if sum(len(block.instructions()) for block in loop.blocks) <= _LARGEST_LOOP:
            prover = prover or _Prover(function, cx, loop, vouched)
            region = Region(function, cx, loop)
            cells = [cell for cell in invariant_cells(loop, region, function, cx) if cell.accesses[0].inst not in taken]
            judge = _Judge(function, cx, region, loop, prover, explain) if cells else None
            for cell in cells:
                if judge is not None and judge.accepts(cell):
                    found.append(cell)
                    taken.update([access.inst for access in cell.accesses])
        elif explain:
            cx.missed(loop.header.terminator, "out-of-budget")
        pending.extend([(child, prover) for child in reversed(loop.children)])
    return found


class _Prover:
    """Tells places in one array apart by their subscripts."""

    def __init__(self, function: Function, cx: Context, nest: Loop, vouched: Vouched) -> None:
        self._function = function
        self._cx = cx
        self._nest = nest
        self.vouched: Final = vouched
        self._guard: Guard | None = None

    def keeps_apart(self, loop: Loop, fixed: Access, other: Access) -> bool:
        if (loop.header, fixed.inst, other.inst) in self.vouched.apart:
            return True
        recurrences = self._cx.analysis(self._function, find_recurrences)
        origin = recurrences.of(fixed.pointer).origin
        if origin is None or origin is not recurrences.of(other.pointer).origin:
            return False
        if self._guard is None:
            self._guard = Guard(self._function, self._cx, self._nest)
        needs: Needs = {}
        return self._guard.keeps_apart(fixed, other, needs) and not needs


class _Judge:
    def __init__(
        self, function: Function, cx: Context, region: Region, loop: Loop, prover: _Prover, explain: bool
    ) -> None:
        self._cx = cx
        self._loop = loop
        self._prover = prover
        self._explain = explain
        self._dominators = cx.dominators(function)
        self._recurrences: Recurrences = cx.analysis(function, find_recurrences)
        self._alias = AliasAnalysis(function, cx.target, self._dominators, loop)
        self._footprints = [
            self._alias.footprint(inst) for inst in region.instructions if inst.effects & (fx.READS | fx.WRITES)
        ]
        self._leaving = [inst for inst in region.instructions if inst.effects & fx.MAY_LEAVE]
        self._exiting = loop.exiting
        self._loops = loop.nest
        self._questions = _MOST_QUESTIONS
        self._forest = cx.loops(function)

    def _refuse(self, cell: Cell, reason: str, blocker: Instruction | None = None) -> bool:
        # An inner loop may yet keep the cell, and will explain itself if not.
        own = [access.inst for access in cell.accesses if self._forest.loop_of(access.inst.block) is self._loop]
        if self._explain and own:
            self._cx.missed(own[0], reason, blocker)
        return False

    def accepts(self, cell: Cell) -> bool:
        if cell.writes and self._leaving:
            return self._refuse(cell, "may-not-return", self._leaving[0])
        if any(block.terminator.opcode not in ("br", "switch") for block in self._exiting + self._loop.entering):
            return self._refuse(cell, "unusual-edge")
        members = {access.inst for access in cell.accesses}
        for access in cell.accesses:
            if not cell.writes and "invariant.load" in access.inst.attached:
                continue
            location = self._alias.location(access)
            for footprint in self._footprints:
                self._questions -= 1
                if self._questions < 0:
                    return self._refuse(cell, "out-of-budget")
                if footprint.inst not in members and self._disturbs(footprint, cell, access, location):
                    is_barrier = footprint.synchronizes and (
                        bool(footprint.inst.accesses) or footprint.inst.opcode == "fence" or self._cx.target.is_gpu
                    )
                    return self._refuse(cell, "synchronizes" if is_barrier else "may-overlap", footprint.inst)
        witness = next((access for access in cell.accesses if self._is_certain(access.inst)), None)
        witness = cell.witness = witness or self._earlier_access(cell)
        if witness is None and (self._loop.header, cell.accesses[0].inst) in self._prover.vouched.readable:
            witness = cell.witness = cell.accesses[0]
            cell.is_speculative = True
        if witness is not None:
            cell.pointer = witness.pointer
        # Of two pointers with one expression, the one that is not used may be poison.
        elif any(
            access.pointer is not cell.pointer or self._reads_entry_value(access, cell) for access in cell.accesses
        ):
            return self._refuse(cell, "may-not-run")
        return True

    def _disturbs(self, footprint: Footprint, cell: Cell, access: Access, location: Location) -> bool:
        alias, others = self._alias, footprint.inst.accesses
        if self._cx.target.is_gpu and not all(other.is_simple for other in others) and not alias.is_private(location):
            return True  # GPU programs order their threads with relaxed atomics too
        if not alias.writes(footprint, location, True) and not (cell.writes and alias.reads(footprint, location, True)):
            return False
        if footprint.synchronizes or footprint.effects & fx.UNLISTED or len(others) != 1:
            return True
        return not self._prover.keeps_apart(self._loop, access, others[0])

    def _is_certain(self, inst: Instruction) -> bool:
        """Whether `inst` runs in the first iteration, whatever happens."""
        block, dominators = inst.block, self._dominators
        if not all(dominators.dominates(block, exiting) for exiting in self._exiting + self._loop.latches):
            return False
        if not all(self._precedes(inst, leaving) for leaving in self._leaving):
            return False
        return all(
            all(dominators.dominates(block, latch) for latch in loop.latches) or bool(self._recurrences.limits(loop))
            for loop in self._loops
        )

    def _precedes(self, first: Instruction, second: Instruction) -> bool:
        if first.block is second.block:
            return first.comes_before(second)
        return self._dominators.dominates(first.block, second.block)

    def _reads_entry_value(self, access: Access, cell: Cell) -> bool:
        return access.reads and not any(
            each.writes and self._precedes(each.inst, access.inst) for each in cell.accesses
        )

    def _earlier_access(self, cell: Cell) -> Access | None:
        """One on the straight way to the loop, with nothing since that could free the memory."""
        address = self._recurrences.of(cell.pointer)
        sources = self._loop.entering
        budget = _FARTHEST_WITNESS
        while len(sources) == 1:
            inst = sources[0].last
            while inst is not None:
                budget -= 1
                if budget < 0 or inst.effects & (fx.UNLISTED | fx.SYNCHRONIZES):
                    return None
                if isinstance(inst, (Load, Store)) and inst.access_type is cell.type:
                    access = inst.accesses[0]
                    is_alike = access.is_simple and access.pointer.type.space == cell.pointer.type.space
                    if is_alike and self._recurrences.of(access.pointer) == address:
                        return access
                inst = inst.previous
            sources = sources[0].predecessors
        return None

"""What may have written memory on the way from a dominating instruction to here, during a walk of the dominator tree.

The history is a stack of the writing instructions in the blocks that dominate the current one. Where paths join,
the block itself is pushed, and stands for all that may run after its immediate dominator. Nothing is looked into
until a question is asked, and each question has a budget.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.alias import AliasAnalysis, Footprint, Location
from lodestore.ir import Block, Call, DominatorTree, Instruction, Store
from lodestore.ir import effects as fx

#: The effects that put an instruction in the history.
CHANGES_STATE: Final = fx.WRITES | fx.WRITES_HIDDEN | fx.SYNCHRONIZES
_QUESTION_BUDGET: Final = 96
_REGION_BUDGET: Final = 96
# These count as having an effect only so that they stay where they are.
_HINTS: Final = frozenset(
    ["llvm.assume", "llvm.sideeffect", "llvm.experimental.noalias.scope.decl", "llvm.pseudoprobe"]
)


class History:
    def __init__(self, dominators: DominatorTree, alias: AliasAnalysis) -> None:
        self._dominators = dominators
        self._alias = alias
        self._events: list[Instruction | Block] = []
        self._writers: dict[Block, list[Instruction]] = {}
        self._regions: dict[Block, list[Instruction] | None] = {}
        self._footprints: dict[Instruction, Footprint] = {}
        #: What made the last question fail; None if its budget ran out.
        self.blocker: Instruction | None = None

    @property
    def now(self) -> int:
        return len(self._events)

    def enter(self, block: Block, time: int) -> None:
        """Go on in `block`, whose immediate dominator ended at `time`."""
        events = self._events
        while len(events) > time:
            events.pop()
        if block.use_count > 1:
            events.append(block)

    def add(self, inst: Instruction) -> None:
        self._events.append(inst)

    def preserves(self, subject: Location | Footprint, since: int, until: int) -> bool:
        """Whether a location, or all that an instruction reads, is as it was at an earlier time."""
        self.blocker = None
        budget = _QUESTION_BUDGET
        for time in range(until - 1, since - 1, -1):
            event = self._events[time]
            writers = [event] if isinstance(event, Instruction) else self._region(event)
            budget -= 1 if writers is None else max(len(writers), 1)
            if writers is None or budget < 0:
                return isinstance(subject, Location) and self._alias.is_constant(subject)
            for writer in writers:
                if writer.parent is not None and self._disturbs(writer, subject):
                    self.blocker = writer
                    return False
        return True

    def _disturbs(self, writer: Instruction, subject: Location | Footprint) -> bool:
        alias = self._alias
        footprint = self._footprints.get(writer)
        if footprint is None:
            footprint = self._footprints[writer] = alias.footprint(writer)
        if isinstance(subject, Location):
            return alias.writes(footprint, subject)
        if isinstance(writer, Call) and writer.intrinsic in _HINTS:
            return False
        if subject.effects & fx.READS_HIDDEN and footprint.effects & (fx.WRITES_HIDDEN | fx.SYNCHRONIZES):
            return True
        if subject.reads_unlisted:
            is_plain = isinstance(writer, Store) and not footprint.synchronizes
            if not is_plain or not alias.is_private(footprint.writes[0], subject.inst):
                return True
        return any(alias.writes(footprint, location) for location in subject.reads)

    def _region(self, join: Block) -> list[Instruction] | None:
        """The writers on the paths from the immediate dominator to `join`; None if there are too many."""
        if join not in self._regions:
            self._regions[join] = self._explore(join)
        return self._regions[join]

    def _explore(self, join: Block) -> list[Instruction] | None:
        dominators = self._dominators
        seen = {dominators.immediate_dominator(join)}
        pending = [join]
        found: list[Instruction] = []
        budget = _REGION_BUDGET
        while pending:
            block = pending.pop()
            budget -= block.use_count
            if budget < 0:
                return None
            for source in block.predecessors:
                if source not in seen and dominators.is_reachable(source):
                    seen.add(source)
                    pending.append(source)
                    writers = self._writers_in(source)
                    if len(found) + len(writers) > _QUESTION_BUDGET:
                        return None
                    found.extend(writers)
        return found

    def _writers_in(self, block: Block) -> list[Instruction]:
        writers = self._writers.get(block)
        if writers is None:
            writers = self._writers[block] = [inst for inst in block.instructions() if inst.effects & CHANGES_STATE]
        return writers

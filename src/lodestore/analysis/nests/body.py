"""A loop's body as a straight list of steps, each with the condition under which it runs.

This is the form in which several iterations can run together: a branch that they might take differently
becomes a mask. A branch out of the whole nest is taken to fall through, and is noted as a side exit.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from lodestore.analysis.loops import Loop, LoopForest
from lodestore.ir import I1, Block, Branch, Instruction, Phi, Value


class Refusal(Exception):
    """Why a loop is left alone: the arguments of `cx.missed`."""

    def __init__(self, reason: str, blocker: Instruction | None = None, detail: str = "") -> None:
        super().__init__(reason)
        self.reason: Final = reason
        self.blocker: Final = blocker
        self.detail: Final = detail


class Path(Value):
    """Whether control comes some way, in one iteration of the nearest loop. None stands for "always"."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(I1, "", None)


class Turn(Path):
    """`before` was followed, and then `condition` had the value `taken`."""

    __slots__ = ("before", "condition", "taken")

    def __init__(self, before: Path | None, condition: Value, taken: bool) -> None:
        super().__init__()
        self.before: Final = before
        self.condition: Final = condition
        self.taken: Final = taken

    def is_opposite(self, other: Path | None) -> bool:
        if not isinstance(other, Turn):
            return False
        return other.before is self.before and other.condition is self.condition and other.taken != self.taken


class Merge(Path):
    """One of `ways` was followed."""

    __slots__ = ("ways",)

    def __init__(self, ways: list[Turn]) -> None:
        super().__init__()
        self.ways: Final = ways


class Step:
    """A block, or a whole loop with `block` as its header and `steps` as its body."""

    __slots__ = ("block", "exit", "instructions", "loop", "parent", "path", "repeats", "steps")

    def __init__(self, block: Block, path: Path | None, parent: Step | None, loop: Loop | None) -> None:
        self.block: Final = block
        self.path: Final = path
        self.parent: Final = parent
        self.loop: Final = loop
        self.steps: list[Step] = []
        #: A block's instructions without its terminator; a loop's header phis.
        self.instructions: list[Instruction] = []
        #: When a block leaves the nest.
        self.exit: Turn | None = None
        #: When a loop goes round again.
        self.repeats: Turn | None = None

    @property
    def latch(self) -> Block:
        return self.steps[-1].block

    @property
    def has_loops(self) -> bool:
        return any(step.loop is not None for step in self.steps)

    @property
    def tail(self) -> list[Step]:
        """The steps after the last inner loop."""
        loops = [index for index, step in enumerate(self.steps) if step.loop is not None]
        return self.steps[loops[-1] + 1 :] if loops else self.steps

    @property
    def loops(self) -> list[Step]:
        """The loops around this step, outermost first, without the nest's own."""
        found: list[Step] = []
        step = self.parent
        while step is not None and step.parent is not None:
            found.insert(0, step)
            step = step.parent
        return found


class LoopBody:
    """Raises `Refusal` unless every loop of the nest is tested at its end and has only side exits besides."""

    def __init__(self, loop: Loop, forest: LoopForest) -> None:
        self.loop: Final = loop
        self._forest = forest
        self._edges: dict[tuple[Block, Block], Path | None] = {}
        self._dependents: dict[Value, list[Value]] = {}
        self.step_of: dict[Instruction, Step] = {}
        #: Every step in the order of execution, a loop before its body.
        self.order: list[Step] = []
        self.root: Final = self._loop_step(loop, None, None)

    def _loop_step(self, loop: Loop, path: Path | None, parent: Step | None) -> Step:
        latch = loop.latch
        last = None if latch is None or self._forest.loop_of(latch) is not loop else latch.terminator
        condition = last.condition if isinstance(last, Branch) else None
        if not isinstance(last, Branch) or condition is None or len(loop.entering) != 1:
            raise Refusal("loop-shape", loop.header.terminator, "it must have one entry and be tested at its end")
        if not loop.defines(condition):
            raise Refusal("loop-shape", last, "its test must be one that can change")
        repeats = last.if_true is loop.header
        after = last.if_false if repeats else last.if_true
        if loop.contains(after) or (parent is not None and not self._follows(after, loop)):
            raise Refusal("loop-shape", last, "its test must lead to the code that follows it")
        step = Step(loop.header, path, parent, loop)
        step.repeats = Turn(None, condition, repeats)
        self.order.append(step)
        self._edges[last.block, after] = path
        for block in loop.blocks:
            inner = self._forest.loop_of(block)
            if inner is loop:
                step.steps.append(self._block_step(block, loop, step))
            elif inner is not None and inner.header is block and inner.parent is loop:
                step.steps.append(self._loop_step(inner, self._path_to(block, inner.entering), step))
        return step

    def _follows(self, block: Block, loop: Loop) -> bool:
        other = self._forest.loop_of(block)
        if other is not None and other.header is block:
            return other.parent is loop.parent
        return other is loop.parent

    def _block_step(self, block: Block, loop: Loop, parent: Step) -> Step:
        is_header = block is loop.header
        path = None if is_header else self._path_to(block, list(dict.fromkeys(block.predecessors)))
        if block is loop.latch:
            path = None
        step = Step(block, path, parent, None)
        self.order.append(step)
        for inst in block.instructions()[:-1]:
            owner = parent if is_header and isinstance(inst, Phi) else step
            owner.instructions.append(inst)
            self.step_of[inst] = owner
        last = block.terminator
        if not isinstance(last, Branch):
            raise Refusal("loop-shape", last, "only two-way branches can be followed")
        if block is loop.latch:
            return step
        condition = last.condition if last.if_true is not last.if_false else None
        stays = [target for target in dict.fromkeys(block.successors) if loop.contains(target)]
        for target in dict.fromkeys(block.successors):
            turn = None if condition is None else Turn(path, condition, target is last.if_true)
            if target in stays:
                self._edges[block, target] = turn if len(stays) == 2 else path
            elif self.loop.contains(target):
                raise Refusal("early-exit", last, "an inner loop can end before its test says so")
            else:
                step.exit = turn
        return step

    def _path_to(self, block: Block, sources: list[Block]) -> Path | None:
        if any((source, block) not in self._edges for source in sources):
            raise Refusal("loop-shape", block.terminator, "its body has a cycle that is no loop")
        if len(sources) == 1:
            return self._edges[sources[0], block]
        pending = [self._edges[source, block] for source in sources]
        ways: list[Turn] = []
        while pending:
            path = pending.pop()
            if isinstance(path, Merge):
                pending += path.ways
            elif isinstance(path, Turn):
                other = [way for way in ways if way.is_opposite(path)]
                if other:
                    ways.remove(other[0])
                    pending.append(path.before)
                else:
                    ways.append(path)
            else:
                return None
        return ways[0] if len(ways) == 1 else Merge(ways)

    def choices(self, phi: Phi) -> list[tuple[Value, Path | None]]:
        """For a phi where branches join, each value with the path that selects it."""
        return [(value, self._edges[source, phi.block]) for value, source in phi.incoming]

    def is_carried(self, value: Value) -> bool:
        """Whether `value` is a phi in the header of one of the nest's loops."""
        return isinstance(value, Phi) and value in self.step_of and self.step_of[value].loop is not None

    def initial(self, phi: Instruction) -> Value:
        assert isinstance(phi, Phi)
        latch = self.step_of[phi].latch
        return next(value for value, source in phi.incoming if source is not latch)

    def following(self, phi: Instruction) -> Value:
        assert isinstance(phi, Phi)
        return phi.value_from(self.step_of[phi].latch)

    def inputs(self, value: Value) -> list[Value]:
        """What `value` is computed from; for a join, that includes the paths into it."""
        if isinstance(value, Turn):
            return [value.condition] if value.before is None else [value.condition, value.before]
        if isinstance(value, Merge):
            return list(value.ways)
        if not isinstance(value, Instruction) or value not in self.step_of:
            return []
        if isinstance(value, Phi) and len(value.operands) > 1 and not self.is_carried(value):
            return [*value.operands, *[path for _, path in self.choices(value) if path is not None]]
        return value.operands

    def controls(self, step: Step) -> list[Value]:
        """What decides whether `step` runs in one iteration of the nest's own loop."""
        found: list[Value] = []
        while step.parent is not None:
            if step.path is not None:
                found.append(step.path)
            step = step.parent
        return found

    def slice_of(self, roots: Iterable[Value]) -> dict[Value, None]:
        """`roots` and all in the nest that they are computed from."""
        found: dict[Value, None] = {}
        pending = list(roots)
        while pending:
            value = pending.pop()
            if value not in found:
                found[value] = None
                pending += self.inputs(value)
        return found

    def spread(self, sources: Iterable[Value]) -> set[Value]:
        """The values and paths computed from `sources`: for a loop's phis, all that differs between iterations."""
        if not self._dependents:
            values: list[Value] = list(self.step_of)
            for step in self.order:
                values += [path for path in (step.path, step.exit, step.repeats) if path is not None]
            for value in self.slice_of(values):
                for needed in self.inputs(value):
                    self._dependents.setdefault(needed, []).append(value)
        found: set[Value] = set()
        pending = list(sources)
        while pending:
            value = pending.pop()
            if value not in found:
                found.add(value)
                pending += self._dependents.get(value, [])
        return found

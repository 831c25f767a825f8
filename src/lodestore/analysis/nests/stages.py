"""The order in which a block of iterations does its work, where that is not the order of the loop's body.

What depends on the iteration before waits until the rest has run for all lanes. And a store that
comes before a side exit waits until the last exit is passed, so that an iteration which the program never reaches,
or which the original loop is going to run again, has changed no memory. The stores of an inner loop cannot wait, so
lanes try that loop's exits first, where those do not depend on what is stored.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal, Step, Turn
from lodestore.analysis.nests.nest import Nest
from lodestore.ir import Block, Call, FloatType, Instruction, Load, Phi, Store, Value

#: Loads, calls and floating-point operations, which are all done twice.
_MOST_PROBED: Final = 4


class Stage:
    """Of some of the loop's own steps and of those inside them, the instructions and side exits that are in `part`."""

    __slots__ = ("part", "steps")

    def __init__(self, steps: list[Step], part: set[Value]) -> None:
        self.steps: Final = steps
        self.part: Final = part


class Stages:
    """The iterations go through those in `together` side by side, and then through those in `alone` one by one."""

    def __init__(self, nest: Nest, serial: set[Value] | None) -> None:
        """`serial` is what lanes do one by one; rows, which have None, do so with all after the last inner loop."""
        self._nest = nest
        steps, tail, exits = nest.root.steps, nest.root.tail, nest.exits
        whole = set(_homes(nest))
        #: Comes before all others, and stores nothing.
        self.probe: Final = None if serial is None else _probe(nest, serial)
        if self.probe is not None:
            whole -= {step.exit for step in exits if step.exit in self.probe.part}
            exits = [step for step in exits if step.exit in whole]
        self._exits = exits
        if serial is None:
            shared, own = Stage(steps[: len(steps) - len(tail)], whole), Stage(tail, whole)
        else:
            shared, own = Stage(steps, whole - serial), Stage(tail if serial else [], serial | _counted(nest, tail))
            exits = [step for step in exits if step.exit in serial] or exits
        #: The stores that wait.
        self.delayed: list[Instruction] = []
        self.together = [shared]
        self.alone = [own] if own.steps else []
        if exits:
            self._delay(exits[-1], shared, own, serial is None)
        #: For each load that runs while a store to its address waits, those stores.
        self.forwarded: Final[dict[Instruction, list[Instruction]]] = {}
        #: When each access is made within one iteration.
        self.places: Final[dict[Instruction, int]] = {}
        for stage in self.together + self.alone:
            for inst in nest.accesses:
                if inst in stage.part and top_step(nest.body.step_of[inst]) in stage.steps:
                    self.places[inst] = len(self.places)
        for store in self.delayed:
            self._forward(store, serial or set())

    def swaps(self, store: Instruction, other: Instruction) -> bool:
        """Whether one iteration may make both accesses, and now in the other order, with nothing to make up for it."""
        order = list(self._nest.accesses)
        first, second = sorted([store, other], key=order.index)
        if self.places[first] <= self.places[second] or store in self.forwarded.get(other, []):
            return False
        return first.block in _leading_to(second.block, self._nest.loop)

    def _delay(self, last_exit: Step, shared: Stage, own: Stage, as_rows: bool) -> None:
        nest = self._nest
        steps = nest.root.steps
        later = steps[steps.index(top_step(last_exit)) + 1 :]
        # Rows take turns between two loops, so the first has run on to the next loop when the last leaves.
        until = next((step for step in later if as_rows and step.loop is not None), later[0])
        is_late = until in own.steps and (as_rows or last_exit.exit in own.part)
        order = nest.body.order
        early = order[: order.index(until)] if as_rows or is_late else _before_exits(nest, self._exits)
        stores = [inst for step in early for inst in step.instructions if isinstance(inst, Store)]
        self.delayed = [store for store in stores if is_late or store in shared.part]
        for store in self.delayed:
            if nest.body.step_of[store].loops:
                raise Refusal("store-before-exit", store)
        if self.delayed and is_late:
            self.together = [Stage(shared.steps, shared.part - set(self.delayed))]
            self.alone = self._cut(own, until)
        elif self.delayed:
            self.together = self._cut(shared, until)

    def _cut(self, stage: Stage, until: Step) -> list[Stage]:
        index, stores = stage.steps.index(until), set[Value](self.delayed)
        waiting = list(dict.fromkeys([self._nest.body.step_of[store] for store in self.delayed]))
        return [
            Stage(stage.steps[:index], stage.part - stores),
            Stage(waiting, stores),
            Stage(stage.steps[index:], stage.part),
        ]

    def _forward(self, store: Instruction, serial: set[Value]) -> None:
        nest = self._nest
        accesses, path = list(nest.accesses), nest.body.step_of[store].path
        for load in accesses[accesses.index(store) + 1 :]:
            if isinstance(path, Turn) and path.is_opposite(nest.body.step_of[load].path):
                continue  # the value does not exist in the other arm of its branch
            is_same = store in nest.addresses and nest.addresses.get(load) == nest.addresses[store]
            is_ready = store not in serial or load in serial
            is_overtaking = isinstance(load, Load) and self.places[load] < self.places[store]
            if is_same and is_ready and is_overtaking and load.type is nest.accesses[store].type:
                self.forwarded.setdefault(load, []).append(store)


def _homes(nest: Nest) -> dict[Value, Step]:
    """The step of each instruction and side exit."""
    homes: dict[Value, Step] = {step.exit: step for step in nest.exits if step.exit is not None}
    homes.update(nest.body.step_of.items())
    return homes


def top_step(step: Step) -> Step:
    """The one of the nest's own steps that `step` is, or lies in."""
    return (step.loops or [step])[0]


def stage_for(nest: Nest, results: list[Value]) -> Stage:
    """The least that gives `results`, which are values, stores or side exits."""
    body, homes = nest.body, _homes(nest)
    pending = results.copy()
    part: set[Value] = set()
    kept: set[Step] = set()
    while pending:
        value = pending.pop()
        if value in part or value in nest.root.instructions:
            continue
        part.add(value)
        pending += body.inputs(value)
        step = homes.get(value)
        if step is not None:
            kept.add(top_step(step))
            loops = step.loops + [step] * (step.loop is not None)
            named = [nest.addresses.get(value) if isinstance(value, Instruction) else None, *map(nest.lasts.get, loops)]
            pending += [leaf.value for expr in named if expr is not None for leaf in expr.leaves if leaf.value]
            pending += [*body.controls(step), *[loop.repeats for loop in loops if loop.repeats is not None]]
    return Stage([step for step in nest.root.steps if step in kept], part.intersection(homes))


def _probe(nest: Nest, serial: set[Value]) -> Stage | None:
    """The exits that the stores of inner loops come before, if trying them first is right and takes little work."""
    count = 0
    for index, step in enumerate(nest.exits):
        before = [inst for each in _before_exits(nest, [step]) if each.loops for inst in each.instructions]
        count = index + 1 if step.loops and any(isinstance(inst, Store) for inst in before) else count
    if not count:
        return None
    # The earlier exits too: one of them may be what keeps a load within its array.
    results: list[Value] = [step.exit for step in nest.exits[:count] if step.exit is not None]
    stage = stage_for(nest, results)
    instructions = [one for one in stage.part if isinstance(one, Instruction)]
    if any(inst in nest.rereads or inst in serial for inst in instructions):
        return None
    work = [inst for inst in instructions if isinstance(inst.type, FloatType) or isinstance(inst, (Call, Load))]
    return stage if len(work) <= _MOST_PROBED else None


def serial_part(nest: Nest, sources: list[Instruction]) -> set[Value]:
    """`sources`, and all that has to wait for them. They must lie after the last inner loop, or be the loop's phis."""
    tail = nest.root.tail
    pending: list[Value] = list(sources)
    while True:
        serial = nest.body.spread(pending)
        first_exit = next((index for index, step in enumerate(tail) if step.exit in serial), len(tail))
        more = [
            inst
            for index, step in enumerate(tail)
            for inst in step.instructions
            if inst not in serial
            and (
                step.path in serial
                or (isinstance(inst, Store) and first_exit < len(tail))
                # That exit may be what keeps it within its array.
                or (isinstance(inst, Load) and first_exit < index)
            )
        ]
        if not more:
            return serial
        pending += more


def _counted(nest: Nest, tail: list[Step]) -> set[Value]:
    """The arithmetic on counters in `tail`, which costs less to do again than to take from a vector."""
    found: set[Value] = set(nest.inductions)
    for inst in [inst for step in tail if step.path is None for inst in step.instructions]:
        is_cheap = inst.opcode in ("add", "sub", "getelementptr", "icmp", "sext", "zext", "trunc")
        if is_cheap and all(operand in found or not nest.loop.defines(operand) for operand in inst.operands):
            found.add(inst)
    return found


def _before_exits(nest: Nest, exits: list[Step]) -> list[Step]:
    """The steps that some lane may have run when one takes a side exit."""
    order = nest.body.order
    found: set[Step] = set()
    for step in exits:
        end = order.index(step) + 1
        if step.loops and not _leaves_at_once(nest, step):
            while end < len(order) and order[end].loops[:1] == step.loops[:1]:
                end += 1
        earlier = order[:end]
        if not any(path in nest.varying for path in nest.body.controls(step)):
            # All lanes have come this way, and so through no block that leads elsewhere.
            sources = _leading_to(step.block, nest.loop)
            earlier = [each for each in earlier if each.block in sources]
        found.update(earlier)
    return [step for step in order if step in found]


def _leading_to(block: Block, loop: Loop) -> set[Block]:
    """The blocks from which one iteration of `loop` can reach `block`."""
    found: set[Block] = set()
    pending = [block]
    while pending:
        block = pending.pop()
        if block not in found:
            found.add(block)
            pending += [] if block is loop.header else block.predecessors
    return found


def _leaves_at_once(nest: Nest, step: Step) -> bool:
    """Whether an exit from an inner loop is taken in that loop's first iteration or never."""
    loop = step.loops[0].loop
    if loop is None or step.exit is None or len(step.loops) > 1:
        return False
    return not any(isinstance(one, (Phi, Load)) and loop.defines(one) for one in nest.body.slice_of([step.exit]))

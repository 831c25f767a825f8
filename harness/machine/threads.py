"""Threads of one block, run in turn from one synchronization point to the next."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from harness.machine.memory import Allocation, Memory, Stack
from harness.machine.values import Bits, Fault, Poison, garbage

Triple = tuple[int, int, int]


class Wait(NamedTuple):
    """What a thread stops for. When its group has met, it gets `reply(lane, every lane's value)`."""

    scope: str  # "block", "warp", or "" to let the others run and then go on
    lanes: int | None = None  # of a warp; None takes those that come before the warp stalls
    value: Bits = 0
    reply: Callable[[int, dict[int, Bits]], Bits] | None = None
    site: object = None  # if set, the whole group must stop at this one instruction


PAUSE = Wait("")
Execution = Generator[Wait, Bits, Bits]


class Thread:
    def __init__(self, number: int, index: Triple, stack: Stack) -> None:
        self.number = number
        self.index = index
        self.stack = stack
        self.wait: Wait | None = None
        self.reply: Bits = None
        self.result: Bits = None


class State:
    """Everything that changes while a program runs, and the shape of its launch.

    When `strict`, whatever LLVM leaves unspecified (undef, fresh memory, the bits of a NaN) is poison, so
    that a result which is not poison is the only right one.
    """

    def __init__(self, memory: Memory, warp_size: int, strict: bool) -> None:
        self.memory = memory
        self.warp_size = warp_size
        self.strict = strict
        self.grid: Triple = (1, 1, 1)
        self.block: Triple = (1, 1, 1)
        self.block_index: Triple = (0, 0, 0)
        self.shared_bytes = 0
        self.thread = Thread(0, (0, 0, 0), memory.stack)
        self.steps_left = 0
        self.volatile: dict[object, list[str]] = {}  # each thread's volatile accesses so far
        self.packets: dict[str, int] = {}  # addresses of launch descriptions, made on demand

    def unspecified(self, width: int, why: str) -> Bits:
        return Poison(why) if self.strict else garbage(width)

    def fresh(self, name: str, kind: str, size: int, align: int) -> Allocation:
        if size > 1 << 26:
            raise Fault(f"{name} is too large: {size} bytes")
        allocation = self.memory.allocate(name, kind, bytearray(size), align)
        self.forget(allocation)
        return allocation

    def forget(self, allocation: Allocation) -> None:
        """Make memory as it is before its first use."""
        size = len(allocation.data)
        allocation.fill(self.unspecified(8 * size, f"{allocation.name} is not initialized"))
        allocation.written, allocation.invariant = bytearray(size), None


def run_block(state: State, executions: dict[Thread, Execution]) -> None:
    live = list(executions)
    while live:
        for thread in live:
            if thread.wait is None:
                _resume(state, thread, executions)
        live = [thread for thread in live if thread in executions]
        warps: dict[int, list[Thread]] = {}
        for thread in live:
            warps.setdefault(thread.number // state.warp_size, []).append(thread)
        for warp in warps.values():
            _release_warp(warp, state.warp_size)
        if live and all(thread.wait for thread in live):
            if any(thread.wait and thread.wait.scope != "block" for thread in live):
                raise Fault("deadlock: a warp waits for lanes that never come")
            _release(live, len(live) + live[-1].number)


def _resume(state: State, thread: Thread, executions: dict[Thread, Execution]) -> None:
    state.thread, state.memory.stack = thread, thread.stack
    try:
        wait = executions[thread].send(thread.reply)
        thread.wait = wait if wait.scope else None
    except StopIteration as stop:
        thread.result = stop.value
        del executions[thread]


def _release_warp(warp: list[Thread], size: int) -> None:
    groups: dict[int | None, list[Thread]] = {}
    for thread in warp:
        if thread.wait and thread.wait.scope == "warp":
            groups.setdefault(thread.wait.lanes, []).append(thread)
    for lanes, group in groups.items():
        if lanes is None:
            complete = all(thread.wait for thread in warp)
        else:
            complete = group == [thread for thread in warp if lanes >> thread.number % size & 1]
        if complete:
            _release(group, size)


def _release(group: list[Thread], size: int) -> None:
    waits = {thread.number % size: thread.wait for thread in group if thread.wait}
    if len({id(wait.site) for wait in waits.values()}) > 1:
        raise Fault("the threads of a block stopped at different barriers")
    values = {lane: wait.value for lane, wait in waits.items()}
    for thread, (lane, wait) in zip(group, waits.items(), strict=True):
        thread.wait, thread.reply = None, wait.reply(lane, values) if wait.reply else None

"""NVVM's and AMDGPU's intrinsics, and libdevice's mathematics."""

import struct
from collections.abc import Callable

from harness.machine import intrinsics
from harness.machine.intrinsics import Signature
from harness.machine.memory import kind_of
from harness.machine.threads import State, Wait
from harness.machine.values import Bits, Operation, Shape, defined, garbage, propagating, reinterpret

_SHUFFLES = ("idx", "up", "down", "bfly")
_VOTES = ("all", "any", "uni", "ballot")
_TALLIES: dict[str, Operation] = {"popc": sum, "and": all, "or": any}
_MATHEMATICS = {"rsq": "rsqrt", "ex2": "exp2", "lg2": "log2", "div": "fdiv", "add": "fadd", "mul": "fmul"}
_ATOMICS = {"add": "fadd", "inc": "uinc_wrap", "dec": "udec_wrap"}


def synchronizing(call: Signature) -> Callable[..., Wait] | None:
    """For a call that waits for other threads: what it waits for, given its operands."""
    family, _, name = call.stem.partition(".")
    words = name.split(".")
    if family == "amdgcn":
        wait = {"s.barrier": Wait("block", site=call), "wave.barrier": Wait("warp")}.get(name)
        return (lambda: wait) if wait else None
    if family != "nvvm":
        return None
    if name == "bar.warp.sync":
        return lambda lanes: Wait("warp", lanes)
    if name == "activemask":
        return lambda: Wait("warp", None, 1, lambda _, values: _ballot(values))
    if words[0] in ("bar", "barrier", "barrier0") and "arrive" not in words and "cluster" not in words:
        return _barrier(words, call if words[0] != "barrier" or "aligned" in words else None)
    if name == "shfl.sync":
        return lambda lanes, mode, *rest: _shuffle(_SHUFFLES[mode], True, lanes, *rest)
    if words[:2] == ["shfl", "sync"]:
        return lambda *operands: _shuffle(words[2], call.result.aggregate, *operands)
    if name == "vote.sync":
        return lambda lanes, mode, vote: _vote(_VOTES[mode], lanes, vote, 0 if mode == 3 else 32)
    if words[0] == "vote" and words[-1] == "sync":
        return lambda lanes, vote: _vote(words[1], lanes, vote, 0)
    return None


def _ballot(values: dict[int, Bits]) -> int:
    return sum(bool(defined(value, "a vote")) << lane for lane, value in values.items())


def _barrier(words: list[str], site: object) -> Callable[..., Wait]:
    combine = next((_TALLIES[word] for word in words if word in _TALLIES), None)
    if combine is None:
        return lambda *_: Wait("block", site=site)

    def reply(_: int, votes: dict[int, Bits]) -> Bits:
        return combine(defined(vote, "a vote") != 0 for vote in votes.values())

    return lambda *operands: Wait("block", None, operands[-1], reply, site)


def _vote(kind: str, lanes: int, vote: Bits, offset: int) -> Wait:
    def reply(_: int, values: dict[int, Bits]) -> int:
        ballot = _ballot(values)
        everyone = ballot.bit_count() == len(values)
        return {"all": everyone, "any": ballot != 0, "uni": everyone or not ballot}.get(kind, ballot) << offset

    return Wait("warp", lanes, vote, reply)


def _shuffle(kind: str, with_validity: bool, lanes: int, value: Bits, amount: Bits, control: int) -> Wait:
    step, clamp, segment = defined(amount, "a lane") & 31, control & 31, control >> 8 & 31

    def reply(lane: int, values: dict[int, Bits]) -> Bits:
        first = lane & segment
        limit = first | clamp & ~segment
        source = {"idx": first | step & ~segment, "up": lane - step, "down": lane + step, "bfly": lane ^ step}[kind]
        valid = source >= limit if kind == "up" else source <= limit
        taken = values.get(source if valid else lane, garbage(32))
        return propagating(lambda bits: bits | (valid and with_validity) << 32)(taken)

    return Wait("warp", lanes, value, reply)


def lookup(call: Signature, state: State) -> Operation | None:
    family, _, name = call.stem.partition(".")
    words, memory = name.split("."), state.memory
    if call.name.startswith("__nv_") and call.result.float_name:
        found = intrinsics.mathematics(call.name.removeprefix("__nv_").removeprefix("fast_"), call, state)
        return found and propagating(found)
    if family not in ("nvvm", "amdgcn"):
        return None
    if register := _register(name.removeprefix("read.ptx.sreg."), state):
        return register
    if name in ("implicitarg.ptr", "dispatch.ptr"):
        return lambda: _packet(name, state)
    if words[0] in ("isspacep", "is"):
        kind = {"const": "constant", "private": "local"}.get(words[1], words[1])
        return propagating(lambda pointer: pointer != 0 and kind_of(pointer) == kind)
    if words[0] in ("membar", "fence"):
        return lambda *_: 0
    if words[0] in ("ldg", "ldu"):
        size, space = call.result.size, memory.space(1)
        return lambda pointer, align: reinterpret(memory.load(pointer, space, size, align, True), call.result)
    if words[:2] == ["atomic", "load"]:
        return _atomic(_ATOMICS[words[2]], call.result, call, state)
    if call.result.float_name:
        found = intrinsics.mathematics(_MATHEMATICS.get(words[0], words[0]), call, state)
        return found and propagating(found)
    return None


def _register(name: str, state: State) -> Operation | None:
    plain: dict[str, Operation] = {
        "warpsize": lambda: state.warp_size,
        "wavefrontsize": lambda: state.warp_size,
        "laneid": lambda: state.thread.number % state.warp_size,
        "dynamic_smem_size": lambda: state.shared_bytes,
    }
    stem, _, letter = name.rpartition(".")
    axis = "xyz".find(letter)
    by_axis: dict[str, Operation] = {
        "tid": lambda: state.thread.index[axis],
        "ctaid": lambda: state.block_index[axis],
        "ntid": lambda: state.block[axis],
        "nctaid": lambda: state.grid[axis],
    }
    return plain.get(name) or by_axis.get({"workitem.id": "tid", "workgroup.id": "ctaid"}.get(stem, stem))


def _packet(name: str, state: State) -> int:
    """AMDGPU keeps the launch's shape in memory: the hidden kernel arguments, and the dispatch packet."""
    if name not in state.packets:
        threads = [blocks * size for blocks, size in zip(state.grid, state.block, strict=True)]
        if name == "implicitarg.ptr":
            data = struct.pack("<3I3H", *state.grid, *state.block)
        else:
            data = struct.pack("<4x3H2x3I", *state.block, *threads)
        state.packets[name] = state.memory.allocate(name, "global", bytearray(data.ljust(256, b"\0")), 64).start
    return state.packets[name]


def _atomic(name: str, shape: Shape, call: Signature, state: State) -> Operation:
    update = intrinsics.atomic_update(name, shape, state.strict)
    return lambda pointer, value: state.memory.exchange(pointer, call.spaces[0], shape, update, value)

"""Test at the start of a kernel that what it reads is apart from what it writes, and mark those loads invariant.

`!invariant.load` promises that no thread writes the memory, so each span covers every thread of the launch: block
and thread indices range over the grid, as far as the branches on the way allow. The guard uses only arguments and
the launch's size, so all threads take the same copy and barriers still meet. Every write to global memory must have
a span or be in another object. A kernel that might wait for the host or for another launch, by a fence, a volatile
access or the result of an atomic, is left alone. The fallback is an exact copy.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.cells import invariant_cells
from lodestore.analysis.guards import Guard, Tests
from lodestore.analysis.guards.hints import is_fallback, is_guarded
from lodestore.analysis.guards.overlap import Array, Arrays
from lodestore.analysis.guards.region import Region
from lodestore.analysis.guards.weights import Weights
from lodestore.engine import Context, function_pass
from lodestore.ir import EMPTY, Access, Alloca, Block, Builder, Call, Function, Instruction, Load, Value
from lodestore.ir import effects as fx
from lodestore.rewrite.cfg import split_block
from lodestore.rewrite.clone import can_clone
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.versions import add_fallback, add_scopes, mark_fallbacks

_LARGEST_KERNEL: Final = 1500
_MOST_PAIRS: Final = 24
# What is saved each time, in instructions: a read-only load can start early, and may not be needed at all.
_READ_ONLY: Final = 2
_REMOVED_ACCESS: Final = 4


@function_pass("version-kernels", "Guard a copy of a kernel in which loads of unwritten arrays are read-only.")
def version_kernels(function: Function, cx: Context) -> None:
    target = cx.target
    if not target.block_indices() or not target.is_kernel(function) or not cx.loops(function).is_reducible:
        return
    instructions = function.instructions()
    if any(map(is_guarded, instructions)) or any(map(is_fallback, cx.loops(function).loops)):
        return
    alias = AliasAnalysis(function, target, cx.dominators(function))
    accesses = [
        access
        for block in cx.dominators(function).order
        for inst in block.instructions()
        for access in inst.accesses
        if (access.reads or access.writes) and _may_be_global(access.pointer, alias, cx)
    ]
    loads = [access.inst for access in accesses if _is_candidate(access)]
    if not loads or not any(access.writes for access in accesses):
        return
    place = loads[0]
    blocker = _listener(accesses) or next((inst for inst in instructions if _is_unknown(inst, cx)), None)
    if blocker is not None:
        cx.missed(place, "may-be-signalled", blocker)
    elif len(instructions) > _LARGEST_KERNEL:
        cx.missed(place, "out-of-budget")
    elif not _can_copy(function, cx):
        cx.missed(place, "cannot-copy")
    else:
        _version(function, Guard(function, cx, None), alias, accesses, cx)


def _may_be_global(pointer: Value, alias: AliasAnalysis, cx: Context) -> bool:
    others = (cx.target.shared_space, cx.target.local_space, cx.target.constant_space)
    return pointer.type.space not in others and not all(
        isinstance(source, Alloca) or source.type.space in others for source in alias.objects(pointer)
    )


def _is_candidate(access: Access) -> bool:
    return isinstance(access.inst, Load) and "invariant.load" not in access.inst.attached


def _listener(accesses: list[Access]) -> Instruction | None:
    """An access by which the kernel may learn that something outside the launch has written."""
    for access in accesses:
        if access.volatile or (access.ordering is not None and access.inst.use_count):
            return access.inst
    return None


def _is_unknown(inst: Instruction, cx: Context) -> bool:
    if inst.marker is not None or (isinstance(inst, Call) and cx.target.is_barrier(inst)):
        return False
    return inst.opcode == "fence" or bool(inst.effects & fx.UNLISTED and inst.effects & fx.WRITES)


def _can_copy(function: Function, cx: Context) -> bool:
    slots = function.instructions(Alloca)
    if cx.target.can_call_kernels() and function.use_count:
        return False
    return can_clone(function.blocks) and all(slot.block is function.entry and slot.size is not None for slot in slots)


def _version(function: Function, guard: Guard, alias: AliasAnalysis, accesses: list[Access], cx: Context) -> None:
    guard.expect_work(_common_block(function, accesses, cx))
    # Tags speak of one thread's accesses, not of the launch.
    arrays = Arrays(guard, alias, accesses, use_tags=False)
    written = [array for array in arrays.all if array.writes]
    marked: list[Access] = []
    for array in arrays.all:
        loads = [access for access in array.accesses if _is_candidate(access)]
        if not loads or array.writes:
            continue
        rivals = [other for other in written if arrays.may_overlap(array, other)]
        unbounded = next((other for other in rivals if not arrays.can_separate(array, other)), None)
        if unbounded is not None:
            blocker = next(access.inst for access in unbounded.accesses if access.writes)
            cx.missed(loads[0].inst, "unbounded-index", blocker)
        elif len(guard.disjoint) + len(rivals) <= _MOST_PAIRS:
            for other in rivals:
                arrays.separate(array, other)
            marked += loads
    if not marked or not guard.disjoint:
        return
    weights = Weights(function, cx)
    gain = _gain_in_loads(marked, guard, weights) + _gain_in_cells(function, arrays, written, guard, weights, cx)
    tests = Tests(guard)
    if not tests.is_feasible or gain <= tests.cost:
        cx.missed(marked[0].inst, "guard-costs-more")
    elif cx.attempt(marked[0].inst, "guarded-launch", f"read-only loads: {len(marked)}"):
        _rewrite(function, tests, cx)
        add_scopes(arrays.all, None)
        for access in marked:
            access.inst.metadata["invariant.load"] = EMPTY


def _common_block(function: Function, accesses: list[Access], cx: Context) -> Block:
    block = accesses[0].inst.block
    for access in accesses:
        block = cx.dominators(function).common_dominator(block, access.inst.block)
    return block


def _gain_in_loads(marked: list[Access], guard: Guard, weights: Weights) -> int:
    seen: set[object] = set()
    gain = 0
    for access in marked:
        key = (access.inst.block, guard.address(access, {}))
        gain += weights.of(access.inst.block) * (_REMOVED_ACCESS if key in seen else _READ_ONLY)
        seen.add(key)
    return gain


def _gain_in_cells(
    function: Function, arrays: Arrays, written: list[Array], guard: Guard, weights: Weights, cx: Context
) -> int:
    """Also separates the written arrays that a loop accumulates into from the others."""
    kept: dict[Instruction, None] = {}
    for loop in cx.loops(function).loops:
        for cell in invariant_cells(loop, Region(function, cx, loop), function, cx):
            kept.update({access.inst: None for access in cell.accesses})
    gain = 0
    for array in arrays.all:
        own = [access.inst for access in array.accesses if access.inst in kept]
        for other in written if own and array.writes else []:
            if arrays.can_separate(array, other) and len(guard.disjoint) < _MOST_PAIRS:
                arrays.separate(array, other)
        rivals = [other for other in (arrays.all if array.writes else written) if other is not array]
        if array.apart and not any(arrays.may_overlap(array, other) for other in rivals):
            gain += sum(weights.of(inst.block) for inst in own) * _REMOVED_ACCESS
    return gain


def _rewrite(function: Function, tests: Tests, cx: Context) -> None:
    loops, head = cx.loops(function).loops, function.entry
    blocks = cx.dominators(function).order[1:]
    first = next(inst for inst in head.instructions() if not isinstance(inst, Alloca))
    body = split_block(first, "guarded")
    for slot in function.instructions(Alloca):
        slot.move_before(head.terminator)
    verdict = emit_tests(tests, Builder(head.terminator))
    mark_fallbacks(loops, add_fallback(head, [body, *blocks], verdict))

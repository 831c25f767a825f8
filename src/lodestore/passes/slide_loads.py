"""Load each vector of a row once, and make its neighbours by shuffles: `a[j - 1]` and `a[j]` from `a[j + 1]`.

The loads of a window move on by exactly one vector in each iteration, and nothing in the loop writes what they read.
So the foremost load, and what that read in the previous iteration, hold every element of the others. The loop is one
block that always runs to its end, so the foremost may be made first. Before the loop, the hindmost load of the first
iteration stands in for the previous one: no byte is read that the program does not read.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.expressions import Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.analysis.windows import LEAST_BITS, Window, find_windows, worthwhile
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    I32,
    Builder,
    Function,
    Instruction,
    Load,
    Store,
    Type,
    Value,
    VectorType,
    const_aggregate,
    const_int,
    poison,
    vector_type,
)
from lodestore.rewrite.expand import Expander

_MOST_ACCESSES: Final = 200


@function_pass("slide-loads", "Make a stencil's overlapping vector loads from one load and shuffles.")
def slide_loads(function: Function, cx: Context) -> None:
    if cx.target.vector_bits < LEAST_BITS or function.module.typed_pointers:
        return
    if not any(isinstance(load.type, VectorType) for load in function.instructions(Load)):
        return
    forest = cx.loops(function)
    found = [(loop, _find(loop, function, cx)) for loop in forest.loops if forest.is_reducible]
    found = [(loop, windows) for loop, windows in found if windows and cx.attempt(loop.header.terminator, "shuffled")]
    replaced = [pair for loop, windows in found for window in windows for pair in _slide(loop, window)]
    for load, vector in replaced:
        load.replace_with(vector)


def _find(loop: Loop, function: Function, cx: Context) -> list[Window]:
    instructions = loop.instructions() if len(loop.blocks) == 1 and loop.preheader is not None else []
    if any(inst.effects and not isinstance(inst, (Load, Store)) for inst in instructions):
        return []
    accesses = [access for inst in instructions for access in inst.accesses]
    if not 1 < len(accesses) <= _MOST_ACCESSES or not all(access.is_simple for access in accesses):
        return []
    recurrences = cx.analysis(function, find_recurrences)
    windows = find_windows(loop, recurrences)
    if not windows:
        return []
    alias = AliasAnalysis(function, cx.target, cx.dominators(function), loop)
    written = [alias.location(access) for access in accesses if access.writes]

    def may_change(load: Instruction) -> bool:
        location = alias.location(load.accesses[0])
        return any(alias.may_alias(other, location, across_iterations=True) for other in written)

    windows = [window for window in windows if not any(map(may_change, window.loads))]
    return worthwhile(windows, loop, recurrences, cx.target)


def _slide(loop: Loop, window: Window) -> list[tuple[Instruction, Value]]:
    """Returns each load with what stands for it."""
    preheader, type, front = loop.preheader, window.type, window.places[-1]
    assert preheader is not None
    first, place = next(iter(window.loads.items()))
    pointer = first.accesses[0].pointer
    align = min(window.element_bytes, first.accesses[0].align)

    builder = Builder(preheader.terminator, first)
    hindmost = builder.load(type, _address(window.start, pointer.type, builder), align)
    initial = _shifted(builder, poison(type), hindmost, front, type.count)

    builder = Builder(first)
    current = builder.load(type, builder.add_bytes(pointer, (front - place) * window.element_bytes), align)
    previous = builder.phi(type, "behind")
    for block in loop.header.predecessors:
        previous.add_incoming(initial if block is preheader else current, block)
    vectors = {
        one: _shifted(builder, previous, current, type.count - front + one, type.count) for one in window.places[:-1]
    }
    return [(load, vectors.get(one, current)) for load, one in window.loads.items()]


def _address(start: Expr, type: Type, builder: Builder) -> Value:
    """The step of a loop further out may be poison if it is never taken, so what multiplies a counter is frozen."""
    moved = Expr({term: factor for term, factor in start.terms.items() if any(one.loop is not None for one in term)})
    fixed = Expander(builder).value(start - moved, type)
    if not moved.terms:
        return fixed
    index_type = builder.module.layout.index_type(type.space)
    return builder.add_bytes(fixed, Expander(builder, freeze=True).value(moved, index_type))


def _shifted(builder: Builder, low: Value, high: Value, start: int, count: int) -> Value:
    """`count` elements of `low` followed by `high`, from `start` on."""
    lanes = const_aggregate(vector_type(count, I32), [const_int(I32, start + lane) for lane in range(count)])
    return builder.shuffle(low, high, lanes)

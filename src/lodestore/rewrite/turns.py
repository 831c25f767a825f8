"""A loop round a chain of sweeps, in which each runs the next part of its own range."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.guards.hints import TURNS
from lodestore.analysis.nests.sweeps import Chain, Sweep
from lodestore.ir import FALSE, I1, I64, Block, Builder, DominatorTree, Instruction, Value, const_int, phis_of
from lodestore.rewrite.cfg import split_block, split_edges
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.expand import Expander
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.ssa import SSABuilder

#: What a turn works on, and what fits in the second-level cache without turns. The fuzzer lowers both.
TURN_BYTES = 1 << 14
CACHED_BYTES = 1 << 19
#: A turn is a multiple of the rows that `jam-loops` runs together.
_ROWS: Final = 4
#: No loop that touches memory gets this far: it would take years.
_ENDLESS: Final = const_int(I64, 1 << 62)
_ZERO: Final = const_int(I64, 0)


def take_turns(chain: Chain) -> None:
    header = split_block(chain.gate.terminator, "turn")
    function, metadata = header.function, header.function.module.metadata
    size, entering = _turn_size(chain, header)
    builder = Builder(header.terminator)
    done = builder.phi(I64, "turn.done")
    end = builder.binary("add", done, size)
    latch = function.add_block("turn.next", after=header)
    again = Builder(latch, header.terminator).jump(header)
    again.metadata["llvm.loop"] = metadata.add_distinct([metadata.add(f'!{{!"{TURNS}"}}')])
    done.add_incoming(_ZERO, entering)
    done.add_incoming(end, latch)

    # The first operand of each merge and branch becomes whether a sweep so far has iterations left.
    merges = {sweep.nest.root.latch: _limit(sweep, done, end) for sweep in chain.sweeps}
    branches: list[Instruction] = []
    for inside, outside in chain.exits:
        jump = split_edges([merges[inside].block if inside in merges else inside], outside, "turn.end").terminator
        branches.append(Builder(jump).branch(FALSE, latch, outside))
        jump.erase()
    ssa = SSABuilder(DominatorTree(function))
    is_unfinished = ssa.variable(I1, "turn.more")
    is_unfinished.define(header, FALSE)
    for merge in merges.values():
        is_unfinished.define(merge.block, merge)
    for user in [*merges.values(), *branches]:
        user.set_operand(0, is_unfinished.at_start(user.block))
    ssa.finish()


def _turn_size(chain: Chain, header: Block) -> tuple[Value, Block]:
    """How many iterations each sweep runs in a turn, and the block that leads from there to `header`."""
    gate = chain.gate
    testing = split_edges([gate], header, "turn.test")
    join = split_edges([testing], header, "turn.start")
    jump = gate.terminator
    builder = Builder(jump)
    expander = Expander(builder, freeze=True)
    width, length = expander.value(chain.width, I64), expander.value(chain.length, I64)
    builder.branch(builder.compare("sgt", builder.binary("mul", width, length), CACHED_BYTES), testing, join)
    jump.erase()

    builder = Builder(testing.terminator)
    blocks = builder.binary("udiv", const_int(I64, TURN_BYTES // _ROWS), width)  # not by 0, as the product is not 0
    some = builder.select(builder.compare("eq", blocks, 0), const_int(I64, 1), blocks)
    size: Value = builder.binary("mul", some, _ROWS)
    for tests in chain.tests:
        size = builder.select(emit_tests(tests, builder), size, _ENDLESS)
    phi = Builder(join.terminator).phi(I64, "turn.size")
    phi.add_incoming(_ENDLESS, gate)
    phi.add_incoming(size, testing)
    return phi, join


def _limit(sweep: Sweep, done: Value, end: Value) -> Instruction:
    """Run only the sweep's share of a turn. Returns an `or` after it, of false and whether iterations are left."""
    loop, latch = sweep.nest.loop, sweep.nest.root.latch
    before = split_edges(loop.entering, loop.header, "part.test")
    start = split_edges([before], loop.header, "part")
    after = split_edges([latch], next(block for block in latch.successors if block is not loop.header), "part.end")

    jump = before.terminator
    builder = Builder(jump)
    count = Expander(builder, freeze=True).value(sweep.last + 1, I64)
    first, limit = done, end
    if sweep.lead:
        first = builder.select(builder.compare("eq", done, 0), _ZERO, builder.binary("add", done, sweep.lead))
        limit = builder.binary("add", end, sweep.lead)
    is_left = builder.compare("ult", limit, count)
    limit = builder.select(is_left, limit, count)
    builder.branch(builder.compare("ult", first, limit), start, after)
    jump.erase()

    # Frozen, the two are plain sizes to later passes, which need not look into how they came about.
    builder = Builder(start.terminator)
    _set_range(
        sweep, start, builder.unary("freeze", first), builder.unary("freeze", builder.binary("sub", limit, first))
    )
    return Builder(after.terminator).binary("or", FALSE, is_left)


def _set_range(sweep: Sweep, preheader: Block, first: Value, length: Value) -> None:
    nest = sweep.nest
    loop, test = nest.loop, nest.root.latch.terminator
    builder = Builder(preheader.terminator)
    expander = Expander(builder, freeze=True)  # a step may be poison if it is never taken
    expander.counters[loop] = first
    for phi in phis_of(loop.header):
        start, expr = phi.value_from(preheader), nest.inductions[phi]
        moved = expr - expr.at(loop, 0)
        if phi.type.space < 0:
            start = builder.binary("add", start, expander.value(moved, phi.type))
        else:
            start = builder.add_bytes(start, expander.value(moved, builder.module.layout.index_type(phi.type.space)))
        phi.set_value_from(preheader, start)
    counter = Builder(loop.header.terminator).phi(I64, "part.count")
    builder = Builder(test)
    following = builder.binary("add", counter, 1)
    counter.add_incoming(_ZERO, preheader)
    counter.add_incoming(following, test.block)
    repeats = nest.root.repeats
    assert repeats is not None
    test.set_operand(0, builder.compare("ne" if repeats.taken else "eq", following, length))
    erase_unused([repeats.condition])

"""A new loop over blocks of iterations. It goes before the original, which finishes whatever is left."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from lodestore.analysis.guards import Tests
from lodestore.analysis.nests.nest import Nest
from lodestore.ir import I64, Builder, Instruction, Value, const_int, phis_of
from lodestore.rewrite.cfg import ensure_preheader
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.jam.state import State
from lodestore.rewrite.versions import NO_UNROLLING

FIRST: Final = const_int(I64, 0)


class Frame:
    """Call `open`, emit code that advances `progress`, and call `close`. The loop must be able to have a preheader."""

    def __init__(self, nest: Nest, leaves_last: bool) -> None:
        """With `leaves_last`, the original loop always runs the last iteration, for the values that it hands on."""
        preheader = ensure_preheader(nest.loop)
        assert preheader is not None
        self._nest = nest
        self._leaves_last = leaves_last
        self._preheader = preheader
        self.state: Final = State(preheader, nest.loop.header, nest.unsteady)
        self._resume = self.state.new_block("resume")
        #: How many iterations are finished, and then the values that they hand to the next.
        self.progress: list[Value] = [FIRST, *[nest.body.initial(phi) for phi in nest.carried]]
        #: Metadata that every new loop gets.
        self.hints: Final = [NO_UNROLLING]
        self._resumed = [Builder(self._resume).phi(value.type, "jam.done") for value in self.progress]

    def open(self, least: int) -> Value:
        """Go on only with `least` iterations, and if the nest's guard passes. Returns how many may be run."""
        nest, builder = self._nest, self.state.builder
        jump = self._preheader.terminator
        records = jump.take_debug_records()
        jump.erase()
        last = self.state.expand(nest.lasts[nest.root], I64, 0)
        count = builder.unary("freeze", last if self._leaves_last else builder.binary("add", last, 1))
        for record in records:
            count.add_debug_record(record)
        self.resume_unless(builder.compare("uge", count, least))
        if nest.guard.needs:
            self.resume_unless(emit_tests(Tests(nest.guard), builder))
        return count

    def close(self, count: Value) -> None:
        nest, state, builder = self._nest, self.state, self.state.builder
        if not self._leaves_last:
            self._skip_original(builder.compare("eq", self.progress[0], count))
        self._go_to_resume()
        state.enter(self._resume)
        state.values = {}
        state.counters[nest.loop] = self._resumed[0]
        starts = {phi: state.expand(expr, phi.type, 0) for phi, expr in nest.inductions.items()}
        starts.update(zip(nest.carried, self._resumed[1:], strict=True))
        builder.jump(nest.loop.header)
        for phi in phis_of(nest.loop.header):
            phi.replace_block(self._preheader, self._resume)
            phi.set_value_from(self._resume, starts[phi])

    def _skip_original(self, is_finished: Value) -> None:
        state, latch = self.state, self._nest.root.latch
        after = next(block for block in latch.successors if block is not self._nest.loop.header)
        for phi in phis_of(after):
            phi.add_incoming(phi.value_from(latch), state.block)
        rest = state.new_block("rest")
        state.builder.branch(is_finished, after, rest)
        state.enter(rest)

    def _go_to_resume(self) -> None:
        for phi, value in zip(self._resumed, self.progress, strict=True):
            phi.add_incoming(value, self.state.block)
        self.state.builder.jump(self._resume)

    def resume_unless(self, condition: Value) -> None:
        """Otherwise the original loop goes on from `progress`. Later iterations must have stored nothing."""
        state = self.state
        onwards, back = state.new_block("on"), state.new_block("back")
        branch = state.builder.branch(condition, onwards, back)
        if state.values:
            branch.metadata["prof"] = state.builder.module.metadata.add('!{!"branch_weights", i32 2000, i32 1}')
        state.enter(back)
        self._go_to_resume()
        state.enter(onwards)

    def close_loop(self, branch: Instruction, may_vectorize: bool = False) -> None:
        """Keep LLVM from enlarging the loop that `branch` ends."""
        metadata = self.state.builder.module.metadata
        hints = self.hints if may_vectorize else [*self.hints, '!{!"llvm.loop.isvectorized", i32 1}']
        branch.metadata["llvm.loop"] = metadata.add_distinct([metadata.add(hint) for hint in hints])

    def counted(
        self, start: Value, end: Value, values: list[Value], emit: Callable[[Value, list[Value]], list[Value]]
    ) -> list[Value]:
        """A loop that runs at least once. `emit` is given its counter and `values`, and returns their next ones."""
        state, builder = self.state, self.state.builder
        counter, entering = state.begin_loop(start)
        phis = [builder.phi(value.type) for value in values]
        handed = emit(counter, list(phis))
        following = builder.binary("add", counter, 1)
        counter.add_incoming(following, state.block)
        for phi, initial, value in zip(phis, values, handed, strict=True):
            phi.add_incoming(initial, entering)
            phi.add_incoming(value, state.block)
        after = state.new_block("after")
        self.close_loop(builder.branch(builder.compare("ne", following, end), counter.block, after))
        state.enter(after)
        return handed

    def blocks(
        self,
        count: Value,
        progress: list[Value],
        size: int,
        overlaps: bool,
        emit: Callable[[Value, list[Value]], list[Value]],
    ) -> list[Value]:
        """A loop over blocks of `size` iterations. `emit` is given the first of them, and returns what they hand on.

        With `overlaps`, the last block reaches back, so that none is left over.
        """
        state, builder = self.state, self.state.builder
        least = 1 if overlaps else size
        skipping, start, after = state.block, state.new_block("start"), state.new_block("after")
        builder.branch(builder.compare("uge", builder.binary("sub", count, progress[0]), least), start, after)
        state.enter(start)
        done, _ = state.begin_loop(progress[0])
        phis = [done, *[builder.phi(value.type) for value in progress[1:]]]
        for phi, value in zip(phis[1:], progress[1:], strict=True):
            phi.add_incoming(value, start)
        first: Value = done
        if overlaps:
            first = state.least(done, builder.binary("sub", count, size))
        outside = state.values.copy()
        handed = emit(first, list(phis))
        state.values = outside
        following = [builder.binary("add", first, size), *handed]
        is_more = builder.compare("ule", following[0], builder.binary("sub", count, least))
        self.close_loop(builder.branch(is_more, done.block, after))
        results = [Builder(after).phi(value.type) for value in progress]
        for phi, result, initial, value in zip(phis, results, progress, following, strict=True):
            phi.add_incoming(value, state.block)
            result.add_incoming(initial, skipping)
            result.add_incoming(value, state.block)
        state.enter(after)
        return list(results)

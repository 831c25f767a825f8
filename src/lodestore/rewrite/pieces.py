"""Running a loop's iterations in several copies of it, one after another."""

from __future__ import annotations

from typing import Final, cast

from lodestore.analysis.loops import Loop
from lodestore.ir import I64, Block, Builder, Compare, Phi, Value, const_int, phis_of
from lodestore.rewrite.cfg import split_block


class Piece:
    """A loop that ends at its one latch, or the copy of it that `mapping` leads to."""

    def __init__(self, loop: Loop, mapping: dict[Value, Value]) -> None:
        self.header: Final = cast(Block, mapping.get(loop.header, loop.header))
        self.latch: Final = cast(Block, mapping.get(loop.latches[0], loop.latches[0]))
        self.phis: Final = [cast(Phi, mapping.get(phi, phi)) for phi in phis_of(loop.header)]

    def hand_over(self, last: Value, following: Piece) -> None:
        """Stop after the iteration numbered `last`, and let `following` go on unless the loop has ended there.

        The loop must have that many iterations. Edges into this piece are added before this is called.
        """
        header, latch = self.header, self.latch
        hints = latch.terminator.attached.get("llvm.loop")
        test = latch.terminator
        test.metadata.discard("llvm.loop")
        end = split_block(test, "piece.end")
        condition = test.operands[0]
        if isinstance(condition, Compare) and condition.use_count == 1 and condition.block is latch:
            condition.move_before(test)  # or the vectorizer would have to compute it in every lane
        test.replace_operand(header, following.header)
        for own, other in zip(self.phis, following.phis, strict=True):
            other.add_incoming(own.value_from(end), end)
            own.replace_block(end, latch)
        jump = latch.terminator
        builder = Builder(jump)
        count = Builder(header.terminator).phi(I64, "piece")
        advanced = builder.binary("add", count, 1)
        branch = builder.branch(builder.compare("eq", count, last), end, header)
        jump.erase()
        if hints is not None:
            branch.metadata["llvm.loop"] = hints
        for block in header.predecessors:
            count.add_incoming(advanced if block is latch else const_int(I64, 0), block)

"""Turn `while (test) body` into `if (test) do body while (test)`.

The edges that enter the loop get their own copy of its header, so every path runs what it ran before.
Afterwards the body is sure to run once the loop is entered, which lets other passes move accesses out of it.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.loops import Loop
from lodestore.engine import Context, function_pass
from lodestore.ir import Block, Branch, Function, Phi, undef
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.duplicate import Duplicates, obstacle_to_copying
from lodestore.rewrite.propagate import propagate

_MOST_COPIED: Final = 16


@function_pass("rotate-loops", "Move each loop's exit test from its top to its bottom.")
def rotate_loops(function: Function, cx: Context) -> None:
    if len(function.blocks) == 1:
        return
    chosen: list[tuple[Loop, Block]] = []
    for loop in cx.loops(function).loops:
        body = _body_after_test(loop)
        if body is None:
            continue
        if obstacle := obstacle_to_copying(loop.header, _MOST_COPIED):
            cx.missed(loop.header.terminator, "cannot-be-copied", obstacle)
        elif cx.attempt(loop.header.terminator, "rotated"):
            chosen.append((loop, body))
    for loop, body in chosen:
        _sink_steps(loop)
        if body.use_count > 1:  # an inner loop's header, which must not become this one's too
            loop.add(split_edges([loop.header], body, "body"))
    duplicates = Duplicates(function)
    for loop, _ in chosen:
        duplicates.copy(loop.header, loop.entering)
        _move_hints(loop)
    if chosen:
        propagate(duplicates.finish(), cx.dominators(function), cx)


def _body_after_test(loop: Loop) -> Block | None:
    """Where the header goes on to, if it is the loop's exit test and no latch is one, or if it lags."""
    test = loop.header.terminator
    if not isinstance(test, Branch) or loop.contains(test.if_true) == loop.contains(test.if_false):
        return None
    # A header that only branches on what the last iteration worked out hides that test from every analysis.
    is_lagging = loop.header.first_non_phi is test and loop.defines(test.operands[0])
    if not is_lagging and any(not loop.contains(each) for latch in loop.latches for each in latch.successors):
        return None
    return test.if_true if loop.contains(test.if_true) else test.if_false


def _sink_steps(loop: Loop) -> None:
    """A counter stepped before the test would become two, one lagging behind, which no analysis follows."""
    if len(loop.latches) != 1:
        return
    header = loop.header
    for inst in header.instructions():
        if inst.opcode in ("add", "sub") and all(
            isinstance(user, Phi) and user.parent is header for user in inst.users
        ):
            inst.move_debug_uses(undef(inst.type))
            inst.move_before(loop.latches[0].terminator)


def _move_hints(loop: Loop) -> None:
    """They belong on the branch that goes back, which is now the old header's, if they held for every latch."""
    jumps = [latch.terminator for latch in loop.latches if len(latch.terminator.operands) == 1]
    hints = [jump.attached.get("llvm.loop", "") for jump in jumps]
    for jump in jumps:
        jump.metadata.discard("llvm.loop")
    test = loop.header.terminator
    test.metadata.discard("llvm.loop")  # those of an outer loop, to which it leaves
    if hints and hints[0] and hints.count(hints[0]) == len(loop.latches):
        test.metadata["llvm.loop"] = hints[0]

"""Give the loops of Numba's array expressions and slice assignments a copy for the usual case.

In each iteration they ask whether an operand is broadcast, and whether the source of an assignment had to be moved
out of the way. The answers are fixed, but they hide the addresses from `version-loops`. They are tested once, frozen,
before the nest, and folded in it; the fallback is an exact copy of what was there. So only speed rests on the guess.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.guards.decisions import Decisions
from lodestore.analysis.guards.hints import is_fallback, is_unlikely, may_grow
from lodestore.analysis.guards.prospects import is_opaque
from lodestore.analysis.loops import Loop
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    TRUE,
    Block,
    Branch,
    Builder,
    Compare,
    Function,
    IntType,
    Phi,
    PointerType,
    Select,
    Value,
    const_int,
    phis_of,
)
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.cleanup import dead_instructions, erase_all
from lodestore.rewrite.versions import add_fallback, apply_decisions, mark_fallbacks, obstacle_to_guarding, tidy

_LARGEST_NEST: Final = 1000
_MOST_NESTS: Final = 24


@function_pass("version-array-expressions", "Guard a copy of an array expression in which nothing is broadcast.")
def version_array_expressions(function: Function, cx: Context) -> None:
    if not may_grow(function, cx):
        return
    settled: set[Value] = set()
    for _ in range(_MOST_NESTS):
        if not _version_one(function, settled, cx):
            break


def _version_one(function: Function, settled: set[Value], cx: Context) -> bool:
    """`settled` has the headers of the loops that need no second look."""
    pending = cx.loops(function).outermost[::-1]
    while pending:
        loop = pending.pop()
        if loop.header not in settled and not is_fallback(loop):
            settled.add(loop.header)
            decisions, answers = _usual_case(loop)
            if answers and cx.attempt(loop.header.terminator, "guarded"):
                _version(function, loop, decisions, answers, cx)
                return True
        pending += loop.children[::-1]
    return False


def _usual_case(loop: Loop) -> tuple[Decisions, dict[Value, bool]]:
    """What to fold, and the value that each condition must have for that. Empty if a guard belongs further in."""
    decisions = Decisions()
    answers: dict[Value, bool] = {}
    instructions = loop.instructions()
    if len(instructions) > _LARGEST_NEST or any(map(is_opaque, instructions)) or obstacle_to_guarding(loop):
        return decisions, {}
    headers = {inner.header for inner in loop.nest}
    for inst in instructions:
        if isinstance(inst, Select) and _is_broadcast_index(inst, headers):
            if answers.setdefault(inst.condition, True):
                decisions.choices.append((inst, 1))
        elif isinstance(inst, Branch) and _chooses_address(inst):
            for answer, taken, other in ((True, inst.if_true, inst.if_false), (False, inst.if_false, inst.if_true)):
                if is_unlikely(inst, other) and answers.setdefault(inst.operands[0], answer) == answer:
                    decisions.ways.append((inst.block, taken))
                    break
    return decisions, {} if any(map(loop.defines, answers)) else answers


def _is_broadcast_index(select: Select, headers: set[Block]) -> bool:
    """`extent > 1 ? counter : the index as it was`."""
    test, kept = select.condition, select.if_false
    if not isinstance(test, Compare) or test.opcode != "icmp" or not isinstance(test.left.type, IntType):
        return False
    is_extent_test = test.predicate in ("sgt", "ugt") and test.right is const_int(test.left.type, 1)
    return is_extent_test and isinstance(kept, Phi) and kept.block in headers and select.if_true.type is test.left.type


def _chooses_address(branch: Branch) -> bool:
    if branch.condition is None or branch.if_true is branch.if_false:
        return False
    joins = branch.if_true.successors
    if len(joins) != 1 or joins != branch.if_false.successors:
        return False
    return any(isinstance(phi.type, PointerType) for phi in phis_of(joins[0]))


def _version(function: Function, loop: Loop, decisions: Decisions, answers: dict[Value, bool], cx: Context) -> None:
    gate = split_edges(loop.entering, loop.header, "expression")
    builder = Builder(gate.terminator)
    verdict: Value = TRUE
    for condition, answer in answers.items():
        frozen = builder.unary("freeze", condition)
        test = frozen if answer else builder.binary("xor", frozen, TRUE)
        verdict = test if verdict is TRUE else builder.binary("and", verdict, test, name="usual")
    entry = split_edges([gate], loop.header, "usual")
    mark_fallbacks(loop.nest, add_fallback(gate, [entry, *loop.blocks], verdict))
    apply_decisions(decisions)
    tidy(loop.blocks, function, cx)
    erase_all(dead_instructions(function))  # the indices that were kept are cycles of phis

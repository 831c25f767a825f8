"""Give the loops of Numba's array expressions and slice assignments a copy for the usual case.

In each iteration they ask whether an operand is broadcast, and whether the source of an assignment had to be moved
out of the way. The answers are fixed, but they hide the addresses from `version-loops`. They are tested once, frozen,
before the nest, and folded in it; the fallback is a copy of what was there. So only speed rests on the guess.
In the fallback, an index that can be shown to stay zero when broadcast is no longer carried round the loops.
"""

from __future__ import annotations

from typing import Final, cast

from lodestore.analysis.guards.decisions import Decisions
from lodestore.analysis.guards.hints import is_fallback, is_unlikely, may_grow
from lodestore.analysis.guards.prospects import is_opaque
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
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
    zero,
)
from lodestore.rewrite.cfg import split_edges
from lodestore.rewrite.cleanup import dead_instructions, erase_all
from lodestore.rewrite.versions import add_fallback, apply_decisions, mark_fallbacks, obstacle_to_guarding, tidy

_LARGEST_NEST: Final = 1000
_MOST_NESTS: Final = 24
#: LLVM can be relied on to copy an inner loop for this many conditions.
_UNSWITCHED: Final = 2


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
                settled.update(_version(function, loop, decisions, answers, cx))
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
        if isinstance(inst, Select) and inst.if_true is not inst.if_false and _is_broadcast_index(inst, headers):
            if answers.setdefault(inst.condition, True):
                decisions.choices.append((inst, 1))
        elif isinstance(inst, Branch) and _chooses_address(inst):
            for answer, taken, other in ((True, inst.if_true, inst.if_false), (False, inst.if_false, inst.if_true)):
                if is_unlikely(inst, other) and answers.setdefault(inst.operands[0], answer) == answer:
                    decisions.ways.append((inst.block, taken))
                    break
    return decisions, {} if any(map(loop.defines, answers)) else answers


def _is_broadcast_index(select: Select, headers: set[Block]) -> bool:
    """`extent > 1 ? counter : the index as it was`, which may have been found to be zero."""
    test, kept = select.condition, select.if_false
    if not isinstance(test, Compare) or test.opcode != "icmp" or not isinstance(test.left.type, IntType):
        return False
    is_extent_test = test.predicate in ("sgt", "ugt") and test.right is const_int(test.left.type, 1)
    phi = select.if_true if kept is zero(kept.type) else kept
    return is_extent_test and isinstance(phi, Phi) and phi.block in headers and phi.type is test.left.type


def _stays_zero(select: Select, loop: Loop) -> bool:
    """Whether the index is zero throughout if its operand is broadcast. The condition is fixed in `loop`."""
    seen: set[Value] = {zero(select.type)}
    pending = [select.if_false]
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        if isinstance(value, Phi) and loop.defines(value):
            pending += value.operands
        elif isinstance(value, Select) and loop.defines(value) and value.condition is select.condition:
            pending.append(value.if_false)
        else:
            return False
    return True


def _chooses_address(branch: Branch) -> bool:
    if branch.condition is None or branch.if_true is branch.if_false:
        return False
    joins = branch.if_true.successors
    if len(joins) != 1 or joins != branch.if_false.successors:
        return False
    return any(isinstance(phi.type, PointerType) for phi in phis_of(joins[0]))


def _version(
    function: Function, loop: Loop, decisions: Decisions, answers: dict[Value, bool], cx: Context
) -> list[Value]:
    """Returns the headers of the new loops."""
    recurrences = cx.analysis(function, find_recurrences)
    outer = {recurrences.counter(each): each for each in loop.nest if each.children and each.latch is not None}
    selects = [one for one, _ in decisions.choices if isinstance(one, Select) and _stays_zero(one, loop)]
    indices = [(select, outer.get(recurrences.of(select.if_true))) for select in selects]
    for select in selects:
        select.replace_operand(select.if_false, zero(select.type))
    gate = split_edges(loop.entering, loop.header, "expression")
    mapping = _branch(gate, loop.blocks, answers)
    if decisions.ways:
        mark_fallbacks(loop.nest, mapping)
    headers = [mapping[inner.header] for inner in loop.nest]
    left: dict[Value, list[Select]] = {}
    for select, around in indices:
        copy = cast(Select, mapping[select])
        if around is not None and around.contains(select.block):
            _count_instead(copy, cast(Block, mapping[around.header]), cast(Block, mapping[around.latches[0]]), gate)
        else:
            left.setdefault(copy.condition, []).append(copy)
    if len(left) == _UNSWITCHED + 1 and not decisions.ways:
        # Settle the one too many for it: the first operand is the least likely to be broadcast.
        condition, blocks = next(iter(left)), [cast(Block, mapping[block]) for block in loop.blocks]
        again = _branch(gate.successors[1], blocks, {condition: True})
        headers += [again[header] for header in headers]
        decisions.choices.extend([(select, 1) for select in left[condition]])
    apply_decisions(decisions)
    tidy(loop.blocks, function, cx)
    erase_all(dead_instructions(function))  # the indices that were kept are cycles of phis
    return headers


def _branch(gate: Block, blocks: list[Block], answers: dict[Value, bool]) -> dict[Value, Value]:
    """Go from `gate` to a copy of the loop in `blocks` unless the answers are right."""
    builder = Builder(gate.terminator)
    verdict: Value = TRUE
    for condition, answer in answers.items():
        frozen = builder.unary("freeze", condition)
        test = frozen if answer else builder.binary("xor", frozen, TRUE)
        verdict = test if verdict is TRUE else builder.binary("and", verdict, test, name="usual")
    return add_fallback(gate, [split_edges([gate], blocks[0], "usual"), *blocks], verdict)


def _count_instead(select: Select, header: Block, latch: Block, gate: Block) -> None:
    """Step an outer index by one or by zero. LLVM would copy the nest for a select, and run out of its budget."""
    step = Builder(gate.terminator).cast("zext", select.condition, select.type)
    index = Builder(header.terminator).phi(select.type, "index")
    following = Builder(latch.terminator).binary("add", index, step)
    for block in header.predecessors:
        index.add_incoming(following if block is latch else zero(select.type), block)
    select.replace_with(index)

"""Do 8- and 16-bit arithmetic in 32 bits, with no more extensions than it needs.

Each value of a tree is replaced by a register that agrees with it in the low bits that its users read. Sums, products,
bitwise operations, shifts left, phis and selects keep that agreement whatever is in the other bits. Everything else
reads a register whose span shows that it is already extended, or an extension of it, or a truncation. Spans rest on
ranges of the original values, which hold unless those are poison, and then anything may take their place. Flags are
proved anew from the spans. Pointers are in no tree, and an `undef` operand becomes zero.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.accumulators import find_counted_ranges
from lodestore.analysis.frequency import block_weights
from lodestore.analysis.intervals import type_bounds
from lodestore.analysis.loops import Loop, LoopForest
from lodestore.analysis.narrow_idioms import find_feedback
from lodestore.analysis.narrow_plan import Plan
from lodestore.analysis.narrow_trees import MERGE, OPERATION, TEST, WIDE, Node, find_trees, obstacle
from lodestore.analysis.recurrences import Recurrences, find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import I32, Block, Branch, Builder, Compare, ConstInt, Function, Instruction, Select, Value, const_int
from lodestore.ir.flags import NUW
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.widen import widen

_FEWEST_TO_PROMOTE: Final = 2
# A rewrite shakes up register allocation. So a tree must save this much for each run of its busiest block,
_LEAST_GAIN: Final = 0.1
# and the trees of a loop must together save this share of its instructions.
_LEAST_SHARE: Final = 0.02
_FREE_OPCODES: Final = frozenset(["phi", "trunc", "zext", "sext", "bitcast", "getelementptr"])


class _Candidate:
    def __init__(self, plan: Plan, gain: float, loop: Loop | None) -> None:
        self.plan: Final = plan
        self.gain: Final = gain
        #: The loops around the tree's busiest block.
        self.loops: Final[list[Loop]] = []
        while loop is not None:
            self.loops.append(loop)
            loop = loop.parent
        self.site: Final = _promoted(plan.tree)[0]


@function_pass("type-promotion", "Widen 8- and 16-bit arithmetic to the register width, so that extensions disappear.")
def type_promotion(function: Function, cx: Context) -> None:
    if not cx.target.widens_narrow_integers:
        return
    dominators = cx.dominators(function)
    found = [_candidate(tree, function, cx) for tree in find_trees(list(function.instructions()), dominators)]
    touched: list[Value] = []
    headers: set[Block] = set()
    for candidate in _worthwhile([one for one in found if one is not None], function, cx):
        if cx.attempt(candidate.site, "fewer-extensions"):
            touched += widen(candidate.plan, dominators)
            headers.update([node.block for node in candidate.plan.tree if node.is_cyclic])
    if cx.target.shifts_operands:
        for select in [value for value in touched if isinstance(value, Select) and value.type is I32]:
            touched += _mask_feedback(select, cx)
    erase_unused(touched)
    for loop in cx.loops(function).loops if headers else []:
        if loop.header in headers:
            _end_on_equality(loop, cx.analysis(function, find_recurrences), cx)


def _promoted(tree: list[Node]) -> list[Instruction]:
    """The instructions besides the sources and the sinks, which casts, switches and signed comparisons are."""
    return [node.edges[0].user for node in tree if node.kind in (OPERATION, MERGE) or _is_unsigned_comparison(node)]


def _is_unsigned_comparison(node: Node) -> bool:
    return node.kind == TEST and isinstance(node.value, Compare) and node.value.predicate[0] != "s"


def _has_variable_stride(tree: list[Node], loops: LoopForest) -> bool:
    """Whether a phi moves to a bound, without wrapping, by an amount that is fixed in its loop but no constant.

    LLVM promotes that after its strength reduction, which would otherwise keep multiples of the stride in registers.
    """
    for node in tree:
        loop = loops.loop_of(node.block) if node.is_cyclic else None
        for use in node.uses:
            step = use.user
            if loop is not None and step.opcode in ("add", "sub") and step.flags & NUW:
                stride = step.operands[1 - use.index]
                is_tested = any(isinstance(user, Compare) and user.predicate[0] == "u" for user in step.users)
                if is_tested and not isinstance(stride, ConstInt) and not loop.defines(stride):
                    return True
    return False


def _candidate(tree: list[Node], function: Function, cx: Context) -> _Candidate | None:
    promoted = _promoted(tree)
    if len(promoted) < _FEWEST_TO_PROMOTE:
        return None
    blocker = obstacle(tree, cx.dominators(function))
    if blocker is not None:
        cx.missed(promoted[0], "no-place-for-cast", blocker)
        return None
    if cx.target.promotes_unsigned_trees and _has_variable_stride(tree, cx.loops(function)):
        cx.missed(promoted[0], "left-to-back-end")
        return None
    plan = Plan(tree, function, cx)
    weights, before = plan.weights, plan.cost
    if cx.target.shifts_operands:
        before += sum([weights[inst.block] for inst in promoted if find_feedback(inst) is not None])
    if not before:
        return None
    plan.learn(cx.analysis(function, find_counted_ranges))
    plan.improve()
    busiest = max([inst.block for inst in promoted], key=lambda block: weights[block])
    if before - plan.cost < _LEAST_GAIN * weights[busiest]:
        kept = plan.extensions[0].edges[0].user if plan.extensions else None
        cx.missed(promoted[0], "not-profitable", kept, "too few extensions would go")
        return None
    return _Candidate(plan, before - plan.cost, cx.loops(function).loop_of(busiest))


def _worthwhile(candidates: list[_Candidate], function: Function, cx: Context) -> list[_Candidate]:
    surplus: dict[Loop, float] = {}
    for candidate in candidates:
        for loop in candidate.loops:
            if loop not in surplus:
                weights = cx.analysis(function, block_weights)
                work = [weights[inst.block] for inst in loop.instructions() if inst.opcode not in _FREE_OPCODES]
                surplus[loop] = -_LEAST_SHARE * sum(work)
            surplus[loop] += candidate.gain
    chosen: list[_Candidate] = []
    for candidate in candidates:
        if not candidate.loops or any(surplus[loop] >= 0 for loop in candidate.loops):
            chosen.append(candidate)
        else:
            cx.missed(candidate.site, "not-profitable", None, "the extensions are a small part of the loop")
    return chosen


def _mask_feedback(select: Select, cx: Context) -> list[Value]:
    """Left as a select, the step of a CRC would be compiled with its shift in both arms, and a copy."""
    feedback = find_feedback(select) if select.parent is not None else None
    if feedback is None or feedback.tested.type is not I32 or not cx.attempt(select, "feedback-as-mask"):
        return []
    build, bit = Builder(select), feedback.tested
    if feedback.position == 0:
        taps = build.binary("mul", build.binary("and", bit, 1), feedback.taps)
    else:
        if feedback.position > 0:
            bit = build.binary("shl", bit, WIDE - 1 - feedback.position)
        taps = build.binary("and", build.binary("ashr", bit, WIDE - 1), feedback.taps)
    unused = select.operands
    select.replace_with(build.binary("xor", feedback.shifted, taps, 0, select.name))
    return unused


def _end_on_equality(loop: Loop, recurrences: Recurrences, cx: Context) -> None:
    """Turn `i < n` into `i != n` where `i` cannot pass `n`: only then can the back end count down to zero.

    A front end does this for counters of the register's width, and has left this one because it was narrow.
    """
    exiting = loop.exiting
    branch = exiting[0].terminator if len(exiting) == 1 else None
    test = branch.condition if isinstance(branch, Branch) else None
    if not isinstance(test, Compare) or test.left.type is not I32 or test.predicate[1:] not in ("lt", "gt"):
        return
    signed, sign = test.predicate[0] == "s", 1 if test.predicate[1] == "l" else -1
    limit = test.right
    # The comparison holds if this is positive.
    gap = (recurrences.exact(limit, signed, test) - recurrences.exact(test.left, signed, test)) * sign
    parts, facts = gap.affine(loop), recurrences.facts(test)
    if parts is None or not parts[1].constant:
        return
    predicate = "ne"
    if not facts.is_non_negative(gap):
        if not isinstance(limit, ConstInt) or parts[1].constant not in (1, -1) or not facts.is_non_negative(-gap + 1):
            return
        last = (limit.signed if signed else limit.value) - sign
        least, most = type_bounds(WIDE, signed)
        if not least <= last <= most:
            return
        predicate, limit = "eq", const_int(I32, last)
    if cx.attempt(test, "counts-to-limit"):
        test.predicate, test.flags = predicate, 0
        test.set_operand(1, limit)

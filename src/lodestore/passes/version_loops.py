"""Test once, before a loop nest, what would make it faster, and run the original where the test fails.

The guard bounds each index and address over the whole nest, in arithmetic that it checks for overflow. It reads no
memory, cannot trap and is never poison. Where it passes, indices are not negative, tests for errors pass, last
strides are one element, and arrays that are written share no byte with the others; the nest is told so by folding
and by alias scopes. The scopes speak only of this thread's accesses in this run of the nest. The fallback is an
exact copy of what was there.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.cells import Vouched
from lodestore.analysis.guards import is_fallback
from lodestore.analysis.guards.hints import is_guarded
from lodestore.analysis.guards.plan import Plan
from lodestore.analysis.guards.weights import Weights
from lodestore.analysis.loops import Loop
from lodestore.engine import Context, function_pass
from lodestore.ir import TRUE, Block, Builder, Function, Instruction, Value
from lodestore.ir import effects as fx
from lodestore.rewrite.cells import promote_cells
from lodestore.rewrite.cfg import remove_unreachable_blocks, replace_terminator_by_jump, split_edges
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.clone import can_clone
from lodestore.rewrite.guards import emit_tests
from lodestore.rewrite.simplify import simplify
from lodestore.rewrite.versions import add_fallback, add_scopes, mark_fallbacks

_LARGEST_NEST: Final = 1500
_DEEPEST_NEST: Final = 12
_MOST_NESTS: Final = 48


@function_pass("version-loops", "Guard a faster copy of a loop nest: no overlap, no wraparound, unit strides.")
def version_loops(function: Function, cx: Context) -> None:
    if len(function.blocks) == 1 or function.attributes.has("optsize") or function.attributes.has("minsize"):
        return
    forest = cx.loops(function)
    if not forest.loops or not forest.is_reducible:
        return
    weights = Weights(function, cx)
    plans = [plan for nest in forest.outermost for plan in _choose(function, nest, weights, cx)]
    for plan in plans[_MOST_NESTS:]:
        cx.missed(plan.loop.header.terminator, "out-of-budget")
    plans = [plan for plan in plans[:_MOST_NESTS] if cx.attempt(plan.loop.header.terminator, *_summary(plan))]
    # All guards come first: one may use what an earlier nest computes, and copying that nest then mends the use.
    gates = [split_edges(plan.loop.entering, plan.loop.header, "guard") for plan in plans]
    verdicts = [emit_tests(plan.tests, Builder(gate.terminator)) for plan, gate in zip(plans, gates, strict=True)]
    holders = [Builder(gate.terminator).binary("and", test, TRUE) for gate, test in zip(gates, verdicts, strict=True)]
    for plan, gate, holder in zip(plans, gates, holders, strict=True):
        entry = split_edges([gate], plan.loop.header, "guarded")
        if holder.operands[0] is not TRUE:
            mapping = add_fallback(gate, [entry, *plan.loop.blocks], holder)
            mark_fallbacks(plan.loops, mapping)
        holder.replace_with(holder.operands[0])
        add_scopes(plan.arrays.all, entry.terminator)
    for plan in plans:
        _specialize(plan)
    if plans:
        remove_unreachable_blocks(function, cx.dominators(function))
        _tidy([block for plan in plans for block in plan.loop.blocks], function, cx)
        _promote([plan for plan in plans if plan.promotes], function, cx)


def _promote(plans: list[Plan], function: Function, cx: Context) -> None:
    """Act now on what the guards have tested but no tag can say."""
    vouched = Vouched()
    for plan in plans:
        vouched.apart.update(plan.vouched.apart)
        vouched.readable.update(plan.vouched.readable)
    nests = [nest for nest in cx.loops(function).outermost if any(nest.contains(plan.loop.header) for plan in plans)]
    promote_cells(function, nests, cx, vouched, explain=False)


def _choose(function: Function, loop: Loop, weights: Weights, cx: Context) -> list[Plan]:
    """One guard before `loop`, or guards before loops inside it: whichever gains more."""
    place, instructions = loop.header.terminator, loop.instructions()
    if is_fallback(loop) or loop.depth > _DEEPEST_NEST or any(map(is_guarded, instructions)):
        return []
    plan: Plan | None = None
    blocker = next(filter(_pins, instructions), None)
    if len(instructions) > _LARGEST_NEST:
        cx.missed(place, "out-of-budget")
    elif blocker is not None or not can_clone(loop.blocks) or any(_pins(each.terminator) for each in loop.entering):
        cx.missed(place, "cannot-copy", blocker)
    else:
        plan = Plan(function, cx, loop, weights)
        if plan.obstacle is None and plan.profit:
            return [plan]
    inner = [found for child in loop.children for found in _choose(function, child, weights, cx)]
    if plan is None:
        return inner
    if plan.profit and plan.profit * 5 >= sum(each.profit for each in inner) * 4:
        return [plan]
    if not inner and plan.has_gain:
        cx.missed(place, "guard-costs-more")
    elif not inner and plan.obstacle is not None:
        cx.missed(place, "unbounded-index", plan.obstacle)
    return inner


def _pins(inst: Instruction) -> bool:
    """Whether it must not be copied under a branch."""
    if inst.is_terminator:
        return inst.opcode not in ("br", "switch")
    return bool(inst.effects & fx.CONVERGENT) or inst.opcode == "alloca"


def _summary(plan: Plan) -> tuple[str, str]:
    counts = {
        "pairs of arrays apart": sum(len(array.apart) for array in plan.arrays.all) // 2,
        "wraparounds and clamps removed": len(plan.choices),
        "branches removed": len(plan.ways),
        "unit strides": len(plan.strides),
    }
    return "guarded", ", ".join([f"{what}: {count}" for what, count in counts.items() if count])


def _specialize(plan: Plan) -> None:
    unused: list[Value] = []
    for choice, index in plan.choices:
        choice.replace_all_uses_with(choice.operands[index])
        unused.append(choice)
    for stride, size in plan.strides.items():
        _substitute(stride, size, plan.loop)
    for block, target in plan.ways:
        unused.append(block.terminator.operands[0])
        replace_terminator_by_jump(block, target)
    erase_unused(unused)


def _substitute(old: Value, new: Value, loop: Loop) -> None:
    for user in old.users:
        if loop.defines(user):
            user.replace_operand(old, new)


def _tidy(blocks: list[Block], function: Function, cx: Context) -> None:
    """Fold what has become trivial, such as adding no wraparound."""
    dominators = cx.dominators(function)
    for block in blocks:
        for inst in block.instructions() if dominators.is_reachable(block) else []:
            simpler = simplify(inst, dominators) if inst.parent is not None and inst.use_count else None
            if simpler is not None:
                inst.replace_all_uses_with(simpler)
                erase_unused([inst])

"""Settle comparisons, and make divisions unsigned, by the constant bounds on their operands.

A range holds wherever its value is not poison, and a poison operand makes the result poison, for which any
value may stand. For positive `d` and `s`, `d / s + (d % s > 0)` equals `(d - 1) / s + 1`: that is the length
of a `range` with a step, in the form that takes one division and that loop analysis can reason about.
"""

from __future__ import annotations

from lodestore.analysis.ranges import Ranges, find_ranges
from lodestore.engine import Context, function_pass
from lodestore.ir import FALSE, TRUE, Binary, Builder, Cast, Compare, Function, Instruction, IntType, Select, Value
from lodestore.ir.constants import const_int
from lodestore.ir.flags import NSW, NUW
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.propagate import propagate


@function_pass("fold-ranges", "Settle comparisons and simplify divisions by the ranges of their operands.")
def fold_ranges(function: Function, cx: Context) -> None:
    before = function.version
    if _fold(function, cx) and function.version != before:
        _fold(function, cx)


def _fold(function: Function, cx: Context) -> bool:
    """Whether a signed division is left, of whose operands the simpler branches may now say more."""
    dominators = cx.dominators(function)
    ranges = cx.analysis(function, find_ranges)
    outcomes: list[tuple[Instruction, bool]] = []
    roundings: list[tuple[Instruction, Binary]] = []
    divisions: list[Binary] = []
    is_signed_left = False
    for block in dominators.order:
        for inst in block.instructions():
            if isinstance(inst, Compare) and isinstance(inst.left.type, IntType):
                outcome = ranges.decide(inst.predicate, inst.left, inst.right, inst)
                if outcome is not None:
                    outcomes.append((inst, outcome))
            elif isinstance(inst, Binary) and inst.opcode in ("sdiv", "srem") and isinstance(inst.type, IntType):
                if ranges.of(inst.left, inst).smin >= 0 and ranges.of(inst.right, inst).smin >= 0:
                    divisions.append(inst)
                    roundings += [(user, inst) for user in inst.users if _rounds_up(user, inst, ranges)]
                else:
                    is_signed_left = True
    users: list[Instruction] = []
    for inst, division in roundings:
        if inst.parent is not None and cx.attempt(inst, "rounded-up-division"):
            builder = Builder(inst)
            quotient = builder.binary("udiv", builder.binary("add", division.left, -1, NSW), division.right)
            _replace(inst, builder.binary("add", quotient, 1, NSW | NUW, inst.name), users)
    for inst, outcome in outcomes:
        if inst.parent is not None and cx.attempt(inst, "known-by-range"):
            _replace(inst, TRUE if outcome else FALSE, users)
    for division in divisions:
        if division.parent is not None and cx.attempt(division, "never-negative"):
            opcode = "u" + division.opcode[1:]
            unsigned = Builder(division).binary(opcode, division.left, division.right, division.flags, division.name)
            _replace(division, unsigned, users)
    propagate(list(dict.fromkeys(users)), dominators, cx)
    return is_signed_left


def _replace(inst: Instruction, value: Value, users: list[Instruction]) -> None:
    users += inst.users
    inst.replace_all_uses_with(value)
    erase_unused([inst])


def _rounds_up(total: Instruction, quotient: Binary, ranges: Ranges) -> bool:
    """Whether `total` adds one to the `quotient` of two positive numbers if that leaves a remainder."""
    if total.opcode != "add" or quotient.opcode != "sdiv" or total.operands[0] is not quotient:
        return False
    zero, one, extra = const_int(total.type, 0), const_int(total.type, 1), total.operands[1]
    if isinstance(extra, Select) and extra.if_true is one and extra.if_false is zero:
        test = extra.condition
    elif isinstance(extra, Cast) and extra.opcode == "zext":
        test = extra.source
    else:
        return False
    if not isinstance(test, Compare) or test.predicate not in ("sgt", "ne") or test.right is not zero:
        return False
    remainder = test.left
    if isinstance(remainder, Select) and _is_true(remainder.condition, total, ranges):
        remainder = remainder.if_true
    if not isinstance(remainder, Binary) or remainder.opcode != "srem" or remainder.operands != quotient.operands:
        return False
    return ranges.of(quotient.left, total).smin > 0


def _is_true(test: Value, at: Instruction, ranges: Ranges) -> bool:
    if not isinstance(test, Compare) or not isinstance(test.left.type, IntType):
        return False
    return bool(ranges.decide(test.predicate, test.left, test.right, at))

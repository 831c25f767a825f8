"""Remove the `i < 0 ? i + n : i` of Python's indexing where `i` cannot be negative.

The proof is from constant ranges, or from how the index relates to loop counters and the tests before it.
Both hold wherever the index is not poison, and where it is, so was the choice. `version-loops` takes the
cases that need a test at run time.
"""

from __future__ import annotations

from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import Compare, ConstInt, Function, Select, Value
from lodestore.rewrite.cleanup import erase_unused


@function_pass("drop-wraparound", "Remove negative-index wraparound where the index cannot be negative.")
def drop_wraparound(function: Function, cx: Context) -> None:
    proved: list[Select] = []
    for select in function.instructions(Select):
        index = _tested_for_sign(select)
        if index is None or not cx.dominators(function).is_reachable(select.block):
            continue
        if cx.analysis(function, find_recurrences).is_non_negative(index, select):
            proved.append(select)
        else:
            cx.missed(select, "may-be-negative")
    for select in proved:
        if select.parent is not None and cx.attempt(select, "never-negative"):
            select.replace_all_uses_with(select.if_false)
            erase_unused([select])


def _tested_for_sign(select: Select) -> Value | None:
    test = select.condition
    if isinstance(test, Compare) and test.predicate == "slt" and isinstance(test.right, ConstInt):
        return test.left if test.right.is_zero else None
    return None

"""Counts each function's memory accesses. It only reads, so it shows how to walk the IR and use an analysis.

lodestore opt --load examples/count_accesses.py --passes count-accesses FILE -o /dev/null
"""

import sys
from collections import Counter

from lodestore import Context, function_pass
from lodestore.ir import Function


@function_pass("count-accesses")
def count_accesses(function: Function, cx: Context) -> None:
    """Print how many reads and writes each function has, and how many are in loops."""
    loops = cx.loops(function)
    counts: Counter[str] = Counter()
    for inst in function.instructions():
        for access in inst.accesses:  # also atomics, memcpy and masked intrinsics
            counts["reads"] += access.reads
            counts["writes"] += access.writes
            counts["in loops"] += loops.depth(inst.block) > 0
    summary = ", ".join(f"{counts[kind]} {kind}" for kind in ("reads", "writes", "in loops"))
    print(f"{function.name}: {summary}", file=sys.stderr)

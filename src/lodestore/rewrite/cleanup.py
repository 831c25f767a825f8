"""Deleting what a rewrite has left unused."""

from __future__ import annotations

from collections.abc import Iterable

from lodestore.ir import Instruction, Value


def erase_unused(values: Iterable[Value]) -> None:
    """Erase those of `values` that are unused and have no effect, and then what only they used."""
    pending = list(values)
    while pending:
        inst = pending.pop()
        if isinstance(inst, Instruction) and inst.parent is not None and not inst.use_count and inst.is_removable:
            pending.extend(inst.operands)
            inst.erase()

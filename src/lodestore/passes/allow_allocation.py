"""Let the passes that follow take a buffer from `malloc` for the length of one loop nest.

It changes nothing itself. It is not the default outside Numba, since C may run where it must not allocate, as in
a signal handler or without a C library.
"""

from __future__ import annotations

from lodestore.engine import Context, module_pass
from lodestore.ir import Module
from lodestore.rewrite.jam.buffer import has_allocator


@module_pass("allow-allocation", "Let later passes pack the operands of matrix products into a buffer from malloc.")
def allow_allocation(module: Module, cx: Context) -> None:
    cx.may_allocate = has_allocator(module)

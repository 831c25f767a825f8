"""Runs GPU kernels on the CPU, with real blocks, threads and barriers and each address space kept apart.

Arguments are NumPy arrays, numbers and lists; `harness.machine.arguments` says how each is passed.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

import lodestore
from harness.machine.interpreter import Interpreter, Run, difference
from harness.machine.threads import Triple
from harness.machine.values import Fault, Unsupported
from lodestore import ir
from lodestore.targets import target_for

__all__ = ["Fault", "Mismatch", "Run", "Unsupported", "compare", "launch", "numba_arguments"]

Extent = int | Sequence[int]


class Mismatch(AssertionError):
    """Two kernels ran to their ends and left different results."""


def launch(
    code: str | ir.Module,
    arguments: Sequence[Any],
    grid: Extent = 1,
    block: Extent = 1,
    kernel: str | None = None,
    shared_bytes: int = 0,
) -> Run:
    """Run a kernel, changing the arrays in place. `kernel` is needed only if the module has several."""
    return _copy_back(_run(code, arguments, grid, block, kernel, shared_bytes))


def compare(
    before: str | ir.Module,
    after: str | ir.Module,
    arguments: Sequence[Any],
    grid: Extent = 1,
    block: Extent = 1,
    kernel: str | None = None,
    shared_bytes: int = 0,
) -> tuple[Run, Run]:
    """Run two versions of a kernel from the same start, and leave in the arrays the bits that both must give."""
    runs = []
    for name, code in (("before", before), ("after", after)):
        try:
            runs.append(_run(code, arguments, grid, block, kernel, shared_bytes))
        except Fault as fault:
            raise Fault(f"{name}: {fault}") from None
    if found := difference(*runs):
        raise Mismatch(found)
    return runs[0], _copy_back(runs[1])


def numba_arguments(*values: Any) -> list[Any]:
    """Arguments as numba-cuda passes them, with each array spread over the fields of its descriptor."""
    flat = []
    for value in values:
        if isinstance(value, np.ndarray):
            flat += [None, None, value.size, value.itemsize, value, *value.shape, *value.strides]
        else:
            flat.append(value)
    return flat


def _run(
    code: str | ir.Module, arguments: Sequence[Any], grid: Extent, block: Extent, kernel: str | None, shared_bytes: int
) -> Run:
    module = lodestore.parse(code) if isinstance(code, str) else code
    found = [module.function(kernel)] if kernel else list(filter(target_for(module).is_kernel, module.definitions))
    if len(found) != 1:
        raise ValueError(f"the module has {len(found)} kernels: name the one to launch")
    run = Interpreter(module).run(found[0], arguments, triple(grid), triple(block), shared_bytes)
    for _, allocation in run.buffers:
        if allocation.poison:
            raise Fault(f"poison was stored to {allocation.name}: {allocation.why}")
    return run


def triple(extent: Extent) -> Triple:
    x, y, z = (*([extent] if isinstance(extent, int) else extent), 1, 1)[:3]
    return x, y, z


def _copy_back(run: Run) -> Run:
    for array, allocation in run.buffers:
        if any(allocation.written):
            ctypes.memmove(array.ctypes.data, bytes(allocation.data), len(allocation.data))
    return run

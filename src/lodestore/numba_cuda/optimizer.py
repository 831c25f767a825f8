"""The passes that a kernel goes through on its way to libNVVM."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Final, NamedTuple

import lodestore
from lodestore.catalog import find_pass
from lodestore.collector import PAUSED
from lodestore.engine import Context
from lodestore.engine.runner import run_passes
from lodestore.integration import Optimization
from lodestore.ir import Instruction
from lodestore.numba_cuda import facts, fusion
from lodestore.numba_cuda.arrays import ArrayParameter, Disjointness
from lodestore.numba_cuda.no_alias import claim_no_alias
from lodestore.numba_cuda.products import may_be_fused_otherwise
from lodestore.pipeline import EXTENSIONS
from lodestore.targets import target_for

INTO_REGISTERS: Final = ("sroa", "fold-constants")
CLEAN_UP: Final = ("fold-ranges", "simplify-cfg", "rotate-loops", "simplify-cfg", "early-cse", "drop-wraparound")
MEMORY: Final = ("version-loops", "promote-scalars", "mark-readonly-load", "loop-reduce", "fold-constants")


class Build(NamedTuple):
    optimization: Optimization
    #: What the code assumes of a launch's arrays; None if it is right for any.
    disjointness: Disjointness | None = None
    #: What `to_ptx` made of the code, without line information, if it had to be asked.
    ptx: str = ""


def optimize_nvvm(
    name: str,
    text: str,
    arrays: Sequence[ArrayParameter],
    no_alias: bool,
    to_ptx: fusion.Compiler | None,
    remarks: bool,
) -> Build:
    """Without `to_ptx`, libNVVM may fuse as it likes."""
    compiler = None if to_ptx is None else functools.cache(to_ptx)
    with PAUSED:
        # A guard can mark the loads read-only where no launch has been checked.
        memory_passes = MEMORY if no_alias else ("version-kernels", *MEMORY)
        cx, disjointness, verdict = _attempt(text, arrays, no_alias, memory_passes, compiler, remarks)
        if isinstance(verdict, Instruction):  # products that stay in their loops are most often fused as before
            misrounded = verdict
            cx, disjointness, verdict = _attempt(text, arrays, False, (), compiler, remarks)
            if isinstance(verdict, Instruction):
                cx = Context(cx.module, cx.target)
            cx.pass_name = "keep-fusion"
            cx.missed(misrounded, "fused-differently")
        if isinstance(verdict, Instruction):
            return Build(Optimization(name, text, text, cx.report))
        name += " (no-alias build)" if disjointness else ""
        return Build(Optimization(name, text, str(cx.module), cx.report), disjointness, verdict)


def _attempt(
    text: str,
    arrays: Sequence[ArrayParameter],
    no_alias: bool,
    memory_passes: Sequence[str],
    to_ptx: fusion.Compiler | None,
    remarks: bool,
) -> tuple[Context, Disjointness | None, Instruction | str]:
    module = lodestore.parse(text)
    cx = Context(module, target_for(module), remarks=remarks)
    kernel = next(filter(cx.target.is_kernel, module.definitions), None)
    disjointness = None
    with facts.libdevice_is_pure(module):
        _run(INTO_REGISTERS, cx)
        if len(module.definitions) > 1:  # only now, as Numba's raw functions all look too large
            _run(("inline", *INTO_REGISTERS), cx)
        for function in module.definitions:
            facts.restore_pointer_arithmetic(function)
            facts.name_special_registers(function)
        is_in_doubt = to_ptx and any(may_be_fused_otherwise(function, cx) for function in module.definitions)
        with facts.shapes_are_not_negative(kernel, arrays):
            _run(CLEAN_UP, cx)
            if no_alias and kernel is not None:
                disjointness = claim_no_alias(kernel, arrays, cx)
            _run(memory_passes, cx)
    _run(EXTENSIONS, cx)
    return cx, disjointness, fusion.match_original(module, text, to_ptx) if to_ptx and is_in_doubt else ""


def _run(names: Sequence[str], cx: Context) -> None:
    run_passes([find_pass(name) for name in names], cx)

"""The passes that a kernel goes through on its way to libNVVM."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Final, NamedTuple

import lodestore
from lodestore.catalog import find_pass, shipped_names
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

INTO_REGISTERS: Final = ("inline", "sroa", "fold-constants")
CLEAN_UP: Final = ("fold-ranges", "simplify-cfg", "rotate-loops", "simplify-cfg", "early-cse", "drop-wraparound")
MEMORY: Final = ("version-loops", "promote-scalars", "mark-readonly-load", "loop-reduce", "fold-constants")


class _Build(NamedTuple):
    cx: Context
    disjointness: Disjointness | None
    #: An instruction that would be rounded otherwise than in the original.
    misrounded: Instruction | None


def optimize_nvvm(
    name: str,
    text: str,
    arrays: Sequence[ArrayParameter],
    no_alias: bool,
    to_ptx: fusion.Compiler | None,
    remarks: bool,
) -> tuple[Optimization, Disjointness | None]:
    """Also returns what a `no_alias` build assumes. Without `to_ptx`, libNVVM may fuse as it likes."""
    compiler = None if to_ptx is None else functools.cache(to_ptx)
    with PAUSED:
        build = _build(text, arrays, no_alias, MEMORY if no_alias else ("version-kernels", *MEMORY), compiler, remarks)
        misrounded = build.misrounded
        if misrounded is not None:  # products that stay in their loops are most often fused as before
            build = _build(text, arrays, False, (), compiler, remarks)
        cx = build.cx if build.misrounded is None else Context(build.cx.module, build.cx.target)
        if misrounded is not None:
            cx.pass_name = "keep-fusion"
            cx.missed(build.misrounded or misrounded, "fused-differently")
        after = str(cx.module) if build.misrounded is None else text
    name += " (no-alias build)" if build.disjointness else ""
    return Optimization(name, text, after, cx.report), build.disjointness


def _build(
    text: str,
    arrays: Sequence[ArrayParameter],
    no_alias: bool,
    memory_passes: Sequence[str],
    to_ptx: fusion.Compiler | None,
    remarks: bool,
) -> _Build:
    module = lodestore.parse(text)
    cx = Context(module, target_for(module), remarks=remarks)
    kernel = next(filter(cx.target.is_kernel, module.definitions), None)
    disjointness = None
    with facts.libdevice_is_pure(module):
        _run(INTO_REGISTERS, cx)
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
    return _Build(cx, disjointness, fusion.match_original(module, text, to_ptx) if to_ptx and is_in_doubt else None)


def _run(names: Sequence[str], cx: Context) -> None:
    run_passes([find_pass(name) for name in names if name in shipped_names() or name in EXTENSIONS], cx)

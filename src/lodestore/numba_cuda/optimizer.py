"""The passes that a kernel goes through on its way to libNVVM."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

import lodestore
from lodestore.catalog import find_pass, shipped_names
from lodestore.collector import PAUSED
from lodestore.engine import Context
from lodestore.engine.runner import run_passes
from lodestore.integration import Optimization
from lodestore.numba_cuda import facts, fusion
from lodestore.numba_cuda.arrays import ArrayParameter, Disjointness
from lodestore.numba_cuda.no_alias import claim_no_alias
from lodestore.numba_cuda.products import may_be_fused_otherwise
from lodestore.pipeline import EXTENSIONS
from lodestore.targets import target_for

INTO_REGISTERS: Final = ("inline", "sroa", "fold-constants")
CLEAN_UP: Final = ("fold-ranges", "simplify-cfg", "rotate-loops", "simplify-cfg", "early-cse", "drop-wraparound")
LOOPS: Final = ("version-loops", "promote-scalars", "mark-readonly-load", "fold-constants")


def optimize_nvvm(
    name: str,
    text: str,
    arrays: Sequence[ArrayParameter],
    no_alias: bool,
    to_ptx: fusion.Compiler | None,
    remarks: bool,
) -> tuple[Optimization, Disjointness | None]:
    """Also returns what a `no_alias` build assumes. Without `to_ptx`, libNVVM may fuse as it likes."""
    with PAUSED:
        module = lodestore.parse(text)
        cx = Context(module, target_for(module), remarks=remarks)
        kernel = next(filter(cx.target.is_kernel, module.definitions), None)
        disjointness = None
        with facts.libdevice_is_pure(module):
            _run(INTO_REGISTERS, cx)
            for function in module.definitions:
                facts.restore_pointer_arithmetic(function)
            is_in_doubt = to_ptx and any(may_be_fused_otherwise(function, cx) for function in module.definitions)
            with facts.shapes_are_not_negative(kernel, arrays):
                _run(CLEAN_UP, cx)
                if no_alias and kernel is not None:
                    disjointness = claim_no_alias(kernel, arrays, cx)
                _run(LOOPS, cx)
        _run(EXTENSIONS, cx)
        if to_ptx and is_in_doubt and (changed := fusion.match_original(module, text, to_ptx)):
            cx = Context(module, cx.target)
            cx.pass_name = "keep-fusion"
            cx.missed(changed, "fused-differently")
            return Optimization(name, text, text, cx.report), None
        name += " (no-alias build)" if disjointness else ""
        return Optimization(name, text, str(module), cx.report), disjointness


def _run(names: Sequence[str], cx: Context) -> None:
    run_passes([find_pass(name) for name in names if name in shipped_names()], cx)

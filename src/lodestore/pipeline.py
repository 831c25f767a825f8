"""The pass table, each target's default pipeline, and `optimize`."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Final

from lodestore.collector import PAUSED
from lodestore.engine import Context, Report
from lodestore.engine.passes import REGISTERED, Pass
from lodestore.engine.runner import run_passes
from lodestore.ir import Module, UsageError
from lodestore.targets import Target, target_for

_SCALAR: Final = ["sroa", "early-cse", "dse"]
_GPU: Final = [*_SCALAR, "infer-address-spaces", "mark-readonly-load", "early-cse"]
DEFAULT_PIPELINES: Final[dict[str, list[str]]] = {
    "nvptx": _GPU,
    "amdgpu": _GPU,
    "spir": _GPU,
    "arm": _SCALAR,
    "aarch64": _SCALAR,
    "x86": _SCALAR,
    "mips": _SCALAR,
    "generic": _SCALAR,
}


def pass_names() -> list[str]:
    from pkgutil import iter_modules

    shipped = [found.name.replace("_", "-") for found in iter_modules(import_module("lodestore.passes").__path__)]
    return list(dict.fromkeys([*shipped, *REGISTERED]))


def find_pass(name: str) -> Pass:
    """A registered pass, or one of ours, which is imported only now to keep start-up short."""
    if name not in REGISTERED:
        if name not in pass_names():
            raise UsageError(f"unknown pass '{name}': 'lodestore passes' lists them")
        import_module("lodestore.passes." + name.replace("-", "_"))
    return REGISTERED[name]


def optimize(
    module: Module,
    passes: Sequence[str] | str | None = None,
    target: Target | str | None = None,
    *,
    cpu: str = "",
    fuel: int | None = None,
    verify: bool = False,
    remarks: bool = True,
) -> Report:
    """Optimize `module` in place.

    `passes` defaults to the target's pipeline, and `target` to the one that the module's triple names.
    At most `fuel` rewrites are made. `verify` checks the IR after each pass.
    """
    if not isinstance(target, Target):
        target = target_for(module, target, cpu)
    if passes is None:
        passes = [name for name in DEFAULT_PIPELINES[target.name] if name in pass_names()]
    elif isinstance(passes, str):
        passes = [name.strip() for name in passes.split(",") if name.strip()]
    chosen = [find_pass(name) for name in passes]
    cx = Context(module, target, fuel, remarks)
    with PAUSED:
        run_passes(chosen, cx, verify)
    return cx.report

"""Each target's default pipeline, and `optimize`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final

from lodestore.catalog import find_pass
from lodestore.collector import PAUSED
from lodestore.engine import Context, Pass, Report
from lodestore.engine.runner import Observer, run_passes
from lodestore.ir import Module, UsageError
from lodestore.pipeline_cpu import CPU
from lodestore.targets import Target, target_for

_SCALAR: Final = ["sroa", "early-cse", "dse"]
_EMBEDDED: Final = ["sroa", "early-cse", "type-promotion"]
_GPU: Final = [
    *("sroa", "expand-pointer-tables", "sroa", "early-cse", "dse", "resolve-indirect-calls"),
    # Only a function that has been made private to the module can change its parameters. A context that holds
    # another is free to go once the outer one has.
    *("specialize-calls", "promote-arguments", "sroa", "promote-arguments", "promote-out-arguments", "sroa"),
    *("propagate-address-spaces", "version-address-spaces", "infer-address-spaces"),
    *("version-kernels", "version-loops", "promote-scalars", "mark-readonly-load", "early-cse"),
]
DEFAULT_PIPELINES: Final[dict[str, list[str]]] = {
    "nvptx": _GPU,
    "amdgpu": _GPU,
    "spir": _GPU,
    "arm": _EMBEDDED,
    "aarch64": CPU,
    "x86": CPU,
    "mips": _EMBEDDED,
    "generic": _SCALAR,
}

#: Users' passes that run after every default pipeline.
EXTENSIONS: Final[list[str]] = []


def extend_pipelines(*passes: Pass | str) -> None:
    """From now on, run these passes after every default pipeline: also in Numba and in `lodestore cc`."""
    EXTENSIONS.extend([each.name for each in resolve_passes(passes) if each.name not in EXTENSIONS])


def resolve_passes(passes: Sequence[Pass | str] | Pass | str, default: Sequence[str] = ()) -> list[Pass]:
    """The passes that a list or a comma-separated string names."""
    if isinstance(passes, str):
        passes = [name.strip() for name in passes.split(",") if name.strip()]
    chosen: list[Pass] = []
    for each in passes if isinstance(passes, Iterable) else [passes]:
        if isinstance(each, str):
            chosen += map(find_pass, default if each == "default" else [each])
        elif isinstance(each, Pass):
            chosen.append(each)
        else:
            raise UsageError(f"{each!r} is not a pass: give a name, or what @function_pass or @module_pass made")
    return chosen


def check_module(module: object) -> None:
    if not isinstance(module, Module):
        raise UsageError(f"expected a module from lodestore.parse or lodestore.load, not {type(module)}")


def optimize(
    module: Module,
    passes: Sequence[Pass | str] | Pass | str | None = None,
    target: Target | str | None = None,
    *,
    cpu: str = "",
    fuel: int | None = None,
    verify: bool = False,
    remarks: bool = True,
    observer: Observer | None = None,
    processes: int = 1,
) -> Report:
    """Optimize `module` in place.

    `passes` defaults to the target's pipeline, for which the name `default` stands too, and `target` to the
    one that the module's triple names. At most `fuel` rewrites are made. `verify` checks the IR after each
    pass; after a user's pass it is always checked. `observer(name, function_or_module)` follows each pass.
    `processes` is for the command line: it shares out the bodies not yet read, which the report then omits.
    """
    check_module(module)
    if not isinstance(target, Target):
        target = target_for(module, target, cpu)
    chosen = resolve_passes("default" if passes is None else passes, DEFAULT_PIPELINES[target.name] + EXTENSIONS)
    cx = Context(module, target, fuel, remarks)
    with PAUSED:
        run_passes(chosen, cx, verify, observer, processes if fuel is None else 1)
    return cx.report

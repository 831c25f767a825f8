"""Explaining a Python function that Numba or numba-cuda has compiled with line numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lodestore.collector import PAUSED
from lodestore.engine import Report
from lodestore.ir import UsageError
from lodestore.report.explanation import Explanation, Run
from lodestore.report.python_sources import PythonSources


def explain_function(
    function: Callable[..., Any], runs: Mapping[tuple[Any, ...], Sequence[tuple[str, str, str, Report]]]
) -> Explanation:
    """`runs` has, for each signature, the name, the IR before and after, and the report of each run of the passes."""
    name = function.__name__
    if not runs:
        raise UsageError(f"{name} has not been compiled yet: call it first, or give explain() arguments or their types")
    labelled = [
        Run(before, report, _label(name, signature, part))
        for signature, each in runs.items()
        for part, before, _, report in each
    ]
    with PAUSED:
        return Explanation(name, labelled, PythonSources())


def _label(name: str, signature: tuple[Any, ...], part: str) -> str:
    return f"{name}({', '.join(map(_spell_type, signature))})" + ", prange body" * ("parfor" in part)


def _spell_type(type: Any) -> str:
    """An array as signatures write it: `float64[:, ::1]`."""
    layout, axes = getattr(type, "layout", ""), [":"] * getattr(type, "ndim", 0)
    if not layout or not axes:
        return str(type)
    if layout != "A":
        axes[-1 if layout == "C" else 0] = "::1"
    return f"{type.dtype}[{', '.join(axes)}]"

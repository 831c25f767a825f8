"""Runs passes, wrapping each in timing and verification."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter

from lodestore.engine.context import Context
from lodestore.engine.passes import FunctionPass, ModulePass, Pass, is_optimizable
from lodestore.ir import Function, InvalidIRError, Module, verify


def run_passes(passes: Sequence[Pass], cx: Context, check: bool = False) -> None:
    """Consecutive function passes take one function at a time, so that they can share its analyses."""
    start = 0
    while start < len(passes):
        end = start + 1
        if isinstance(passes[start], ModulePass):
            _run(passes[start], cx.module, cx, check)
        else:
            while end < len(passes) and isinstance(passes[end], FunctionPass):
                end += 1
            for function in cx.module.functions:
                if is_optimizable(function):
                    for each in passes[start:end]:
                        _run(each, function, cx, check)
                    cx.forget(function)
        start = end


def _run(current: Pass, unit: Module | Function, cx: Context, check: bool) -> None:
    name = cx.pass_name = current.name
    rewrites = cx.rewrites
    started = perf_counter()
    if isinstance(current, FunctionPass) and isinstance(unit, Function):
        current.run(unit, cx)
    elif isinstance(current, ModulePass):
        current.run(cx.module, cx)
    report = cx.report
    report.seconds[name] = report.seconds.get(name, 0.0) + perf_counter() - started
    report.rewrites[name] = report.rewrites.get(name, 0) + cx.rewrites - rewrites
    if check:
        try:
            verify(unit)
        except InvalidIRError as error:
            raise InvalidIRError(f"after {name}, {error}") from None

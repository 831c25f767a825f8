"""Runs passes, wrapping each in timing and verification."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter

from lodestore.engine.context import Context
from lodestore.engine.passes import FunctionPass, ModulePass, Pass, is_optimizable
from lodestore.engine.workers import share_out
from lodestore.ir import Function, InputError, InvalidIRError, LodestoreError, Module, verify
from lodestore.text import put_away

#: Called with a pass's name and the function or module that it has just run on.
Observer = Callable[[str, Function | Module], object]


class PassError(LodestoreError):
    """A pass that is not one of Lodestore's raised the exception in `__cause__`, or left invalid IR."""


class InternalError(LodestoreError):
    """One of Lodestore's own passes raised the exception in `__cause__`. The module is in no state to be used."""


def run_passes(
    passes: Sequence[Pass], cx: Context, check: bool = False, observer: Observer | None = None, processes: int = 1
) -> None:
    """Consecutive function passes take one function at a time, so that they can share its analyses.

    In a module that was read lazily, each body goes back to being text once the last of them is done with it,
    and that work may be shared among `processes`.
    """
    if not any(isinstance(each, FunctionPass) for each in passes) or not all(each.is_shipped for each in passes):
        cx.module.read_bodies()
    start = 0
    while start < len(passes):
        end = start + 1
        if isinstance(passes[start], ModulePass):
            _run(passes[start], cx.module, cx, check, observer)
        else:
            while end < len(passes) and isinstance(passes[end], FunctionPass):
                end += 1
            is_last = not any(isinstance(each, FunctionPass) for each in passes[end:])
            work = partial(_run_together, passes[start:end], cx, check, observer, is_last)
            done = share_out(cx.module, work, processes if is_last else 1)
            for function in cx.module.definitions:
                if function not in done:
                    work(function)
        start = end


def _run_together(
    passes: Sequence[Pass], cx: Context, check: bool, observer: Observer | None, is_last: bool, function: Function
) -> None:
    read = function.unread
    if is_optimizable(function):
        for each in passes:
            _run(each, function, cx, check, observer)
        cx.forget(function)
    if is_last and read is not None:
        put_away(function, read)


def _run(current: Pass, unit: Module | Function, cx: Context, check: bool, observer: Observer | None) -> None:
    name = cx.pass_name = current.name
    rewrites = cx.rewrites
    started = perf_counter()
    try:
        if isinstance(current, FunctionPass) and isinstance(unit, Function):
            current.run(unit, cx)
        elif isinstance(current, ModulePass):
            current.run(cx.module, cx)
    except Exception as error:
        if isinstance(error, (InputError, MemoryError)):
            raise  # a body that was read only now, or the machine
        place = unit.ref if isinstance(unit, Function) else "the module"
        told = f"pass '{name}' failed on {place}: {type(error).__name__}: {error}"
        failure = InternalError(f"{cx.module.path}: internal error: {told}") if current.is_shipped else PassError(told)
        failure.__cause__ = error  # mypyc drops the `from` of a raise
        raise failure from error
    report = cx.report
    report.seconds[name] = report.seconds.get(name, 0.0) + perf_counter() - started
    report.rewrites[name] = report.rewrites.get(name, 0) + cx.rewrites - rewrites
    if observer is not None:
        observer(name, unit)
    if check or not current.is_shipped:
        _check(current, unit)


def _check(current: Pass, unit: Module | Function) -> None:
    try:
        verify(unit)
    except InvalidIRError as error:
        if current.is_shipped:
            raise InvalidIRError(f"after {current.name}, {error}") from None
        raise PassError(f"pass '{current.name}' left invalid IR {error}") from None

"""What a pass is."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from lodestore.engine.context import Context
from lodestore.ir import Function, Module, UsageError


class Pass:
    """`summary` is the line that `lodestore passes` shows, and `origin` the Python module that defines it."""

    def __init__(self, name: str, summary: str, run: object) -> None:
        self.name: Final = name
        self.summary: Final = summary or (run.__doc__ or "").strip().partition("\n")[0]
        self.origin: Final[str] = getattr(run, "__module__", None) or ""
        self.is_shipped: Final = self.origin.startswith("lodestore.passes.")

    def __repr__(self) -> str:
        return f"<pass {self.name}>"


class FunctionPass(Pass):
    def __init__(self, name: str, summary: str, run: Callable[[Function, Context], object]) -> None:
        super().__init__(name, summary, run)
        self.run = run


class ModulePass(Pass):
    def __init__(self, name: str, summary: str, run: Callable[[Module, Context], object]) -> None:
        super().__init__(name, summary, run)
        self.run = run


#: The passes that have been defined so far, by name.
REGISTERED: Final[dict[str, Pass]] = {}


def _check_name(name: object, decorator: str) -> None:
    if not isinstance(name, str):
        raise UsageError(f'{decorator} takes the name of the pass: @{decorator}("my-pass")')
    if name == "default" or not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError(f"'{name}' cannot name a pass: use words joined by hyphens, other than 'default'")


def _register(made: Pass) -> None:
    # A user may define a pass again, as running a notebook's cell twice does.
    earlier = REGISTERED.get(made.name, made)
    if earlier.is_shipped != made.is_shipped:
        raise UsageError(f"Lodestore has a pass called '{made.name}' already: give yours another name")
    REGISTERED[made.name] = made


def function_pass(name: str, summary: str = "") -> Callable[[Callable[[Function, Context], object]], FunctionPass]:
    """Define a pass that runs on each function with a body, `optnone` ones aside.

    The summary defaults to the docstring's first line; compiled code has no docstrings, so ours give it.
    """
    _check_name(name, "function_pass")

    def register(run: Callable[[Function, Context], object]) -> FunctionPass:
        made = FunctionPass(name, summary, run)
        _register(made)
        return made

    return register


def module_pass(name: str, summary: str = "") -> Callable[[Callable[[Module, Context], object]], ModulePass]:
    """Define a pass that runs once on the whole module."""
    _check_name(name, "module_pass")

    def register(run: Callable[[Module, Context], object]) -> ModulePass:
        made = ModulePass(name, summary, run)
        _register(made)
        return made

    return register


def is_optimizable(function: Function) -> bool:
    """Whether a pass may change the body."""
    has = function.attributes.has
    # Until a coroutine is split, its stack slots are part of a frame that outlives the call.
    is_coroutine = has("presplitcoroutine") or has('"coroutine.presplit"')  # as LLVM 14 spells it
    return bool(function.blocks) and not (has("optnone") or has("naked") or is_coroutine)

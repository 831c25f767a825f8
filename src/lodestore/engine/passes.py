"""What a pass is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from lodestore.engine.context import Context
from lodestore.ir import Function, Module


class Pass:
    """`summary` is the line that `lodestore passes` shows."""

    def __init__(self, name: str, summary: str) -> None:
        self.name: Final = name
        self.summary: Final = summary


class FunctionPass(Pass):
    def __init__(self, name: str, summary: str, run: Callable[[Function, Context], None]) -> None:
        super().__init__(name, summary)
        self.run = run


class ModulePass(Pass):
    def __init__(self, name: str, summary: str, run: Callable[[Module, Context], None]) -> None:
        super().__init__(name, summary)
        self.run = run


#: The passes that have been defined so far, by name.
REGISTERED: Final[dict[str, Pass]] = {}


def _summary(given: str, run: object) -> str:
    return given or (run.__doc__ or "").strip().partition("\n")[0]


def function_pass(name: str, summary: str = "") -> Callable[[Callable[[Function, Context], None]], FunctionPass]:
    """Define a pass that runs on each function with a body, `optnone` ones aside.

    The summary defaults to the docstring's first line; compiled code has no docstrings, so ours give it.
    """

    def register(run: Callable[[Function, Context], None]) -> FunctionPass:
        made = REGISTERED[name] = FunctionPass(name, _summary(summary, run), run)
        return made

    return register


def module_pass(name: str, summary: str = "") -> Callable[[Callable[[Module, Context], None]], ModulePass]:
    """Define a pass that runs once on the whole module."""

    def register(run: Callable[[Module, Context], None]) -> ModulePass:
        made = REGISTERED[name] = ModulePass(name, _summary(summary, run), run)
        return made

    return register


def is_optimizable(function: Function) -> bool:
    """Whether a pass may change the body."""
    attributes = function.attributes
    return bool(function.blocks) and not attributes.has("optnone") and not attributes.has("naked")

"""What a pass is given: the target, cached analyses, and the gate that every rewrite goes through."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from lodestore.analysis.loops import LoopForest
from lodestore.engine.report import Remark, Report, Site
from lodestore.ir import DataLayout, DominatorTree, Function, Instruction, Module
from lodestore.targets import Target

_A = TypeVar("_A")


class Context:
    def __init__(self, module: Module, target: Target, fuel: int | None = None, remarks: bool = True) -> None:
        self.module = module
        self.target = target
        self.layout: DataLayout = module.layout
        self.report = Report(module, target)
        #: Whether remarks are kept. A pass may skip work that serves only to explain a refusal.
        self.explaining = remarks
        #: Whether the code may be given calls of `malloc` and `free`.
        self.may_allocate = False
        self.pass_name = ""
        self.rewrites = 0
        self._fuel = fuel
        self._cache: dict[Function, dict[object, tuple[int, Any]]] = {}

    def attempt(self, inst: Instruction, reason: str, detail: str = "") -> bool:
        """Ask to rewrite `inst`, before touching anything. The IR must be valid whichever calls get a yes."""
        if self._fuel is not None and self.rewrites >= self._fuel:
            return False
        self.rewrites += 1
        if self.explaining:
            self._remark(True, inst, reason, None, detail)
        return True

    def missed(self, inst: Instruction, reason: str, blocker: Instruction | None = None, detail: str = "") -> None:
        """Say why `inst` was left alone. `reason` is a short code; `detail` may add a sentence."""
        if self.explaining:
            self._remark(False, inst, reason, blocker, detail)

    def _remark(self, applied: bool, inst: Instruction, reason: str, blocker: Instruction | None, detail: str) -> None:
        obstacle = None if blocker is None else Site(blocker)
        remark = Remark(self.pass_name, inst.function.name, applied, reason, Site(inst), obstacle, detail)
        self.report.remarks.append(remark)

    def dominators(self, function: Function) -> DominatorTree:
        """Kept until the function's blocks or edges change."""
        return self._cached(function, DominatorTree, function.edge_version, _dominators)

    def loops(self, function: Function) -> LoopForest:
        """Kept until the function's blocks or edges change."""
        return self._cached(function, LoopForest, function.edge_version, _loops)

    def analysis(self, function: Function, compute: Callable[[Function, Context], _A]) -> _A:
        """`compute(function, self)`, kept until anything in the function changes."""
        return self._cached(function, compute, function.version, compute)

    def _cached(self, function: Function, key: object, version: int, compute: Callable[[Function, Context], _A]) -> _A:
        entries = self._cache.setdefault(function, {})
        entry = entries.get(key)
        if entry is None or entry[0] != version:
            entry = entries[key] = (version, compute(function, self))
        return cast("_A", entry[1])

    def forget(self, function: Function) -> None:
        """Free the analyses of a function that is done with."""
        self._cache.pop(function, None)


def _dominators(function: Function, cx: Context) -> DominatorTree:
    return function.first_dominators or DominatorTree(function)


def _loops(function: Function, cx: Context) -> LoopForest:
    return LoopForest(cx.dominators(function))

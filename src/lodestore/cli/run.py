"""`lodestore run`: run a Python program with all its Numba code going through Lodestore."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import runpy
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Final

USAGE: Final = "usage: lodestore run SCRIPT [ARGUMENT ...] | -m MODULE [ARGUMENT ...]"

# Ours is imported only after theirs, since a program may configure Numba before it imports it.
_INTEGRATIONS: Final = {
    "numba": "lodestore.numba",
    "numba.cuda": "lodestore.numba_cuda",
    "numba_cuda_mlir.cuda": "lodestore.numba_cuda.mlir",
}

_Action = Callable[[ModuleType], object]


class _NotifyingLoader(importlib.abc.Loader):
    def __init__(self, loader: Any, action: _Action) -> None:
        self._loader = loader
        self._action = action

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> Any:
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)


class _ImportWatcher(importlib.abc.MetaPathFinder):
    def __init__(self, name: str, action: _Action) -> None:
        self._name = name
        self._action = action
        self._searching = False

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(fullname)
        finally:
            self._searching = False
        if spec is not None:
            spec.loader = _NotifyingLoader(spec.loader, self._action)
        return spec


def _after_import(name: str, action: _Action) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, action))


def _install_with(theirs: str, ours: str) -> None:
    # Two steps, because the program may import ours first, and ours is then half-made when theirs is done.
    _after_import(ours, lambda module: module.install())
    _after_import(theirs, lambda _: importlib.import_module(ours))


class _InstallsWhenUnpickled:
    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return _install, ()


def _pass_on_to_workers(spawn: Any) -> None:
    """A worker that multiprocessing starts afresh unpickles this data before it imports the program."""
    stock = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: stock(name) | {"lodestore": _InstallsWhenUnpickled()}


def _install() -> None:
    for theirs, ours in _INTEGRATIONS.items():
        _install_with(theirs, ours)
    _after_import("multiprocessing.spawn", _pass_on_to_workers)


def _execute(arguments: list[str]) -> None:
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments[:]
        runpy.run_path(arguments[0], run_name="__main__")


def _report(error: Exception) -> None:
    """Print what Python would, leaving out the frames that started the program."""
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        trace = trace.tb_next
    if trace is None and not isinstance(error, SyntaxError):  # the program was not found
        print(f"lodestore run: {error}", file=sys.stderr)
    else:
        sys.excepthook(type(error), error.with_traceback(trace), trace)


def run(arguments: list[str]) -> int:
    """Run the program as `python` would. Its `SystemExit` passes through."""
    if arguments[:1] in (["-h"], ["--help"]):
        print(USAGE)
        return 0
    is_module = arguments[:1] == ["-m"]
    if len(arguments) <= is_module or arguments[is_module].startswith("-"):
        print(USAGE, file=sys.stderr)
        return 2
    _install()
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(arguments[0]))
    try:
        _execute(arguments)
    except Exception as error:
        _report(error)
        return 1
    return 0

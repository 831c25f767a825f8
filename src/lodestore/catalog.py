"""Finding passes by name: ours, those defined in a user's file, and those that installed packages offer."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Final

from lodestore.engine.passes import REGISTERED, Pass
from lodestore.ir import UsageError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINT_GROUP: Final = "lodestore.passes"


def shipped_names() -> list[str]:
    files = os.listdir(os.path.join(os.path.dirname(__file__), "passes"))
    return sorted(file[:-3].replace("_", "-") for file in files if file.endswith(".py") and not file.startswith("_"))


def _entry_points() -> EntryPoints:
    from importlib.metadata import entry_points  # slower to import than all of Lodestore

    return entry_points(group=ENTRY_POINT_GROUP)


def pass_names() -> list[str]:
    return list(dict.fromkeys([*shipped_names(), *REGISTERED, *sorted(_entry_points().names)]))


def find_pass(name: str) -> Pass:
    """The pass called `name`. It is imported only now, to keep start-up short."""
    if name in REGISTERED and REGISTERED[name].is_shipped:
        return REGISTERED[name]
    if name in shipped_names():
        import_module("lodestore.passes." + name.replace("-", "_"))
    elif name not in REGISTERED:
        _load_entry_point(name)
    return REGISTERED[name]


def _load_entry_point(name: str) -> None:
    offered = _entry_points()
    if name not in offered.names:
        from difflib import get_close_matches

        similar = get_close_matches(name, pass_names(), 1)
        hint = f"did you mean '{similar[0]}'?" if similar else "'lodestore passes' lists them"
        raise UsageError(f"unknown pass '{name}': {hint}")
    try:
        offered[name].load()
    except Exception as error:
        raise UsageError(f"cannot load pass '{name}' from {offered[name].value}: {error!r}") from error
    if name not in REGISTERED:
        raise UsageError(f"the entry point {offered[name].value} defines no pass called '{name}'")


def load_passes(path: str | os.PathLike[str]) -> None:
    """Run a Python file, so that the passes which it defines can be named. A file is run only once."""
    from importlib.machinery import SourceFileLoader
    from importlib.util import module_from_spec, spec_from_loader

    if not os.path.isfile(path):
        raise UsageError(f"cannot load {os.fspath(path)}: there is no such file")
    name = "lodestore_plugin_" + os.path.realpath(path).replace(".", "_")
    if name in sys.modules:
        return
    loader = SourceFileLoader(name, os.path.abspath(path))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        raise UsageError(f"cannot load {os.fspath(path)}: {type(error).__name__}: {error}") from error

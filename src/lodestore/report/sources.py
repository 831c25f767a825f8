"""From IR back to the source: files, lines and the names of variables."""

from __future__ import annotations

import functools
import linecache
import os
import re
from collections.abc import Iterable
from typing import Final

from lodestore.ir import Call, Function, Module, Value
from lodestore.report.c_expressions import expression_at
from lodestore.report.model import Place

_LARGEST_SOURCE: Final = 64 << 20
_DEEPEST_INLINING: Final = 64
# Locations are many and hold no strings, so they are not worth the general reader.
_PLAIN_FIELD: Final = re.compile(r"(\w+)\s*:\s*(!?\d+)")
BUILT_IN: Final = {
    f"llvm.nvvm.read.ptx.sreg.{register}.{axis}": f"{name}.{axis}"
    for register, name in (("tid", "threadIdx"), ("ntid", "blockDim"), ("ctaid", "blockIdx"), ("nctaid", "gridDim"))
    for axis in "xyz"
}


class Sources:
    """Speaks of C and of IR. Each method is given the module whose metadata its node belongs to."""

    #: Whether the reader knows IR, or is better served without it.
    shows_ir = True
    language = "c"

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}
        self._paths: dict[tuple[Module, str], str] = {}
        self._places: dict[tuple[Module, str], Place | None] = {}
        self._fields = functools.cache(_fields)
        self._frame = functools.cache(self._read_frame)

    def lines(self, path: str) -> list[str]:
        if path not in self._files:
            self._files[path] = [line.rstrip() for line in _read(path)]
        return self._files[path]

    def of_function(self, function: Function) -> tuple[str, Place | None]:
        """Its name in the source, and where it is defined."""
        if not function.subprogram:
            return function.name, None
        fields = function.module.metadata.fields(function.subprogram)
        path = self._path(function.module, function.subprogram)
        return fields.get("name") or function.name, self._place(path, _number(fields.get("line", "")), 0)

    def place(self, module: Module, location: str) -> Place | None:
        """For inlined code, the innermost place in the file of the function that it ended up in: not in a library."""
        if not location:
            return None
        if (module, location) not in self._places:
            frames: list[tuple[str, int, int]] = []
            node = location
            while node and len(frames) < _DEEPEST_INLINING:
                frame, node = self._frame(module, node)
                frames.append(frame)
            own = (frame for frame in frames if frame[0] == frames[-1][0] and frame[1])
            self._places[module, location] = self._place(*next(own, ("", 0, 0)))
        return self._places[module, location]

    def _read_frame(self, module: Module, node: str) -> tuple[tuple[str, int, int], str]:
        """A location's file, line and column, and the location that it was inlined at."""
        fields = dict(_PLAIN_FIELD.findall(module.metadata.definition(node)))
        path = self._path(module, fields.get("scope", ""))
        return (path, _number(fields.get("line", "")), _number(fields.get("column", ""))), fields.get("inlinedAt", "")

    def _place(self, path: str, line: int, column: int) -> Place | None:
        if not line or not path:
            return None
        return Place(path, line, column, "".join(self.lines(path)[line - 1 : line]).strip())

    def _path(self, module: Module, scope: str) -> str:
        file = self._fields(module, scope).get("file", "")
        if (module, file) not in self._paths:
            name, folder = (self._fields(module, file).get(key, "") for key in ("filename", "directory"))
            # For sources that have moved together with their IR.
            beside = os.path.join(os.path.dirname(module.path), os.path.basename(name))
            candidates = [os.path.join(folder, name), beside]
            self._paths[module, file] = next(filter(self.lines, candidates), candidates[0]) if name else ""
        return self._paths[module, file]

    def name(self, value: Value, module: Module) -> str:
        """The variable that holds `value` or lives at it; failing that, its spelling in IR."""
        for record in value.debug_users or []:
            if record.kind != "label" and (name := self._fields(module, record.fields[1]).get("name")):
                return name
        if isinstance(value, Call) and value.callee.name in BUILT_IN:
            return BUILT_IN[value.callee.name]
        return value.ref if value.name.isdigit() or not value.name else value.name

    def access(self, name: str, kind: str, is_pointer: bool, place: Place | None) -> tuple[str, str]:
        """The object of an access to `name`, and how the source spells that access."""
        if place is None or not place.text:
            return name, name
        return name, expression_at(self.lines(place.file)[place.line - 1], place.column, is_pointer) or name

    def loop_start(self, places: Iterable[Place]) -> Place | None:
        """Where a loop is written, given the places of its latches' branches and then of all its instructions."""
        return next(iter(places), None)

    def reword(self, detail: str) -> str:
        """A pass's own words, in the source's terms."""
        return detail


def _fields(module: Module, node: str) -> dict[str, str]:
    return module.metadata.fields(node)


def _number(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else 0


def _read(path: str) -> list[str]:
    for name in (path, os.path.basename(path)):
        if name in linecache.cache:  # a notebook's cell is only there
            return linecache.getlines(name)
    try:
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_SOURCE:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.readlines()
    except OSError:
        pass
    return []

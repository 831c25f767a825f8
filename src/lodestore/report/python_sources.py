"""From Numba's IR back to Python: the names of arrays, and the subscripts that were written."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterable
from typing import Final

from lodestore.ir import Argument, Call, Function, Module, Value
from lodestore.report.model import Place
from lodestore.report.sources import BUILT_IN, Sources

# Numba passes an array as its fields: the data is the fifth, and then come the shape and the strides.
_ARGUMENT: Final = re.compile(r'%"?(?:arg\.)?([^\W\d]\w*)((?:\.\d+)*)(?:\.[a-z]\w*)*"?')
_FIELDS: Final = {"2": ".size", "3": ".itemsize", "4": "", "5": ".shape[{}]", "6": ".strides[{}]"}


def _spell_argument(found: re.Match[str]) -> str:
    field, *axis = found[2].split(".")[1:] or [""]
    return found[1] + _FIELDS.get(field, "").format(*axis, 0)


class PythonSources(Sources):
    shows_ir = False
    language = "python"

    def __init__(self) -> None:
        super().__init__()
        self._nodes = functools.cache(lambda path: _walk("\n".join(self.lines(path))))
        self._subscripts = functools.cache(lambda path: _find_subscripts(self._nodes(path)))
        self._arguments: set[str] = set()

    def of_function(self, function: Function) -> tuple[str, Place | None]:
        self._arguments |= {found[1] for each in function.arguments if (found := _ARGUMENT.fullmatch(each.ref))}
        return super().of_function(function)

    def name(self, value: Value, module: Module) -> str:
        """Empty for a value that the program has no name for."""
        if isinstance(value, Call) and value.callee.name in BUILT_IN:
            return "cuda." + BUILT_IN[value.callee.name]
        found = _ARGUMENT.fullmatch(value.ref) if isinstance(value, Argument) else None
        return "" if found is None or found[1] in ("retptr", "excinfo") else _spell_argument(found)

    def access(self, name: str, kind: str, is_pointer: bool, place: Place | None) -> tuple[str, str]:
        if place is None:
            return name, name
        written = self._subscripts(place.file).get((place.line, "store" if kind == "store" else "load"), [])
        matching = [each for each in written if each[0] == name]
        if not name:  # an array made in the function, or a view: whichever on this line is no argument
            matching = [each for each in written if each[0] not in self._arguments]
        name = name or " or ".join(dict.fromkeys(array for array, _ in matching))
        return name, matching[0][1] if len(set(matching)) == 1 else name

    def loop_start(self, places: Iterable[Place]) -> Place | None:
        """The topmost. Numba writes the loop of a prange itself, and gives it no line."""
        top = min(places, key=lambda place: place.line, default=None)
        if top is None:
            return None
        for loop in [node for node in self._nodes(top.file) if isinstance(node, ast.For)]:
            if loop.lineno <= top.line <= (loop.end_lineno or 0) and "prange(" in ast.unparse(loop.iter):
                return self._place(top.file, loop.lineno, 1)
        return top

    def reword(self, detail: str) -> str:
        detail = detail.replace("is not noalias (__restrict__)", "is written, or may overlap an array that is")
        return _ARGUMENT.sub(lambda found: _spell_argument(found) if found[1] in self._arguments else "a value", detail)


def _walk(source: str) -> list[ast.AST]:
    """Outer nodes first."""
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return []


def _find_subscripts(nodes: list[ast.AST]) -> dict[tuple[int, str], list[tuple[str, str]]]:
    """For each line, and for `load` and `store`, the arrays that are subscripted and the whole expressions."""
    updated = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    found: dict[tuple[int, str], list[tuple[str, str]]] = {}
    for node in nodes:
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
            kinds = ["load", "store"] if node in updated else ["store" if isinstance(node.ctx, ast.Store) else "load"]
            for kind in kinds:
                found.setdefault((node.lineno, kind), []).append((node.value.id, ast.unparse(node)))
    return found

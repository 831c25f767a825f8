"""`kernel.explain()`: compiles a twin of the function with line numbers, and explains the passes' run on that."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba.core import debuginfo, lowering, types
from numba.core.compiler_lock import global_compiler_lock

from lodestore.report import Explanation
from lodestore.report.jitted import explain_function


class _LinesOnly(debuginfo.DIBuilder):
    """`debug=True` would change the code: it checks bounds, keeps variables alive and stops inlining."""

    def __init__(self, lower: Any, code: CodeType) -> None:
        super().__init__(lower.module, code.co_filename, lower.context, directives_only=True)
        self._lower, self._code, self._line = lower, code, 0

    def mark_subprogram(self, function: Any, qualname: str, argnames: Any, argtypes: Any, line: int) -> None:
        super().mark_subprogram(function, qualname, argnames, argtypes, self._code.co_firstlineno)

    def mark_location(self, builder: Any, line: int) -> None:
        """Code from elsewhere, such as the frame that Numba writes around a prange body, gets the last line met."""
        if self._lower.loc.filename == self._code.co_filename:
            self._line = self._lower.loc.line
        super().mark_location(builder, self._line)

    def mark_variable(self, *arguments: Any, **options: Any) -> None:
        pass


@contextlib.contextmanager
def _marking_lines(function: Any) -> Iterator[None]:
    """Helpers stay as they are, since others will use them; once inlined, they take the line of the call."""
    stock = lowering.Lower.init
    marked: list[Any] = []

    def init(lower: Any) -> None:
        stock(lower)
        runs = getattr(lower.library, "optimizations", None)
        if not marked and lower.func_ir.func_id.func is function:
            marked.append(runs)
        if marked and runs is marked[0]:  # prange bodies share their function's list
            lower.debuginfo = _LinesOnly(lower, function.__code__)

    lowering.Lower.init = init
    try:
        yield
    finally:
        lowering.Lower.init = stock


def explain(dispatcher: Any, arguments: tuple[Any, ...]) -> Explanation:
    signatures = list(dispatcher.overloads)
    if arguments:
        given = [each if isinstance(each, types.Type) else dispatcher.typeof_pyval(each) for each in arguments]
        signatures = [tuple(dispatcher.fold_argument_types(given, {})[1])]
        if dispatcher._can_compile:
            dispatcher.compile(signatures[0])  # or a call of itself would compile it in the middle of the twin
    runs = {}
    for signature in signatures:
        with global_compiler_lock, _marking_lines(dispatcher.py_func):
            runs[signature] = getattr(dispatcher._compiler.compile(signature, None).library, "optimizations", [])
    return explain_function(dispatcher.py_func, runs)

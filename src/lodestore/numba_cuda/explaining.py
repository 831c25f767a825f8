"""`kernel.explain()`: compiles a twin of the kernel with line numbers, which takes no GPU, and explains that."""

from __future__ import annotations

from typing import Any

from numba.cuda import compiler, types
from numba.cuda.core.compiler_lock import global_compiler_lock

from lodestore.integration import Optimization
from lodestore.numba_cuda.entry_points import _stock_compile_with_fixup
from lodestore.numba_cuda.kernel import array_parameters
from lodestore.numba_cuda.library import Library, is_optimized
from lodestore.report import Explanation
from lodestore.report.jitted import explain_function


def explain(dispatcher: Any, arguments: tuple[Any, ...], cc: tuple[int, int] | None) -> Explanation:
    given = tuple(each if isinstance(each, types.Type) else dispatcher.typeof_pyval(each) for each in arguments)
    with global_compiler_lock:
        runs = {each: _run(dispatcher, each, cc) for each in ([given] if given else dispatcher.overloads)}
    return explain_function(dispatcher.py_func, runs)


def _run(dispatcher: Any, signature: tuple[Any, ...], cc: tuple[int, int] | None) -> list[Optimization]:
    """Of a kernel's builds, the one that launches take when their arrays do not overlap."""
    options = {name: dispatcher.targetoptions.get(name) for name in ("debug", "fastmath", "opt", "device", "lto")}
    stock, _ = _stock_compile_with_fixup(dispatcher.py_func, signature, lineinfo=True, cc=cc, abi="numba", **options)
    if not is_optimized(stock):
        return []
    arrays = () if options["device"] else array_parameters(signature)
    return Library.replacing(stock, arrays, compiler._default_cc(cc), no_alias=True).optimizations

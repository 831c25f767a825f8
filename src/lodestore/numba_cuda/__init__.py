"""numba-cuda's `jit` and `compile_ptx`, with Lodestore's passes run on the code they compile.

numba-cuda is imported only when one of these is first used, so that `lodestore.numba_cuda.mlir` works
where only its successor is installed.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any, Final

from lodestore.integration import FallbackWarning, Optimization, is_tested, optimizations

__all__ = ["FallbackWarning", "Optimization", "compile", "compile_ptx", "install", "jit", "optimizations"]

TESTED_NUMBA_CUDA: Final = "0.30"

jit: Any
compile: Any
compile_ptx: Any


def _is_usable() -> bool:
    """Whether `numba.cuda` is a release whose internals we know, and compiles rather than simulates."""
    cuda = import_module("numba.cuda")
    if cuda.config.ENABLE_CUDASIM:
        return False
    is_separate_package = getattr(cuda, "implementation", "") == "NVIDIA"
    version = import_module("numba_cuda").__version__ if is_separate_package else "the one built into Numba"
    return is_tested("numba-cuda", version, TESTED_NUMBA_CUDA)


def __getattr__(name: str) -> Any:
    if name not in ("jit", "compile", "compile_ptx"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("lodestore.numba_cuda.entry_points" if _is_usable() else "numba.cuda"), name)


def install() -> None:
    """Optimize everything that numba-cuda compiles from now on, whichever function asked for it."""
    if _is_usable():
        import_module("lodestore.numba_cuda.entry_points").replace_stock()

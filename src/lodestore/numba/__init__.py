"""Numba's `njit` and `jit`, with Lodestore's passes run on the code they compile.

Only this file may be imported under any version of Numba; its neighbours use Numba's internals.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Final

import numba
from numba import prange

from lodestore.integration import FallbackWarning, Optimization, is_tested, optimizations

__all__ = ["FallbackWarning", "Optimization", "install", "jit", "njit", "optimizations", "prange"]

TESTED_NUMBA: Final = "0.68"


def _counterpart(stock: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(stock, assigned=("__name__", "__qualname__", "__doc__"))
    def decorator(*arguments: Any, **options: Any) -> Any:
        if not is_tested("Numba", numba.__version__, TESTED_NUMBA):
            return stock(*arguments, **options)
        from lodestore.numba.dispatcher import decorate

        return decorate(stock, *arguments, **options)

    return decorator


jit = _counterpart(numba.jit)
njit = _counterpart(numba.njit)

if numba.__version__.startswith(TESTED_NUMBA + "."):
    from lodestore.numba.library import record_all_libraries

    record_all_libraries()


def install() -> None:
    """Optimize everything that Numba compiles for the CPU from now on, whichever decorator asked for it."""
    if is_tested("Numba", numba.__version__, TESTED_NUMBA):
        from lodestore.numba.cache import separate_all_caches
        from lodestore.numba.library import optimize_all_libraries

        separate_all_caches()
        optimize_all_libraries()

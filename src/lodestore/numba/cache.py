"""Keep `cache=True` files apart: Numba's own key knows nothing about who optimized the code."""

from __future__ import annotations

from typing import Any

from numba.core import caching

from lodestore.integration import UNLESS_EXTENDED, fingerprint

_stock_filename_base = caching.CacheImpl.get_filename_base


def _filename_base(cache: Any, fullname: str, abiflags: str) -> str:
    return f"{_stock_filename_base(cache, fullname, abiflags)}.lodestore-{fingerprint()}"


class _Files(caching.CompileResultCacheImpl):
    get_filename_base = _filename_base


class FunctionCache(caching.FunctionCache):
    _impl_class = _Files
    _enabled = UNLESS_EXTENDED


def separate_all_caches() -> None:
    """Rename the files of every kind of cache, those of ufuncs and C callbacks included."""
    caching.CacheImpl.get_filename_base = _filename_base
    caching.Cache._enabled = UNLESS_EXTENDED

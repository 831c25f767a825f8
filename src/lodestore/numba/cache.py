"""Keep `cache=True` files apart: Numba's own key knows nothing about who optimized the code."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path
from typing import Any

from numba.core import caching

import lodestore


@functools.cache
def _fingerprint() -> str:
    # The sources rather than the version number, so that two checkouts of one version differ too.
    digest = hashlib.sha256(lodestore.__version__.encode())
    for path in sorted(Path(lodestore.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


_stock_filename_base = caching.CacheImpl.get_filename_base


def _filename_base(cache: Any, fullname: str, abiflags: str) -> str:
    return f"{_stock_filename_base(cache, fullname, abiflags)}.lodestore-{_fingerprint()}"


class _Files(caching.CompileResultCacheImpl):
    get_filename_base = _filename_base


class FunctionCache(caching.FunctionCache):
    _impl_class = _Files


def separate_all_caches() -> None:
    """Rename the files of every kind of cache, those of ufuncs and C callbacks included."""
    caching.CacheImpl.get_filename_base = _filename_base

"""`cache=True` reloads our code, and only for this version of Lodestore."""

import importlib.util

import numpy as np
import pytest

numba = pytest.importorskip("numba")

from lodestore.numba import cache, njit  # noqa: E402

SOURCE = """
def column_sums(a, out):
    for j in range(a.shape[1]):
        for i in range(a.shape[0]):
            out[j] += a[i, j]
"""


def test_caches_never_mix(tmp_path, monkeypatch):
    path = tmp_path / "cached_kernel.py"
    path.write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    function = importlib.import_module(path.stem).column_sums

    def is_hit(decorator):
        kernel, out = decorator(cache=True)(function), np.zeros(37)
        kernel(np.ones((5, 37)), out)
        assert (out == 5).all()
        return bool(kernel.stats.cache_hits)

    assert [is_hit(each) for each in (njit, numba.njit, njit, numba.njit)] == [False, False, True, True]
    monkeypatch.setattr(cache, "fingerprint", lambda: "another-version")
    assert not is_hit(njit)

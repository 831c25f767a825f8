"""`kernel.explain()` speaks of Python's lines and arrays."""

import linecache
import re

import numpy as np
import pytest

numba = pytest.importorskip("numba")

from lodestore import UsageError  # noqa: E402
from lodestore.numba import njit, prange  # noqa: E402

A = np.ones((3, 3))


@numba.njit
def first(row):
    return row[0]


def product(A, B, C):
    sums = np.zeros(len(A))
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            sums[i] += first(C[j])
            for k in range(A.shape[1]):
                C[i, j] += A[i, k] * B[k, j]
    return sums


def subjects(explanation):
    return {access.instruction.about: access for function in explanation.functions for access in function.accesses}


def test_accesses_have_their_python_spelling_and_nothing_else_changes():
    kernel = njit(product)
    with pytest.raises(UsageError, match="has not been compiled yet"):
        kernel.explain()
    kernel(A, A, A.copy())
    compiled = dict(kernel.overloads)
    explanation = kernel.explain()
    found = subjects(explanation)
    assert {"load of A[i, k]", "load of C[j]", "store of C[i, j]", "store of sums[i]"} <= set(found)
    column = found["load of B[k, j]"]
    assert (column.depth, column.stride.text) == (3, "8*B.shape[1] bytes")
    assert column.instruction.source.line == product.__code__.co_firstlineno + 6
    assert "product(float64[:, ::1], " in repr(explanation) and "%" not in repr(explanation)
    assert kernel.overloads == compiled
    assert all("!dbg" not in text for each in (kernel, first) for text in each.inspect_llvm().values())


def test_a_notebooks_cell_with_prange(monkeypatch):
    cell = (
        "def rows(A, y):\n    for i in prange(len(y)):\n        for j in range(3):\n            y[i] += A[i, j] < 2\n"
    )
    monkeypatch.setitem(linecache.cache, "<cell-1>", (len(cell), None, cell.splitlines(True), "<cell-1>"))
    namespace = {"prange": prange, "__name__": __name__}
    exec(compile(cell, "<cell-1>", "exec"), namespace)
    explanation = njit(parallel=True)(namespace["rows"]).explain(numba.float64[:, :], A[0])
    assert set(subjects(explanation)) <= {"load of A[i, j]", "load of y[i]", "store of y[i]"}
    assert explanation.functions[0].nests[0].header.source.line == 2
    table = explanation._repr_html_()
    assert "rows(float64[:, :], float64[::1]), prange body" in table and "<code>y[i] += A[i, j] &lt; 2</code>" in table
    assert "<script" not in table and "cell-1" in explanation.html()


def test_code_without_a_loop_says_so():
    assert "it has no loop" in repr(njit(first.py_func).explain(A[0]))


def test_a_cuda_kernel_needs_no_gpu():
    pytest.importorskip("numba_cuda")
    from numba import cuda

    from lodestore.numba_cuda import jit

    @jit
    def blend(x, out):
        i = cuda.grid(1)
        tile = cuda.shared.array(32, np.float64)
        tile[cuda.threadIdx.x] = x[i, 0] * x[i, 0]
        cuda.syncthreads()
        out[i] += tile[0]

    explanation = blend.explain(A, A[0], cc=(9, 0))
    text = repr(explanation)
    assert re.search(r"load of x\[i, 0\]: double, read-only, 8\*x.shape\[1\] bytes between threads", text)
    assert re.search(r"load of x\[i, 0\]: double.*removed", text)
    assert subjects(explanation)["load of tile[0]"].space == "shared"
    assert "%" not in text and "__restrict__" not in text

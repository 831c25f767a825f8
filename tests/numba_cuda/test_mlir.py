"""numba-cuda-mlir's kernels go through the same passes. Its compiler asks for a device, so it is given a stand-in."""

import importlib

import numpy as np
import pytest

import lodestore
from benchmarks.numba_cuda import sass
from harness import gpu
from harness.cuda import compare, programs
from harness.cuda.driver import mlir_stand_in, unfused
from lodestore.numba_cuda import facts, mlir

pytest.importorskip("numba_cuda_mlir")

from numba_cuda_mlir import cuda, types

pytestmark = pytest.mark.filterwarnings("error::lodestore.numba_cuda.FallbackWarning")

V, M = types.float32[::1], types.float32[:, ::1]


def matmul(A, B, C):
    i, j = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        for k in range(A.shape[1]):
            C[i, j] += A[i, k] * B[k, j]


@pytest.fixture(params=[(9, 0), (10, 0)], ids=["typed-pointers", "opaque-pointers"])
def cc(request):
    with mlir_stand_in(request.param):
        yield request.param


@pytest.mark.parametrize("output", ["ptx", "ltoir"])
def test_the_inner_loop_is_shorter(cc, output):
    def instructions():
        code = cuda.compile(matmul, types.void(M, M, M), cc=cc, output=output, device=False, abi="numba")[0]
        return sass.per_iteration(sass.assemble(code, cc), "FFMA", 1)

    stock = instructions()
    mlir.install()
    assert stock / instructions() > 2


def _flattened(arguments):
    for value in arguments:
        if isinstance(value, np.ndarray):
            yield from (value, value, 0, *value.shape, *(stride // value.itemsize for stride in value.strides))
        else:
            yield value


@pytest.mark.parametrize("seed", [1, 2])
def test_results(cc, seed, monkeypatch):
    runs, optimize = [], mlir.optimize_nvvm
    monkeypatch.setattr(mlir, "optimize_nvvm", lambda *a, **k: runs.append(optimize(*a, **k)) or runs[-1])
    mlir.install()
    kernel = compare.define(programs.generate(seed), cuda, types.float32)
    cuda.compile_ptx(kernel, types.void(M, M, V, V, types.int32[::1], types.float32), cc=cc)
    done = runs[-1][0]
    assert done.after != done.before
    before = lodestore.parse(done.before)
    for function in before.definitions:
        facts.name_special_registers(function)
    for case in range(4):
        gpu.compare(before, unfused(done.after), list(_flattened(programs.arguments(seed, case)[0])), 2, 2)


def test_caches_never_mix(cc, tmp_path, monkeypatch):
    name = f"cached_mlir_{cc[0]}"
    (tmp_path / f"{name}.py").write_text("def clear(x):\n x[0] = 0\n")
    monkeypatch.syspath_prepend(tmp_path)

    def is_hit():
        dispatcher = cuda.jit(cache=True)(importlib.import_module(name).clear)
        dispatcher.compile(types.void(V))
        return bool(dispatcher.stats.cache_hits)

    assert [is_hit(), is_hit()] == [False, True]
    mlir.install()
    assert [is_hit(), is_hit()] == [False, True]

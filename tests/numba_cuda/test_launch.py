"""Which build a launch takes. The driver is a stand-in, except where a test asks for a GPU."""

import importlib
import itertools

import numpy as np
import pytest
from numba import cuda, float32, int32, types

from benchmarks.numba_cuda.kernels import CASES, M, V, rowsum
from harness import gpu
from lodestore import numba_cuda
from lodestore.numba_cuda import entry_points
from lodestore.numba_cuda.arrays import ArrayParameter, Disjointness
from lodestore.numba_cuda.kernel import array_parameters

pytestmark = pytest.mark.filterwarnings("error::lodestore.numba_cuda.FallbackWarning")


def _only_kernel(dispatcher):
    (kernel,) = dispatcher.overloads.values()
    return kernel


def test_the_build_follows_the_overlap(driver):
    stock, ours = cuda.jit(rowsum), numba_cuda.jit(rowsum)
    for start, is_apart in [(0, True), (1, False), (9, False), (19, False), (20, True)]:
        results = []
        for dispatcher in (stock, ours):
            memory = np.arange(24, dtype=np.float32)
            dispatcher[1, 4](memory[4:20].reshape(4, 4), memory[start : start + 4])
            results.append(memory.tobytes())
        kernel = _only_kernel(ours)
        assert driver.launched[-1] is (kernel.no_alias_library if is_apart else kernel.library)
        assert results[0] == results[1]
    assert kernel.no_alias_library is not kernel.library


@pytest.mark.skipif(not cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("start", [0, 2, 16])
def test_overlap_on_a_gpu(start):
    results = []
    for compiler in (cuda, numba_cuda):
        memory = cuda.to_device(np.arange(24, dtype=np.float32))
        compiler.jit(rowsum)[1, 1](memory[:16].reshape(1, 16), memory[start : start + 1])
        results.append(memory.copy_to_host().tobytes())
    assert results[0] == results[1]


def test_arrays_that_are_only_read_may_overlap(driver):
    dispatcher, A = numba_cuda.jit(CASES["matmul"].function), np.ones((2, 2), np.float32)
    dispatcher[1, (2, 2)](A, A, np.zeros_like(A))
    assert driver.launched == [_only_kernel(dispatcher).no_alias_library]


def test_no_overlap_is_missed():
    square = np.zeros((6, 6), np.int16)
    cuts = [slice(None), slice(0, 2), slice(2, 4), slice(None, None, -1), slice(5, 1, -2), slice(1, 2), slice(0, 0)]
    views = [square[rows, columns] for rows in cuts for columns in cuts]
    views += [square.T, square.view(np.int8)[1:2, 11:], np.broadcast_to(square[2], (6, 6))]
    apart = 0
    for first, second in itertools.product(views, repeat=2):
        check = Disjointness((ArrayParameter(0, 2, first.flags.forc),), (ArrayParameter(9, 2, second.flags.forc),))
        if check.checker()(
            [p.ctypes.data if isinstance(p, np.ndarray) else p for p in gpu.numba_arguments(first, second)]
        ):
            assert not np.shares_memory(first, second)
            apart += 1
        elif first.size and second.size:
            assert np.may_share_memory(first, second)
    assert apart > 500


def test_arrays_are_found_among_other_parameters():
    found = array_parameters([types.complex64, types.Tuple([int32, V]), float32[:, :]])
    assert found == (ArrayParameter(3, 1, True), ArrayParameter(10, 2, False))


def test_a_block_too_large_for_our_registers_gets_the_stock_build(driver):
    driver.most_threads = lambda library: 2 if hasattr(library, "disjointness") else 1024
    dispatcher, out = numba_cuda.jit(rowsum), np.zeros(4, np.float32)
    dispatcher[1, 4](np.ones((4, 3), np.float32), out)
    dispatcher[2, 2](np.ones((4, 3), np.float32), out)
    assert [hasattr(library, "disjointness") for library in driver.launched] == [False, True]
    assert (out == 3).all()


def _after_barrier(x, out):
    out[0] = x[0]
    cuda.syncthreads()
    out[1] += x[1]


def _with_atomic(x, out):
    cuda.atomic.add(out, 0, x[0])


def _waiting_for_flag(x, out):
    while cuda.atomic.add(out, 0, 0) == 0:
        pass
    out[1] = x[0]


def _with_shuffle(x, out):
    out[0] = cuda.shfl_sync(-1, x[0], 0)


def _after_fence(x, out):
    out[0] = 1
    cuda.threadfence()
    out[1] = x[0]


def _written_by_choice(x, out):
    chosen = x if cuda.threadIdx.x else out
    chosen[0] = 1
    cuda.syncthreads()


def _with_dynamic_shared_array(x, out):
    shared = cuda.shared.array(0, float32)
    shared[-1] = x[0]
    out[0] = shared[0]


def _plain(x, out):
    out[0] = x[0]


@pytest.mark.parametrize(
    ("function", "claimed"),
    [
        (_plain, [True, True]),
        (_with_dynamic_shared_array, [True, True]),
        (_after_barrier, [True, False]),
        (_with_atomic, [True, False]),
        (_with_shuffle, [True, False]),
        (_waiting_for_flag, [False, False]),
        (_after_fence, [False, False]),
        (_written_by_choice, [False, False]),
    ],
)
def test_memory_that_threads_share_is_never_noalias(function, claimed, driver):
    kernel = numba_cuda.jit(function).compile((V, V))

    def claims(library):
        header = library.get_llvm_str().partition("define ")[2].partition("\n")[0]
        return ["noalias" in parameter for parameter in header.split(",") if "float*" in parameter]

    assert claims(kernel.no_alias_library) == claimed
    assert claims(kernel.library) == [False, False]


def test_the_cache_holds_both_builds_and_is_ours_alone(driver, tmp_path, monkeypatch):
    (tmp_path / "cached_cuda.py").write_text("def add(x, y):\n for i in range(len(x)):\n  y[0] += x[i]\n")
    monkeypatch.syspath_prepend(tmp_path)
    function = importlib.import_module("cached_cuda").add

    def is_hit(compiler):
        dispatcher, x = compiler.jit(cache=True)(function), np.ones(4, np.float32)
        dispatcher[1, 1](x[:3], x[3:])
        dispatcher[1, 1](x, x[1:])
        assert list(x) == [1, 9, 1, 4]
        assert (driver.launched[-1] is driver.launched[-2]) == (compiler is cuda)
        return bool(dispatcher.stats.cache_hits)

    assert [is_hit(each) for each in (numba_cuda, cuda, numba_cuda, cuda)] == [False, False, True, True]
    monkeypatch.setattr(entry_points, "fingerprint", lambda: "another-version")
    assert not is_hit(numba_cuda)


def test_specializing_keeps_lodestore(driver):
    A, out = np.ones((4, 3), np.float32), np.zeros(4, np.float32)
    dispatcher = numba_cuda.jit(rowsum).specialize(A, out)
    dispatcher.forall(4, tpb=4)(A, out)
    assert driver.launched == [_only_kernel(dispatcher).no_alias_library]


@pytest.mark.parametrize("options", [{"debug": True, "opt": False}, {"opt": False}])
def test_debug_builds_are_left_alone(options, driver):
    dispatcher = numba_cuda.jit((M, V), **options)(rowsum)
    assert numba_cuda.optimizations(dispatcher) == {(M, V): []}

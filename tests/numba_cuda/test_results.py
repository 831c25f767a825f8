"""Kernels leave the bits that numba-cuda's own IR leaves, when both run on the CPU executor."""

import numpy as np
import pytest
from numba import cuda

from benchmarks.numba_cuda.kernels import CASES
from harness import gpu
from harness.cuda.driver import executable
from lodestore import numba_cuda
from tests.numba_cuda.features import SAMPLES

pytestmark = pytest.mark.filterwarnings("error::lodestore.numba_cuda.FallbackWarning")

QUICK_CASES = ["rowsum", "histogram", "spmv", "saxpy", "cumulative_sum", "horner", "block_dot", "column_moments"]


def _results(function, make):
    """The arrays after a launch with numba-cuda, and after one with Lodestore."""
    for compiler in (cuda, numba_cuda):
        arguments, grid, block = make()
        compiler.jit(function)[grid, block](*arguments)
        yield [value.tobytes() for value in arguments if isinstance(value, np.ndarray)]


@pytest.mark.parametrize("name", SAMPLES)
def test_features(name, driver):
    stock, ours = _results(*SAMPLES[name])
    assert stock == ours


@pytest.mark.parametrize("name", QUICK_CASES)
def test_benchmark_kernels(name, driver):
    case = CASES[name]
    stock, ours = _results(case.function, lambda: case.make(np.random.default_rng(0), 16))
    assert stock == ours


@pytest.mark.parametrize("name", ["matmul", "min_plus"])
def test_the_safe_build_is_right_for_any_overlap(name, driver):
    """This is also the IR behind `compile_ptx`."""
    case = CASES[name]
    modules = [executable(each.jit(case.function).compile(case.signature).library) for each in (cuda, numba_cuda)]
    for starts in [(0, 16, 32), (0, 0, 0), (0, 16, 15), (0, 16, 31), (15, 40, 0), (20, 5, 11)]:
        memories = [np.random.default_rng(0).uniform(0.1, 0.5, 64).astype(np.float32) for _ in modules]
        for module, memory in zip(modules, memories, strict=True):
            arrays = [memory[start : start + 16].reshape(4, 4) for start in starts]
            gpu.launch(module, gpu.numba_arguments(*arrays), 1, (4, 4))
        assert memories[0].tobytes() == memories[1].tobytes()


@pytest.mark.skipif(not cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("name", [*SAMPLES, *CASES])
def test_on_a_gpu(name):
    if name in SAMPLES:
        function, make = SAMPLES[name]
    else:
        function, make = CASES[name].function, lambda: CASES[name].make(np.random.default_rng(0), 64)
    if not all(value.flags.forc for value in make()[0] if isinstance(value, np.ndarray)):
        pytest.skip("numba-cuda does not copy a view with gaps to the device")
    stock, ours = _results(function, make)
    assert stock == ours

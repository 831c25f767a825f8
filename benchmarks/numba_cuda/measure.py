"""The measurements, each of one kernel as numba-cuda compiles it and as Lodestore does."""

import time

import numpy as np
from numba import cuda, void

from benchmarks.numba_cuda import sass
from harness.cuda.driver import stand_in
from lodestore import numba_cuda

COMPILERS = (cuda, numba_cuda)


def _kernel(compiler, case):
    return compiler.jit(case.function).compile(case.signature)


def _ptx(compiler, case, cc):
    return compiler.compile_ptx(case.function, void(*case.signature), cc=cc)[0]


def instructions(case, cc):
    """For an iteration: stock's and ours from `compile_ptx`, then stock's and our no-alias build from `jit`."""
    with stand_in(cc):
        listings = [sass.assemble(_ptx(compiler, case, cc), cc) for compiler in COMPILERS]
        libraries = [_kernel(cuda, case).library, _kernel(numba_cuda, case).no_alias_library]
        listings += [sass.disassemble(library.get_cubin()) for library in libraries]
    return [sass.per_iteration(listing, case.marker, case.per_iteration) for listing in listings]


def _least_times(actions, rounds, clock=time.process_time):
    """Interleaved, so that a busy machine slows all alike."""
    least = [float("inf")] * len(actions)
    for _ in range(rounds):
        for index, action in enumerate(actions):
            start = clock()
            action()
            least[index] = min(least[index], clock() - start)
    return least


def compile_times(case, cc):
    """CPU milliseconds: stock's and ours for `compile_ptx`, then for `jit` up to the loaded kernel."""
    actions = [lambda c=c: _ptx(c, case, cc) for c in COMPILERS] + [lambda c=c: _kernel(c, case) for c in COMPILERS]
    with stand_in(cc):
        return [1e3 * seconds for seconds in _least_times(actions, 3)]


def launch_times(case, cc, launches=500):
    """Microseconds that a launch takes on the host, with a driver that does nothing: stock's and ours."""
    arguments, grid, block = case.make(np.random.default_rng(0), 16)

    def repeated(compiler):
        launch = compiler.jit(case.function)[grid, block]
        launch(*arguments)
        return lambda: [launch(*arguments) for _ in range(launches)]

    with stand_in(cc, executes=False):
        return [1e6 * seconds / launches for seconds in _least_times([repeated(c) for c in COMPILERS], 9)]


def device_times(case, size):
    """Milliseconds on the GPU, stock's and ours, after checking that both leave the same bits."""
    arguments, grid, block = case.make(np.random.default_rng(0), size)
    actions, results = [], []
    for compiler in COMPILERS:
        copies = [cuda.to_device(value) if isinstance(value, np.ndarray) else value for value in arguments]
        launch = compiler.jit(case.function)[grid, block]
        launch(*copies)
        results.append([value.copy_to_host().tobytes() for value in copies if hasattr(value, "copy_to_host")])
        actions.append(lambda launch=launch, copies=copies: (launch(*copies), cuda.synchronize()))
    if results[0] != results[1]:
        raise AssertionError(f"{case.function.__name__} gives other results than with numba-cuda alone")
    return [1e3 * seconds for seconds in _least_times(actions, 10, time.perf_counter)]

"""A stand-in for the CUDA driver, so that numba-cuda's launch path runs without a GPU.

Kernels are really compiled and linked. A launch then runs the IR of the chosen build on the CPU executor, and
NumPy arrays play the part of device arrays.
"""

import contextlib
from types import SimpleNamespace
from unittest import mock

from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv import devicearray, devices, driver, nvvm

import lodestore
from harness import gpu
from lodestore.ir import Builder, Call
from lodestore.numba_cuda.linking import link


class _Address(int):
    """A device pointer that remembers its array."""


def _view(array, **_):
    address = _Address(array.ctypes.data)
    address.array = array
    layout = SimpleNamespace(strides_in_bytes=array.strides)
    return SimpleNamespace(size=array.size, dtype=array.dtype, ptr=address, shape=array.shape, _layout=layout), False


def executable(library):
    return unfused(nvvm.llvm_replace(link(library.llvm_strs)[0]))


def unfused(text):
    """The executor fuses nothing in stock's IR, so it must fuse nothing in ours."""
    module = lodestore.parse(text)
    for call in [call for function in module.definitions for call in function.instructions(Call)]:
        if call.intrinsic == "llvm.fmuladd":
            builder, (left, right, addend) = Builder(call), call.arguments
            call.replace_with(builder.binary("fadd", builder.binary("fmul", left, right), addend))
    return module


class StandIn:
    """`launched` lists the code library of each launch. `most_threads` gives the largest block for a library."""

    def __init__(self, cc, executes):
        self.device = SimpleNamespace(id=0, compute_capability=cc)
        self.executes = executes
        self.launched = []
        self.most_threads = lambda library: 1024

    def load(self, library):
        if self.device.id not in library._cufunc_cache:
            library.get_cubin()
            library._cufunc_cache[self.device.id] = SimpleNamespace(
                kernel=library,
                module=SimpleNamespace(initialized=True),
                attrs=SimpleNamespace(maxthreads=self.most_threads(library)),
            )
        return library._cufunc_cache[self.device.id]

    def launch(self, stream, config, library, *parameters):
        self.launched.append(library)
        if self.executes:
            arguments = [p.array if isinstance(p, _Address) else getattr(p, "value", p) for p in parameters]
            gpu.launch(executable(library), arguments, config.grid, config.block, shared_bytes=config.shmem_size)


@contextlib.contextmanager
def stand_in(cc=(9, 0), executes=True):
    fake = StandIn(cc, executes)
    with (
        mock.patch.object(devices._runtime, "get_or_create_context", lambda number: fake),
        mock.patch.object(devicearray, "_to_strided_memory_view", _view),
        mock.patch.object(driver, "_to_core_stream", lambda stream: stream),
        mock.patch.object(codegen.CUDACodeLibrary, "get_cufunc", lambda library: fake.load(library)),
        mock.patch.multiple(dispatcher, launch=fake.launch, LaunchConfig=SimpleNamespace),
    ):
        yield fake


@contextlib.contextmanager
def mlir_stand_in(cc):
    """A device for numba-cuda-mlir, which asks for one even to compile. Leaving undoes `mlir.install`."""
    from numba_cuda_mlir import caching
    from numba_cuda_mlir import mlir_optimization as backend
    from numba_cuda_mlir.numba_cuda.cudadrv.devices import _runtime

    calls = {name: getattr(backend, name) for name in ("_compile_to_ptx", "_compile_to_ltoir", "_call_llvm70_capi")}
    with (
        mock.patch.object(_runtime, "get_or_create_context", lambda number: StandIn(cc, False)),
        mock.patch.multiple(backend, **calls),
        mock.patch.object(caching.MLIRCacheImpl, "get_filename_base", caching.MLIRCacheImpl.get_filename_base),
        mock.patch.object(caching.MLIRCache, "_enabled", None, create=True),
    ):
        yield

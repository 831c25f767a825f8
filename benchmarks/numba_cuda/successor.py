"""The same kernels under numba-cuda-mlir."""

from types import FunctionType

from numba_cuda_mlir import cuda, types

from benchmarks.numba_cuda import kernels, sass
from harness.cuda.driver import mlir_stand_in
from lodestore.numba_cuda import mlir


def _type(type):
    if hasattr(type, "ndim"):
        return types.Array(_type(type.dtype), type.ndim, type.layout)
    return getattr(types, type.name)


def _count(case, cc):
    names = {**vars(kernels), "cuda": cuda, "float32": types.float32}
    names["squared_distance"] = cuda.jit(FunctionType(kernels.squared_distance.py_func.__code__, names), device=True)
    kernel = FunctionType(case.function.__code__, names)
    ptx = cuda.compile_ptx(kernel, types.void(*map(_type, case.signature)), cc=cc)[0]
    return sass.per_iteration(sass.assemble(ptx, cc), case.marker, case.per_iteration)


def instructions(case, cc):
    """For an iteration: stock's and ours."""
    with mlir_stand_in(cc):
        stock = _count(case, cc)
        mlir.install()
        return [stock, _count(case, cc)]

"""numba-cuda-mlir, the successor of numba-cuda, with the same passes run on the IR that it hands to libNVVM.

Its launcher is compiled code with no place to choose among builds, so there is only the safe one.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, Final

from lodestore.integration import UNLESS_EXTENDED, fingerprint, is_tested, warn_once
from lodestore.numba_cuda.fusion import linked_ptx
from lodestore.numba_cuda.optimizer import optimize_nvvm

TESTED_NUMBA_CUDA_MLIR: Final = "0.6"

_NAME: Final = "a numba-cuda-mlir function"


def install() -> None:
    """Optimize everything that numba-cuda-mlir compiles from now on."""
    if not is_tested("numba-cuda-mlir", import_module("numba_cuda_mlir").__version__, TESTED_NUMBA_CUDA_MLIR):
        return
    backend: Any = import_module("numba_cuda_mlir.mlir_optimization")
    if isinstance(getattr(backend._compile_to_ptx, "__self__", None), _Backend):
        return
    ours = _Backend(backend)
    backend._compile_to_ptx, backend._compile_to_ltoir = ours.to_ptx, ours.to_ltoir
    backend._call_llvm70_capi = ours.through_llvm_7
    _keep_caches_apart(import_module("numba_cuda_mlir.caching"))


def _keep_caches_apart(caching: Any) -> None:
    stock_name = caching.MLIRCacheImpl.get_filename_base
    caching.MLIRCacheImpl.get_filename_base = lambda *arguments: f"{stock_name(*arguments)}.lodestore-{fingerprint()}"
    caching.MLIRCache._enabled = UNLESS_EXTENDED


class _Backend:
    """Takes the place of its three calls of libNVVM: two from sm_100 up, and one for the older dialect."""

    def __init__(self, stock: Any) -> None:
        self._stock_to_ptx = stock._compile_to_ptx
        self._stock_to_ltoir = stock._compile_to_ltoir
        self._stock_through_llvm_7 = stock._call_llvm70_capi
        self._nvvm = import_module("numba_cuda_mlir.numba_cuda.cudadrv.nvvm")

    def to_ptx(self, source: bytes, cc: str, libdevice: Any, options: dict[str, Any]) -> Any:
        return self._compile(source, options, False, lambda: self._stock_to_ptx(source, cc, libdevice, options))

    def to_ltoir(self, source: bytes, libdevice: Any, options: dict[str, Any]) -> Any:
        return self._compile(source, options, True, lambda: self._stock_to_ltoir(source, libdevice, options))

    def through_llvm_7(
        self, module: Any, options: dict[str, Any], gen_lto: bool = False, gen_llvmir: bool = False
    ) -> Any:
        def stock(as_text: bool = gen_llvmir) -> Any:
            return self._stock_through_llvm_7(module, options, gen_lto, as_text)

        if gen_llvmir or not options.get("opt", True) or "chip" not in options:
            return stock()
        for_nvvm = {"arch": options["chip"].replace("sm_", "compute_"), "opt": int(options.get("opt_level", 2))}
        return self._compile(stock(as_text=True), for_nvvm, gen_lto, stock)

    def _compile(self, source: bytes, options: dict[str, Any], is_lto: bool, stock: Callable[[], Any]) -> Any:
        if options.get("opt") == 0 or b"emissionKind: FullDebug" in source:
            return stock()

        def build(text: str, as_ltoir: bool) -> bytes:
            unit = self._nvvm.CompilationUnit({**options, "gen-lto": None} if as_ltoir else options)
            unit.add_module(text.encode())
            unit.lazy_add_module(self._nvvm.LibDevice().get())
            return bytes(unit.compile())

        def to_ptx(text: str) -> str:
            if is_lto and "define ptx_kernel " in text:
                return linked_ptx(build(text, True), options["arch"].replace("compute_", "sm_"))
            return build(text, False).decode()

        try:
            text = source.decode()
            after = optimize_nvvm(_NAME, text, (), False, to_ptx, remarks=False).optimization.after
            if after != text:
                return build(after, is_lto)
        except Exception as error:
            code = stock()  # raises if the fault was not ours
            warn_once(_NAME, error)
            return code
        return stock()

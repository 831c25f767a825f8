"""The point where Lodestore enters numba-cuda: a code library that hands libNVVM optimized IR."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from numba.cuda.codegen import CUDACodeLibrary
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cudadrv import nvrtc, nvvm

from lodestore.integration import Optimization, warn_once
from lodestore.numba_cuda.arrays import ArrayParameter, Disjointness
from lodestore.numba_cuda.fusion import linked_ptx
from lodestore.numba_cuda.linking import link
from lodestore.numba_cuda.optimizer import Build, optimize_nvvm

_COMPILED = ("_ptx_cache", "_ltoir_cache", "_cubin_cache", "_linkerinfo_cache", "_cufunc_cache")


def is_optimized(library: Any) -> bool:
    """Whether the user wants this code optimized: not with `debug=True` or `opt=False`."""
    return "g" not in library._nvvm_options and library._nvvm_options.get("opt") != 0


class Library(CUDACodeLibrary):
    """Both routes, PTX and LTO, read `llvm_strs`; the passes run when that is first asked for."""

    _llvm_strs: list[str] | None
    _stock: Any = None
    _arrays: tuple[ArrayParameter, ...] = ()
    _cc: tuple[Any, ...] = ()
    _no_alias = False
    #: What the code assumes of a launch's arrays; None if it is right for any.
    disjointness: Disjointness | None = None
    #: For a kernel's safe build, its no-alias one.
    sibling: Library | None = None

    @classmethod
    def replacing(
        cls, stock: Any, arrays: tuple[ArrayParameter, ...], cc: tuple[Any, ...], no_alias: bool = False
    ) -> Library:
        """A library like `stock`. With `no_alias` it is optimized at once, so that `disjointness` is known."""
        library: Library = cls.__new__(cls)
        library.__dict__.update(vars(stock), **{cache: {} for cache in _COMPILED})
        library._llvm_strs = None
        library._stock, library._arrays, library._cc, library._no_alias = stock, arrays, cc, no_alias
        if no_alias:
            library._optimize()
        return library

    @property
    def llvm_strs(self) -> list[str]:
        return self._llvm_strs or self._optimize()

    @functools.cached_property
    def optimizations(self) -> list[Optimization]:
        """The no-alias build's, then the safe one's. Empty if they came from the disk, or the passes failed.

        Remarks are a good part of the passes' time, so they come from a second run, made only for this.
        """
        first = [] if self.sibling is None else self.sibling.optimizations
        build = None if self._stock is None else self._run_passes(remarks=True)[0]
        return first if build is None else [*first, build.optimization]

    @property
    def _is_lto(self) -> bool:
        return bool(self._lto) or "gen-lto" in self._nvvm_options

    def _optimize(self) -> list[str]:
        build, self._llvm_strs = self._run_passes(remarks=False)
        if build is not None:
            self.disjointness = build.disjointness
            if build.ptx and not self._is_lto and not any("!dbg" in source for source in self._llvm_strs):
                self._ptx_cache[self._cc] = [build.ptx]
        return self._llvm_strs

    @global_compiler_lock  # type: ignore[untyped-decorator]
    def _run_passes(self, remarks: bool) -> tuple[Build | None, list[str]]:
        try:
            linked, apart = link(self._stock.llvm_strs)
            # With fastmath the user has given libNVVM leave to round as it likes.
            to_ptx = None if self._nvvm_options.get("fastmath") else lambda text: self._to_ptx([text, *apart])
            text = nvvm.llvm_replace(linked)
            build = optimize_nvvm(self.name, text, self._arrays, self._no_alias, to_ptx, remarks)
        except Exception as error:
            warn_once(self.name, error)
            return None, self._stock.llvm_strs
        after = build.optimization.after
        return build, self._stock.llvm_strs if after == text else [after, *apart]

    def _to_ptx(self, sources: list[str]) -> str:
        options = {**self._nvvm_options, "arch": nvrtc.get_arch_option(*self._cc)}
        options.pop("gen-lto", None)
        if not self._is_lto or self._entry_name is None:  # linking would discard a device function on its own
            return str(nvvm.compile_ir(sources, **options).decode())
        ltoir = nvvm.compile_ir(sources, **options, **{"gen-lto": None})
        return linked_ptx(ltoir, "sm_" + "".join(map(str, self._cc)))

    def _or_stock(self, compile: Callable[[Any], Any], cc: Any) -> Any:
        if self._llvm_strs is None:
            self._optimize()  # first, as it may leave the PTX in the cache
        try:
            return compile(cc)
        except Exception as error:  # the errors of libNVVM and of the linker have no class in common
            if self._stock is None:
                raise
            self._llvm_strs = self._stock.llvm_strs
            self._ptx_cache.clear()
            self._ltoir_cache.clear()
            code = compile(cc)  # raises if the fault was not ours
            warn_once(self.name, error)
            return code

    def get_asm_strs(self, cc: Any = None) -> Any:
        return self._or_stock(super().get_asm_strs, cc)

    def get_ltoir(self, cc: Any = None) -> Any:
        return self._or_stock(super().get_ltoir, cc)

    def get_cubin(self, cc: Any = None) -> Any:
        return self._or_stock(super().get_cubin, cc)

    def _reduce_states(self) -> dict[str, Any]:
        return {**super()._reduce_states(), "disjointness": self.disjointness}

    @classmethod
    def _rebuild(cls, disjointness: Disjointness | None, **states: Any) -> Any:
        library = super()._rebuild(**states)
        library.disjointness = disjointness
        return library

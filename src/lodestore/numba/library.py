"""The point where Lodestore enters Numba: the code library that holds one compiled function.

A library always builds what stock Numba builds, and keeps a copy of its raw IR. Just before Numba's
-O3, an optimizing library cleans that copy, runs the passes and swaps the result in. If they change
nothing or fail, the stock module is still there untouched.
"""

from __future__ import annotations

import functools
import re
from typing import Any, Final

import llvmlite.binding as llvm
from numba.core import codegen, config, registry, targetconfig

import lodestore
from lodestore.integration import Optimization, warn_once
from lodestore.numba.cleanup import clean, has_loop
from lodestore.numba.facts import stating_array_sizes
from lodestore.numba.layouts import marking_strides
from lodestore.numba.reshapes import expand_scalar_reshapes
from lodestore.pipeline import EXTENSIONS
from lodestore.pipeline_cpu import NUMBA
from lodestore.targets import find_target

# Modules that only convert arguments or hand work to threads. A ufunc's has no name.
_WRAPPER_MODULES: Final = frozenset({"wrapper", "cfunc_wrapper", "", "_gufunc_wrapper", "parallel.gufunc.wrapper"})
_WRAPPER_FUNCTIONS: Final = ("_ZN7cpython", "cfunc.")
_PRANGE_BODY: Final = "__numba_parfor_gufunc"
# In lines of IR. A larger helper stays a call, which bounds compile time.
_INLINE_LIMIT: Final = 600
_RAW_INLINE_LIMIT: Final = 10 * _INLINE_LIMIT
# These stop at the first hit, so no pass has anything for them, and LLVM does better with its own form of the loop.
_SEARCH: Final = re.compile(r"np_all\.|np_any\.|array_argm(?:in|ax)_impl_float")
# Inlining could make the exponent a constant, and LLVM would then replace pow by something that rounds
# differently. Whether that happens has to stay Numba's decision.
_VARIABLE_POWER: Final = re.compile(r"call [^@\n]*@(?:llvm\.pow\.\w+|powf?)\([^,\n]*, [\w ]*%")
# `x ** 2` is a loop of multiplications in this helper, which calls pow only for exponents that nothing replaces.
_INTEGER_POWER: Final = re.compile(r"\A(?:(?!define ).*\n)*define [^@\n]*@_ZN5numba7cpython7numbers14int_power_impl")


class Library(codegen.JITCodeLibrary):
    """Optimizes if `requested`, or if it is the `prange` body of a library that does; else only records."""

    optimize_all = False
    #: Whether the function is compiled for the types of a call, rather than for a declared signature.
    has_exact_types = False
    _final_module: Any

    def __init__(self, codegen: Any, name: str, requested: bool = False) -> None:
        super().__init__(codegen, name)
        self._sources: list[str] = []
        self.optimizations: list[Optimization] = []
        flags = targetconfig.ConfigStack.top_or_none()
        if name.startswith(_PRANGE_BODY):
            being_lowered = registry.cpu_target.target_context._codelib_stack
            requested = bool(being_lowered) and getattr(being_lowered[-1], "optimizes", False)
            if requested:
                self.optimizations = being_lowered[-1].optimizations
                self.has_exact_types = being_lowered[-1].has_exact_types
        elif self.optimize_all and flags is not None:
            # Code without a wrapper, such as Numba's own np.sum, is optimized where it is inlined.
            requested |= not (flags.force_pyobject or (flags.no_cpython_wrapper and flags.no_cfunc_wrapper))
        self.optimizes: bool = requested and config.OPT != 0

    def add_llvm_module(self, ll_module: Any) -> None:
        if ll_module.name not in _WRAPPER_MODULES:
            ll_module.data_layout = self._codegen._data_layout
            self._sources.append(str(ll_module))
        super().add_llvm_module(ll_module)

    def _optimize_final_module(self) -> None:
        if self.optimizes:
            try:
                self._run_passes()
            except Exception as error:
                warn_once(self.name, error)
        super()._optimize_final_module()

    def _run_passes(self) -> None:
        if not (self._has_new_loop or (EXTENSIONS and self._sources)):
            return
        if any(" optnone" in source for source in self._sources):
            return
        cleaned, called = self._cleaned
        before = str(cleaned)
        if not has_loop(before) and not EXTENSIONS:
            return
        module = lodestore.parse(before)
        expand_scalar_reshapes(module)
        triple, cpu, features = self._codegen.magic_tuple()
        # Stack slots would make a deep recursion overflow. The pass sees only a function that calls itself.
        passes = [name for name in NUMBA if name != "stack-temporaries" or not self._has_mutual_recursion]
        with stating_array_sizes(module), marking_strides(module, self.has_exact_types):
            report = lodestore.optimize(module, passes=passes, target=find_target(triple, cpu=cpu, features=features))
        after = str(module)
        if _lines(after) == _lines(before):
            after = before
        else:
            self._final_module = _replace_definitions(self._final_module, after, called)
        self.optimizations.append(Optimization(self.name, before, after, report))

    @property
    def _helpers(self) -> list[Any]:
        return list(dict.fromkeys(self._linking_libraries))

    @property
    def _has_mutual_recursion(self) -> bool:
        """Here or in a helper. Numba closes such a cycle through a variable that it fills in later."""
        return any(each.name.startswith(codegen.RuntimeLinker.PREFIX) for each in self._final_module.global_variables)

    @functools.cached_property
    def _has_new_loop(self) -> bool:
        """Whether there is a loop here, or in a helper that does not optimize its own."""
        return bool(self._sources) and (
            any(has_loop(source) for source in self._sources)
            or any(
                isinstance(helper, Library) and not helper.optimizes and helper._has_new_loop
                for helper in self._helpers
            )
        )

    @functools.cached_property
    def _cleaned(self) -> tuple[Any, list[Any]]:
        """The module as the passes get it, and the libraries that it still calls."""
        inlined, called = [], []
        for helper in self._helpers:
            if isinstance(helper, Library) and helper._inlinable_loops is not None:
                inlined.append(helper._inlinable_loops)
                called += helper._cleaned[1]
            elif _is_straight_and_small(module := helper._get_module_for_linking()) or _is_integer_power(module):
                inlined.append(module)
            else:
                called.append(helper)
        return clean(self._sources, inlined, self._codegen._tm), list(dict.fromkeys(called))

    @functools.cached_property
    def _inlinable_loops(self) -> Any:
        """This helper before -O3 unrolled and vectorized its loops, if it has any and is small."""
        if not self._sources or sum(source.count("\n") for source in self._sources) > _RAW_INLINE_LIMIT:
            return None
        if _SEARCH.match(self.name):
            return None
        if not self._has_new_loop and _is_straight_and_small(self._get_module_for_linking()):
            return None
        module = self._cleaned[0].clone()
        if not _may_inline(str(module)):
            return None
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr
        return module


def _lines(text: str) -> list[str]:
    """Without blank ones, which a declaration leaves behind."""
    return list(filter(None, text.split("\n")))


def _may_inline(text: str) -> bool:
    return text.count("\n") <= _INLINE_LIMIT and (not _VARIABLE_POWER.search(text) or bool(_INTEGER_POWER.search(text)))


def _is_straight_and_small(module: Any) -> bool:
    bodies = (
        str(function)
        for function in module.functions
        if not function.is_declaration and not function.name.startswith(_WRAPPER_FUNCTIONS)
    )
    return all(_may_inline(body) and not has_loop(body) for body in bodies)


def _is_integer_power(module: Any) -> bool:
    """Stock Numba shares this helper with us, optimized, once any function has had an `x ** 2`. Its loop folds away."""
    return bool(_INTEGER_POWER.search(str(module)))


def _replace_definitions(stock: Any, text: str, called: list[Any]) -> Any:
    """A copy of the `stock` module in which whatever `text` exports has its new definition."""
    optimized = llvm.parse_assembly(text)
    optimized.verify()
    exported = {
        value.name
        for value in (*optimized.functions, *optimized.global_variables)
        if not value.is_declaration and value.linkage == llvm.Linkage.external
    }
    result = stock.clone()
    for value in (*result.functions, *result.global_variables):
        if value.name in exported and not value.is_declaration:
            value.linkage = llvm.Linkage.weak_any  # gives way when linking
    result.link_in(optimized)
    for library in called:
        result.link_in(library._get_module_for_linking(), preserve=True)
    result.verify()
    return result


def record_all_libraries() -> None:
    """Numba shares its helpers, such as np.sum, among all functions, so stock code may be the first to compile one."""
    codegen.JITCPUCodegen._library_class = Library


def optimize_all_libraries() -> None:
    Library.optimize_all = True

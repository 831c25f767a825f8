"""numba-cuda's own entry points, run with a few of their global names meaning our classes.

numba-cuda has no hook for its IR. Copying its functions this way keeps their signatures, checks and
warnings, and leaves the originals alone for code that did not ask for Lodestore.
"""

from __future__ import annotations

import functools
import inspect
from types import FunctionType
from typing import Any

from numba.cuda import compiler, decorators, dispatcher
from numba.cuda.core import sigutils
from numba.cuda.core.compiler_lock import global_compiler_lock

from lodestore.integration import UNLESS_EXTENDED, fingerprint
from lodestore.numba_cuda.kernel import Kernel, array_parameters
from lodestore.numba_cuda.library import Library, is_optimized

_stock_compile_with_fixup = compiler._compile_pyfunc_with_fixup


def _rebound(function: Any, **names: Any) -> Any:
    """A copy of `function`, without its decorators, for which the global `names` have other values."""
    plain = inspect.unwrap(function)
    copy = FunctionType(plain.__code__, {**plain.__globals__, **names}, None, plain.__defaults__, plain.__closure__)
    return functools.update_wrapper(copy, plain, assigned=("__doc__", "__kwdefaults__"))


class _CacheFiles(dispatcher.CUDACacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.lodestore-{fingerprint()}"

    def rebuild(self, target_context: Any, payload: dict[str, Any]) -> Any:
        return Kernel._rebuild(**payload)


class _Cache(dispatcher.CUDACache):
    _impl_class = _CacheFiles
    _enabled = UNLESS_EXTENDED


def _new_dispatcher(*arguments: Any, **options: Any) -> Dispatcher:
    return Dispatcher(*arguments, **options)


class Dispatcher(dispatcher.CUDADispatcher):
    compile = global_compiler_lock(_rebound(dispatcher.CUDADispatcher.compile, _Kernel=Kernel))
    enable_caching = _rebound(dispatcher.CUDADispatcher.enable_caching, CUDACache=_Cache)
    specialize = _rebound(dispatcher.CUDADispatcher.specialize, CUDADispatcher=_new_dispatcher)
    _get_launch_config_specialization = _rebound(
        dispatcher.CUDADispatcher._get_launch_config_specialization, CUDADispatcher=_new_dispatcher
    )

    def explain(self, *arguments: Any, cc: tuple[int, int] | None = None) -> Any:
        """What became of each access and loop: for these arguments or their types, or for all compiled so far."""
        from lodestore.numba_cuda.explaining import explain

        return explain(self, arguments, cc)


def _compile_with_fixup(function: Any, signature: Any, **options: Any) -> tuple[Any, Any]:
    library, result = _stock_compile_with_fixup(function, signature, **options)
    if is_optimized(library):
        arrays = () if options.get("device", True) else array_parameters(sigutils.normalize_signature(signature)[0])
        library = Library.replacing(library, arrays, compiler._default_cc(options.get("cc")))
    return library, result


jit = _rebound(decorators.jit, CUDADispatcher=Dispatcher)
jit.__globals__["jit"] = jit
compile = global_compiler_lock(_rebound(compiler.compile, _compile_pyfunc_with_fixup=_compile_with_fixup))
compile_ptx = _rebound(compiler.compile_ptx, compile=compile)


def replace_stock() -> None:
    """Make numba-cuda's own functions, which may have been imported already, behave as ours."""
    dispatcher.CUDADispatcher.compile = Dispatcher.compile
    dispatcher.CUDADispatcher.enable_caching = Dispatcher.enable_caching
    compiler._compile_pyfunc_with_fixup = _compile_with_fixup

"""The object that `@njit` returns: Numba's dispatcher, compiling into our library and our cache files."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from numba.core import compiler, registry, sigutils, typeinfer

from lodestore.numba.cache import FunctionCache
from lodestore.numba.library import Library


@functools.cache
def _optimizing(pipeline_class: Any, has_exact_types: bool) -> Any:
    """Extend Numba's compiler, or the user's own, so that it lowers into an optimizing library."""

    class Compiler(pipeline_class):
        def _compile_core(self) -> Any:
            state = self.state
            if state.library is None and not state.flags.force_pyobject:
                state.library = Library(state.targetctx.codegen(), state.func_id.func_qualname, requested=True)
                state.library.has_exact_types = has_exact_types
                state.library.enable_object_caching()
            return super()._compile_core()

    return Compiler


class Dispatcher(registry.CPUDispatcher):
    def __init__(
        self,
        py_func: Callable[..., Any],
        locals: Mapping[str, Any] | None = None,
        targetoptions: Mapping[str, Any] | None = None,
        pipeline_class: Any = None,
        has_exact_types: bool = False,
    ) -> None:
        optimizing = _optimizing(pipeline_class or compiler.Compiler, has_exact_types)
        super().__init__(py_func, locals, targetoptions, optimizing)

    def enable_caching(self) -> None:
        self._cache = FunctionCache(self.py_func)

    def explain(self, *arguments: Any) -> Any:
        """What became of each access and loop: for these arguments or their types, or for all compiled so far."""
        from lodestore.numba.explaining import explain

        return explain(self, arguments)


def decorate(
    stock: Callable[..., Any],
    /,
    signature_or_function: Any = None,
    locals: Mapping[str, Any] = MappingProxyType({}),
    cache: bool = False,
    pipeline_class: Any = None,
    boundscheck: bool | None = None,
    **options: Any,
) -> Any:
    """Do what `stock`, Numba's `jit` or `njit`, does with these arguments, but make our dispatcher."""
    if options.get("_target", "cpu") != "cpu":
        return stock(signature_or_function, locals, cache, pipeline_class, boundscheck, **options)
    # Numba checks and normalizes the options; without signatures it compiles nothing.
    configure = stock(locals=locals, boundscheck=boundscheck, **options)

    def wrap(function: Any, signatures: list[Any] | None = None) -> Any:
        model = configure(function)
        if model is function:  # NUMBA_DISABLE_JIT
            return function
        dispatcher = Dispatcher(function, model.locals, model.targetoptions, pipeline_class, signatures is None)
        if cache:
            dispatcher.enable_caching()
        if signatures is not None:
            with typeinfer.register_dispatcher(dispatcher):  # lets the function call itself
                for signature in signatures:
                    dispatcher.compile(signature)
                dispatcher.disable_compile()
        return dispatcher

    if signature_or_function is None:
        return wrap
    if isinstance(signature_or_function, list):
        return functools.partial(wrap, signatures=signature_or_function)
    if sigutils.is_signature(signature_or_function):
        return functools.partial(wrap, signatures=[signature_or_function])
    return wrap(signature_or_function)

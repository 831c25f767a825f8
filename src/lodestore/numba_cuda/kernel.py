"""A compiled kernel that chooses, at each launch, the best build that is right for its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numba.cuda import dispatcher, types
from numba.cuda.descriptor import cuda_target

from lodestore.numba_cuda.arrays import ArrayParameter
from lodestore.numba_cuda.library import Library, is_optimized

_StockKernel: Any = dispatcher._Kernel


def array_parameters(argument_types: Sequence[Any]) -> tuple[ArrayParameter, ...]:
    """Where the arrays lie among a kernel's flattened parameters, those in tuples included."""
    context = cuda_target.target_context
    found: list[ArrayParameter] = []
    position = 0
    pending = list(reversed(argument_types))
    while pending:
        type = pending.pop()
        if isinstance(type, types.BaseTuple):
            pending.extend(reversed(list(type)))
            continue
        count = len(context.get_arg_packer([type]).argument_types)
        if isinstance(type, types.Array):
            array = ArrayParameter(position, type.ndim, type.layout in "CF")
            if array.end == position + count:
                found.append(array)
        position += count
    return tuple(found)


class Kernel(_StockKernel):
    """Has three builds, each compiled when first needed: no-alias, safe and numba-cuda's own.

    numba-cuda sees only the safe one, so the PTX that it shows is right for any arguments.
    """

    def __init__(self, function: Any, argument_types: Sequence[Any], **options: Any) -> None:
        super().__init__(function, argument_types, **options)
        stock = safe = no_alias = self._codelibrary
        # How many blocks a cooperative launch may have depends on the registers that the build uses.
        if is_optimized(stock) and not self.cooperative:
            arrays = array_parameters(self.argument_types)
            cc = stock._ensure_cc(None)
            safe = no_alias = Library.replacing(stock, arrays, cc, no_alias=True)
            if no_alias.disjointness is not None:
                safe = Library.replacing(stock, arrays, cc)
                safe.sibling = no_alias
        self._adopt(no_alias, safe, stock)

    def _adopt(self, no_alias: Any, safe: Any, stock: Any) -> None:
        self._no_alias, self._codelibrary, self._stock = no_alias, safe, stock
        self._bound: set[Any] = set()
        self._are_apart = None if no_alias is safe else no_alias.disjointness.checker()

    @classmethod
    def _rebuild(cls, no_alias: Any, stock: Any, **states: Any) -> Any:
        kernel = _StockKernel._rebuild(**states)  # which cannot make a subclass
        kernel.__class__ = cls
        kernel._adopt(no_alias, kernel._codelibrary, stock)
        return kernel

    def _reduce_states(self) -> dict[str, Any]:
        return {**super()._reduce_states(), "no_alias": self._no_alias, "stock": self._stock}

    @property
    def no_alias_library(self) -> Any:
        """The build for arrays that do not overlap; the same as `library` if the kernel has none."""
        return self._no_alias

    def bind(self) -> None:
        self._loaded(self._no_alias)

    def _loaded(self, library: Any) -> Any:
        if library not in self._bound:
            view = _StockKernel.__new__(_StockKernel)
            vars(view).update(vars(self), _codelibrary=library)
            view.bind()
            self._bound.add(library)
        return library.get_cufunc()

    def launch(self, args: Any, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0) -> None:
        library = self._no_alias
        if library is self._stock:
            super().launch(args, griddim, blockdim, stream, sharedmem)
            return
        # First, as in stock: this also makes the context current, which copying host arrays needs.
        function = self._loaded(library)
        write_backs: list[Any] = []
        parameters: list[Any] = []
        for type, value in zip(self.signature.args, args):  # noqa: B905 (its keyword is slow)
            self._prepare_args(type, value, stream, write_backs, parameters)
        threads = blockdim[0] * blockdim[1] * blockdim[2]
        if self._are_apart is not None and (threads > function.attrs.maxthreads or not self._are_apart(parameters)):
            function = self._loaded(self._codelibrary)
        if threads > function.attrs.maxthreads:  # ours needs more registers than a block this large can have
            function = self._loaded(self._stock)
        config = dispatcher.LaunchConfig(grid=griddim, block=blockdim, shmem_size=sharedmem)
        dispatcher.launch(stream, config, function.kernel, *parameters)
        for write_back in write_backs:
            write_back()

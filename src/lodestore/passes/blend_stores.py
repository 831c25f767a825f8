"""Keep `x[i] = min(x[i], y)` a blend and a plain store, where masked stores are slow.

LLVM's x86 back end turns a vector store of `select(c, new, old)` into a masked store, which on AMD's processors
before AVX-512 is no faster than scalar code. A `freeze` of the stored value hides the pattern, and is always allowed.
Without AVX-512 there is no masked store of bytes or 16-bit integers at all, so a loop that only marks
elements of the array that it tests stays scalar.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.guards.hints import has_hint, may_grow
from lodestore.analysis.guards.prospects import array_of
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import Access, Builder, Function, Load, Select, Store
from lodestore.rewrite.versions import add_hints

_NARROWEST_MASKED: Final = 4
_VECTORIZE: Final = "llvm.loop.vectorize.enable"


@function_pass("blend-stores", "Keep a store of the old or a new value from becoming a slow masked store.")
def blend_stores(function: Function, cx: Context) -> None:
    if not cx.target.has_slow_masked_stores or len(function.blocks) == 1 or function.module.typed_pointers:
        return
    for loop in cx.loops(function).loops if may_grow(function, cx) else []:
        if _only_marks(loop) and cx.attempt(loop.header.terminator, "kept-scalar"):
            add_hints(loop.latches, [f'!{{!"{_VECTORIZE}", i1 false}}', '!{!"llvm.loop.unroll.count", i32 8}'])
    stores = [store.accesses[0] for store in function.instructions(Store)]
    for store in [store for store in stores if _blends(store, function, cx)]:
        if store.data is not None and cx.attempt(store.inst, "blended"):
            store.data.value = Builder(store.inst).unary("freeze", store.data.value)


def _only_marks(loop: Loop) -> bool:
    """As `if seen[c - v]: seen[c] = True` does."""
    if loop.parent is None or len(loop.blocks) != 3 or loop.children or loop.exiting != loop.latches:
        return False
    accesses = [access for inst in loop.instructions() for access in inst.accesses]
    if len(accesses) != 2 or has_hint(loop, _VECTORIZE):
        return False
    load, store = accesses
    is_conditional = store.inst.block is loop.blocks[1] and load.inst.block is loop.header
    is_narrow = load.reads and store.writes and (store.size or 0) < _NARROWEST_MASKED
    return is_conditional and is_narrow and array_of(load.pointer) is array_of(store.pointer)


def _blends(store: Access, function: Function, cx: Context) -> bool:
    choice = None if store.data is None else store.data.value
    if not isinstance(choice, Select) or (store.size or 0) < _NARROWEST_MASKED:
        return False
    loads = [arm.accesses[0] for arm in choice.operands[1:] if isinstance(arm, Load)]
    loop = cx.loops(function).loop_of(store.inst.block) if loads else None
    if loop is None:
        return False
    recurrences = cx.analysis(function, find_recurrences)
    address = recurrences.of(store.pointer)
    # At a fixed address it may yet become a reduction, which a freeze would hide.
    return address.varies_in(loop) and any(recurrences.of(load.pointer) == address for load in loads)

"""Keep `x[i] = min(x[i], y)` a blend and a plain store, where masked stores are slow.

LLVM's x86 back end turns a vector store of `select(c, new, old)` into a masked store, which on AMD's processors
before AVX-512 is no faster than scalar code. A `freeze` of the stored value hides the pattern, and is always allowed.
"""

from __future__ import annotations

from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import Access, Builder, Function, Load, Select, Store


@function_pass("blend-stores", "Keep a store of the old or a new value from becoming a slow masked store.")
def blend_stores(function: Function, cx: Context) -> None:
    if not cx.target.has_slow_masked_stores or len(function.blocks) == 1 or function.module.typed_pointers:
        return
    stores = [store.accesses[0] for store in function.instructions(Store)]
    for store in [store for store in stores if _blends(store, function, cx)]:
        if store.data is not None and cx.attempt(store.inst, "blended"):
            store.data.value = Builder(store.inst).unary("freeze", store.data.value)


def _blends(store: Access, function: Function, cx: Context) -> bool:
    choice = None if store.data is None else store.data.value
    if not isinstance(choice, Select) or (store.size or 0) < 4:
        return False
    loads = [arm.accesses[0] for arm in choice.operands[1:] if isinstance(arm, Load)]
    loop = cx.loops(function).loop_of(store.inst.block) if loads else None
    if loop is None:
        return False
    recurrences = cx.analysis(function, find_recurrences)
    address = recurrences.of(store.pointer)
    # At a fixed address it may yet become a reduction, which a freeze would hide.
    return address.varies_in(loop) and any(recurrences.of(load.pointer) == address for load in loads)

"""Traps before an access that would leave its stack or global array. It shows how to build code and blocks.

lodestore opt --load examples/check_bounds.py --passes sroa,check-bounds FILE
"""

from lodestore import Context, function_pass
from lodestore.analysis.addresses import Addresses
from lodestore.ir import I64, VOID, Alloca, Builder, Function, GlobalVariable, Unreachable, Value, const_int
from lodestore.rewrite.cfg import split_block


def object_size(base: Value, cx: Context) -> int | None:
    if isinstance(base, GlobalVariable) and base.initializer is not None and not base.is_interposable:
        return cx.layout.alloc_size(base.value_type)
    return base.size if isinstance(base, Alloca) else None


@function_pass("check-bounds")
def check_bounds(function: Function, cx: Context) -> None:
    """Trap before any access outside a stack or global array."""
    addresses = Addresses(cx.layout)
    for inst in function.instructions():
        for access in inst.accesses:
            address = addresses.of(access.pointer)
            size = object_size(address.anchor.base, cx)
            if size is None or access.size is None or not access.is_dense:
                cx.missed(inst, "unknown-extent", detail="the size of the array or of the access is not known")
                continue
            is_inside = not address.anchor.terms and 0 <= address.offset <= size - access.size
            if is_inside or not cx.attempt(inst, "bounds-checked"):
                continue
            head = inst.block
            rest = split_block(inst, "inside")
            head.terminator.erase()
            failure = function.add_block("outside")
            build = Builder(failure, origin=inst)
            build.intrinsic("llvm.trap", [], VOID, [])
            build.insert(Unreachable())

            build = Builder(head, origin=inst)
            offset: Value = const_int(I64, address.offset)
            for index, scale in address.anchor.terms:
                offset = build.binary("add", offset, build.binary("mul", build.resize(index, I64, signed=True), scale))
            build.branch(build.compare("ult", offset, max(size - access.size + 1, 0)), rest, failure)

"""Which lanes a vector access touches. A mask of None stands for all of them."""

from __future__ import annotations

from lodestore.ir import FALSE, TRUE, Access, Constant, Value, VectorType, splat_element
from lodestore.ir.accesses import MASKED, PLAIN


def is_lanewise(access: Access) -> bool:
    """Whether it moves one value at one address: all of it, or the lanes in its mask and below its length."""
    return access.kind == PLAIN or access.kind == MASKED


def lanes_include(outer: Access, inner: Access) -> bool:
    """Whether each lane of `inner` is certain to be in `outer`. The two are lanewise, and of one type."""
    return (outer.length is None or outer.length is inner.length) and _mask_includes(outer.mask, inner.mask)


def _mask_includes(outer: Value | None, inner: Value | None) -> bool:
    if outer is None or splat_element(outer) is TRUE:
        return True
    if not isinstance(outer, Constant) or not isinstance(inner, Constant):
        return outer is inner
    type = outer.type
    if not isinstance(type, VectorType) or type.scalable:
        return False
    return all(outer.element(lane) is TRUE or inner.element(lane) is FALSE for lane in range(type.count))


def overwrites(later: Access, earlier: Access) -> bool:
    """Of two lanewise accesses of one size at one address, whether `later` covers `earlier`."""
    return later.mask is None or (later.type is earlier.type and lanes_include(later, earlier))

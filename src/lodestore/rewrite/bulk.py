"""Rewriting memcpy, memmove and memset."""

from __future__ import annotations

from lodestore.ir import Builder, Call, const_int
from lodestore.ir.flags import INBOUNDS
from lodestore.ir.layout import alignment_at


def narrowed(builder: Builder, call: Call, offset: int, size: int) -> Call:
    """A copy of a memcpy or memset that moves only `size` bytes, from `offset` on."""
    accesses = call.accesses
    pointers = [builder.add_bytes(access.pointer, offset, INBOUNDS) for access in accesses]
    copy = call.clone()
    assert isinstance(copy, Call)
    builder.insert(copy)
    copy.metadata.keep_only(["alias.scope", "noalias"])
    attributes = call.argument_attributes.copy()
    for access, pointer in zip(accesses, pointers, strict=True):
        index = access.address.index
        copy.set_operand(index, pointer)
        kept = attributes[index].without("dereferenceable", "dereferenceable_or_null", "initializes")
        attributes[index] = kept.adding(f"align {alignment_at(access.align, offset)}") if kept.has("align") else kept
    copy.argument_attributes = attributes
    length, align = call.slot_for("length"), call.slot_for("align")
    assert length is not None
    copy.set_operand(length.index, const_int(length.type, size))
    if align is not None:
        copy.set_operand(align.index, const_int(align.type, alignment_at(accesses[0].align, offset)))
    return copy

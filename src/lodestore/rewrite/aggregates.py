"""Taking struct and array values apart, so that their members flow on their own."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.ir import (
    ArrayType,
    Block,
    Builder,
    DataLayout,
    ExtractValue,
    Function,
    Instruction,
    Phi,
    Select,
    StructType,
    Type,
    Value,
    undef,
)
from lodestore.rewrite.simplify import find_member, simplify

if TYPE_CHECKING:
    from lodestore.engine import Context

_MOST_LEAVES: Final = 128


class Leaf:
    """A member that is no aggregate, `offset` bytes into the whole."""

    __slots__ = ("offset", "path", "type")

    def __init__(self, type: Type, offset: int, path: list[int]) -> None:
        self.type: Final = type
        self.offset: Final = offset
        self.path: Final = path


def leaves_of(type: Type, layout: DataLayout) -> list[Leaf] | None:
    """In the order of their offsets; None if there are too many, or the size is not fixed."""
    if not layout.is_sized(type):
        return None
    pending = [Leaf(type, 0, [])]
    if not type.is_aggregate:
        return pending
    found: list[Leaf] = []
    budget = 2 * _MOST_LEAVES
    while pending:
        leaf = pending.pop()
        outer = leaf.type
        if not isinstance(outer, (ArrayType, StructType)):
            found.append(leaf)
            continue
        count = outer.count if isinstance(outer, ArrayType) else len(outer.fields)
        budget -= count
        if budget < 0:
            return None
        for index in range(count - 1, -1, -1):
            member = outer.element if isinstance(outer, ArrayType) else outer.fields[index]
            pending.append(Leaf(member, leaf.offset + layout.offset_of(outer, index), [*leaf.path, index]))
    return found if len(found) <= _MOST_LEAVES else None


def leaf_value(builder: Builder, whole: Value, leaf: Leaf) -> Value:
    return find_member(whole, leaf.path) or builder.extract_value(whole, leaf.path)


def assembled(builder: Builder, type: Type, leaves: list[Leaf], values: list[Value]) -> Value:
    if not type.is_aggregate:
        return values[0]
    whole: Value = undef(type)
    for leaf, value in zip(leaves, values, strict=True):
        whole = builder.insert_value(whole, value, leaf.path)
    return whole


def _can_split(merge: Instruction) -> bool:
    if not isinstance(merge, Phi):
        return True
    for value, source in merge.incoming:
        # An invoke's result exists only on its edge.
        if value is source.last or source.terminator.opcode == "catchswitch":
            return False
    return merge.block.insertion_point is not None


def _split(merge: Instruction, leaves: list[Leaf]) -> list[Instruction]:
    """Replace a phi or select by one for each leaf, and return those."""
    parts: list[Instruction] = []
    builder = Builder(merge)
    for leaf in leaves:
        if isinstance(merge, Phi):
            values: dict[Block, Value] = {}
            for value, source in merge.incoming:
                if source not in values:
                    values[source] = leaf_value(Builder(source.terminator), value, leaf)
            part: Instruction = Phi(leaf.type, [values[source] for source in merge.blocks], merge.blocks.copy())
        else:
            condition, first, second = merge.operands
            part = Select(condition, leaf_value(builder, first, leaf), leaf_value(builder, second, leaf))
        parts.append(builder.insert(part, merge.name))
    if isinstance(merge, Phi):
        builder = Builder(merge.block.insertion_point or merge, merge)
    merge.replace_with(assembled(builder, merge.type, leaves, list(parts)))
    return parts


def dissolve_aggregates(function: Function, cx: Context) -> bool:
    """Split aggregate phis and selects, and give each extractvalue the member that was inserted."""
    dominators = cx.dominators(function)
    changed = False
    pending: list[Instruction] = []
    for block in dominators.order:
        for inst in block.instructions():
            if inst.type.is_aggregate and isinstance(inst, (Phi, Select)) and _can_split(inst):
                leaves = leaves_of(inst.type, cx.layout)
                if leaves is not None and cx.attempt(inst, "split-aggregate"):
                    pending.extend(_split(inst, leaves))
                    changed = True
    for block in dominators.order:
        for inst in block.instructions():
            if isinstance(inst, ExtractValue):
                changed |= _extract_directly(inst, cx)
    pending.reverse()
    while pending:
        inst = pending.pop()
        same = None if inst.parent is None else simplify(inst, dominators)
        if same is not None:
            pending.extend(
                [user for user in inst.users if isinstance(user, Phi) and dominators.is_reachable(user.block)]
            )
            inst.replace_with(same)
    return changed


def _extract_directly(inst: ExtractValue, cx: Context) -> bool:
    member = find_member(inst.aggregate, inst.indices)
    if member is None or not cx.attempt(inst, "known-member"):
        return False
    inst.replace_with(member)
    return True

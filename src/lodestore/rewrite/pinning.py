"""Telling inference that, in part of a function, a generic pointer is in one space."""

from __future__ import annotations

from collections.abc import Callable

from lodestore.ir import Builder, Cast, GetElementPtr, Instruction, Use, Value, flags


def _is_step(inst: Instruction) -> bool:
    return isinstance(inst, GetElementPtr) or (isinstance(inst, Cast) and inst.opcode == "bitcast")


def addressing_uses(pointer: Value, applies: Callable[[Use], bool]) -> list[Use]:
    """The uses in the part that `applies` describes which can lead to an access through `pointer`.

    Addresses computed from `pointer` outside that part are in the same space, so their uses count too. Those
    that may have left the object would not come back from a cast with the same bits, so only their accesses do.
    """
    found: list[Use] = []
    pending = [(pointer, True)]
    seen = {pointer}
    while pending:
        value, is_inside = pending.pop()
        for use in value.uses:
            user = use.user
            if applies(use):
                addresses = [access.address.index for access in user.accesses]
                leads_on = _is_step(user) or user.opcode in ("phi", "select", "ptrtoint")
                if use.index in addresses or (is_inside and leads_on):
                    found.append(use)
            elif _is_step(user) and user not in seen:
                seen.add(user)
                pending.append((user, is_inside and (isinstance(user, Cast) or bool(user.flags & flags.INBOUNDS))))
    return found


def pin(uses: list[Use], space: int, place: Instruction, freeze: bool) -> None:
    """Pass the pointers in `uses` through `space` and back, just before `place`, which dominates those uses.

    `freeze` keeps LLVM from loading through the result any earlier: see `rewrite.twins`.
    """
    builder = Builder(place)
    pinned: dict[Value, Value] = {}
    for use in uses:
        pointer = use.value
        if pointer not in pinned:
            narrow = builder.cast("addrspacecast", pointer, pointer.type.in_space(space))
            narrow = builder.unary("freeze", narrow) if freeze else narrow
            pinned[pointer] = builder.cast("addrspacecast", narrow, pointer.type)
        use.value = pinned[pointer]

"""Telling inference that, in part of a function, a generic pointer is in one space."""

from __future__ import annotations

from collections.abc import Callable

from lodestore.ir import Builder, Cast, GetElementPtr, Instruction, Use, Value


def _is_step(inst: Instruction) -> bool:
    return isinstance(inst, GetElementPtr) or (isinstance(inst, Cast) and inst.opcode == "bitcast")


def addressing_uses(pointer: Value, applies: Callable[[Use], bool]) -> list[Use]:
    """The uses in the part that `applies` describes which can lead to an access through `pointer`.

    Addresses computed from `pointer` outside that part are in the same space, so their uses count too.
    """
    found: list[Use] = []
    pending = [pointer]
    seen = {pointer}
    while pending:
        for use in pending.pop().uses:
            user = use.user
            if applies(use):
                addresses = [access.address.index for access in user.accesses]
                if _is_step(user) or user.opcode in ("phi", "select", "ptrtoint") or use.index in addresses:
                    found.append(use)
            elif _is_step(user) and user not in seen:
                seen.add(user)
                pending.append(user)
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

"""Keep on the stack the small arrays that a Numba loop allocates and frees in each iteration.

The array's header is only counted, tested for null and asked for its data, and no address of the data is stored,
passed on or carried to the next allocation. So one slot serves every iteration. The size is tested at run time; a
small array gets a header on the stack and counts its references on null, which Numba's counting ignores.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.temporaries import Temporary, find_temporary, is_plain_allocation
from lodestore.engine import Context, function_pass
from lodestore.ir import I8, PTR, Builder, Call, ConstInt, Function, array_type, zero
from lodestore.rewrite.cfg import split_block

_ROOM: Final = 2048
_MOST_SLOTS: Final = 8
#: The data follows a header of this size, and has this alignment.
_HEADER: Final = 32
_DATA_WORD: Final = 3


@function_pass("stack-temporaries", "Keep the small temporary arrays of Numba loops on the stack.")
def stack_temporaries(function: Function, cx: Context) -> None:
    # A function that is used in its own module may be recursive.
    if len(function.blocks) == 1 or function.use_count or function.module.typed_pointers:
        return
    if any(call.called_function is None for call in function.instructions(Call)):
        return  # and so may one that calls through a pointer
    forest = cx.loops(function)
    found: list[Temporary] = []
    for call in function.instructions(Call) if forest.is_reducible else []:
        if is_plain_allocation(call) and forest.loop_of(call.block) is not None and len(found) < _MOST_SLOTS:
            alignment, temporary = call.arguments[1], find_temporary(call, function, cx)
            is_aligned = isinstance(alignment, ConstInt) and alignment.value <= _HEADER
            if temporary is not None and is_aligned and cx.attempt(call, "on-stack"):
                found.append(temporary)
    for temporary in found:
        _move(temporary, function)


def _move(temporary: Temporary, function: Function) -> None:
    call, start = temporary.allocation, Builder(function.entry.first_non_phi)
    slot = start.alloca(array_type(_HEADER + _ROOM, I8), _HEADER, "temporary")
    word = function.module.layout.pointer_bits() // 8
    start.store(start.add_bytes(slot, _HEADER), start.add_bytes(slot, _DATA_WORD * word))
    head, users = call.block, call.users
    assert call.next is not None
    join = split_block(call.next, "allocated")
    heap = split_block(call, "heap")
    jump = head.terminator
    builder = Builder(jump)
    builder.branch(builder.unary("freeze", builder.compare("ule", call.arguments[0], _ROOM)), join, heap)
    jump.erase()
    header, counted = [Builder(join.terminator).phi(PTR, name) for name in ("header", "counted")]
    for user in dict.fromkeys(users):
        user.replace_operand(call, counted if user in temporary.counts else header)
    for phi, small in ((header, slot), (counted, zero(PTR))):
        phi.add_incoming(small, head)
        phi.add_incoming(call, heap)

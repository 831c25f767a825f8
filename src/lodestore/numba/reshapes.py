"""`np.max` and `np.min` read their first element by reshaping a view with no dimensions, which calls into C."""

from __future__ import annotations

from typing import Final

from lodestore.ir import I32, I64, Builder, Call, Module, const_int

_RESHAPE: Final = "@numba_attempt_nocopy_reshape"


def expand_scalar_reshapes(module: Module) -> None:
    """From no dimensions to one, in C order, it succeeds if the new length is 1, and gives the item size as stride.

    Numba raises on a failure, and then reads no stride.
    """
    for function in module.definitions if _RESHAPE in module.symbols else []:
        for call in function.instructions(Call):
            if call.callee.ref != _RESHAPE:
                continue
            rank, _, _, new_rank, lengths, strides, item_size, is_fortran = call.arguments
            if (rank, new_rank, is_fortran) == (const_int(I64, 0), const_int(I64, 1), const_int(I32, 0)):
                builder = Builder(call)
                fits = builder.compare("eq", builder.load(I64, lengths), 1)
                builder.store(item_size, strides)
                call.replace_with(builder.cast("zext", fits, I32))

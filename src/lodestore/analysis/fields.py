"""The fields that a function loads and stores through a pointer argument."""

from __future__ import annotations

from lodestore.analysis.slots import UNKNOWN_OFFSET, step_offset
from lodestore.ir import Access, Argument, Call, Cast, DataLayout, GetElementPtr, Load, Store, Type, Use, Value

#: The accesses at each offset, by type.
Fields = dict[tuple[int, Type], list[Access]]


def fields_of(argument: Argument, layout: DataLayout) -> Fields:
    """In order. Empty if the argument has any other use than being passed on, as itself, in a recursive call."""
    fields: Fields = {}
    pending: list[tuple[Value, int]] = [(argument, 0)] if argument.type.scalar is argument.type else []
    while pending:
        pointer, offset = pending.pop()
        for use in pointer.uses:
            user = use.user
            if isinstance(user, (Load, Store)):
                (access,) = user.accesses
                if not access.is_simple or access.address.index != use.index or access.size is None:
                    return {}
                fields.setdefault((offset, access.type or user.type), []).append(access)
            elif isinstance(user, (GetElementPtr, Cast)) and user.type.space >= 0:
                moved = step_offset(user, offset, layout)
                if moved == UNKNOWN_OFFSET:
                    return {}
                pending.append((user, moved))
            elif pointer is not argument or not _is_passed_to_itself(use, argument):
                return {}
    return dict(sorted(fields.items(), key=lambda field: (field[0][0], field[0][1].text)))


def is_written(accesses: list[Access]) -> bool:
    return any(access.writes for access in accesses)


def _is_passed_to_itself(use: Use, argument: Argument) -> bool:
    return isinstance(use.user, Call) and use.user.callee is argument.function and use.index == argument.index

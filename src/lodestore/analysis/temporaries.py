"""Numba arrays that live and die within one function, such as the `a - b` of `np.sum(a - b)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.addresses import Addresses, library_function
from lodestore.ir import Access, Call, Compare, Function, GetElementPtr, Instruction, Load, Phi, Value, zero

if TYPE_CHECKING:
    from lodestore.engine.context import Context

TAKE_REFERENCE: Final = "@NRT_incref"
_COUNTS: Final = {TAKE_REFERENCE: 1, "@NRT_decref": -1}
_DERIVING: Final = frozenset(["getelementptr", "phi", "select", "ptrtoint", "add", "sub", "freeze"])


def change_of_count(inst: Instruction) -> int:
    """What `inst` adds to the reference count of its first operand."""
    return _COUNTS.get(inst.callee.ref, 0) if isinstance(inst, Call) and len(inst.arguments) == 1 else 0


def is_plain_allocation(value: Value) -> bool:
    """Whether `value` is a new array with no destructor, so that freeing it releases nothing else."""
    return isinstance(value, Call) and library_function(value) == "NRT_MemInfo_alloc_aligned"


class Temporary:
    """Nothing reaches its data once the function has returned, or has run `allocation` again."""

    def __init__(self, allocation: Call) -> None:
        self.allocation: Final = allocation
        self.counts: Final[list[Instruction]] = []
        #: Those for a failed allocation.
        self.tests: Final[list[Compare]] = []
        #: The loads of its data's address.
        self.data: Final[list[Load]] = []
        self.accesses: Final[list[Access]] = []
        #: Whether its address is also compared, as before an assignment to a slice.
        self.is_compared = False


def find_temporary(allocation: Call, function: Function, cx: Context) -> Temporary | None:
    found, addresses = Temporary(allocation), Addresses(cx.layout)
    for user in allocation.users:
        if change_of_count(user):
            found.counts.append(user)
        elif isinstance(user, Compare) and user.predicate in ("eq", "ne") and user.right is zero(allocation.type):
            found.tests.append(user)
        elif isinstance(user, GetElementPtr):
            for load in user.users:
                if not isinstance(load, Load) or addresses.meminfo_of(load) is not allocation:
                    return None
                found.data.append(load)
        else:
            return None
    forest = cx.loops(function)
    derived: dict[Instruction, None] = dict.fromkeys(found.data)
    pending = list(derived)
    while pending:
        value = pending.pop()
        for user in dict.fromkeys(value.users):
            if user.opcode in _DERIVING:
                loop = forest.loop_of(user.block) if isinstance(user, Phi) else None
                if loop is not None and loop.header is user.block and loop.defines(allocation):
                    return None
                if user not in derived:
                    derived[user] = None
                    pending.append(user)
            elif isinstance(user, Compare):
                found.is_compared = True
            elif not (isinstance(user, Call) and user.intrinsic == "llvm.assume"):
                own = [access for access in user.accesses if access.pointer is value and access.is_simple]
                if len(own) != user.operands.count(value):
                    return None
                found.accesses.extend(own)
    return found

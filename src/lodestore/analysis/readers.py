"""Whether memory is only ever read through a pointer."""

from __future__ import annotations

from lodestore.analysis.escape import may_capture
from lodestore.ir import Call, Cast, Compare, Function, GetElementPtr, Instruction, Phi, Select, Use, Value
from lodestore.ir import effects as fx


def is_followed(call: Call) -> bool:
    """Whether the callee's body says all that the call does with its operands."""
    callee = call.called_function
    if callee is None or not callee.blocks or callee.is_interposable or callee.signature.variadic:
        return False
    return (
        call.opcode == "call"
        and not callee.attributes.has("naked")
        and all(tag == "convergencectrl" for tag, _ in call.bundles)
    )


def pointer_sources(inst: Instruction) -> list[Value]:
    """The pointers that `inst` is one of, or an offset from; none if it makes a pointer in another way."""
    if inst.type.space < 0:
        return []
    if isinstance(inst, Phi):
        return inst.operands
    if isinstance(inst, Select):
        return inst.operands[1:]
    steps = isinstance(inst, (GetElementPtr, Cast)) or inst.opcode == "freeze"
    if steps or (isinstance(inst, Call) and inst.intrinsic == "llvm.ptrmask"):
        return inst.operands[:1] if inst.operands[0].type.space >= 0 else []
    return []


def find_writer(pointer: Value, own_writes: bool = True) -> Instruction | None:
    """An instruction that may write through `pointer`, or hands it to something that might; None if none does.

    Calls are followed into their callees. Without `own_writes`, stores by the pointer's own function do not count.
    """
    return find_writer_among(pointer.uses, own_writes)


def find_writer_among(uses: list[Use], own_writes: bool = True) -> Instruction | None:
    """`find_writer` for some uses of a pointer."""
    pending = [(uses, own_writes)]
    seen: set[tuple[Value, bool]] = set()
    while pending:
        uses, writes_count = pending.pop()
        for use in uses:
            user = use.user
            onward: tuple[Value, bool] | None = None
            accesses = [access for access in user.accesses if access.address.index == use.index]
            if accesses:
                if accesses[0].writes and writes_count:
                    return user
            elif pointer_sources(user):
                onward = (user, writes_count)
            elif user.marker is not None:
                if writes_count and user.effects & fx.WRITES:
                    return user
            elif isinstance(user, Call) and use.index < len(user.argument_attributes):
                if _only_reads(user, use.index):
                    continue
                callee = user.callee
                if not isinstance(callee, Function) or not is_followed(user):
                    return user
                onward = (callee.arguments[use.index], True)
            elif not isinstance(user, Compare) and not (isinstance(user, Call) and user.intrinsic == "llvm.assume"):
                return user
            if onward is not None and onward not in seen:
                seen.add(onward)
                pending.append((onward[0].uses, onward[1]))
    return None


def _only_reads(call: Call, index: int) -> bool:
    if call.argument_has(index, "byval"):
        return True
    reads = call.argument_has(index, "readonly") or call.argument_has(index, "readnone") or not call.effects & fx.WRITES
    return reads and not may_capture(call, index)

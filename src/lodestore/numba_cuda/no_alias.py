"""The no-alias build: which of a kernel's arrays may be `noalias` if the written ones overlap no other.

`noalias` also promises that no other thread's write is seen. So a written array gets it only in a kernel that
never synchronizes, and no array gets it if the kernel could be waiting for the host or for another kernel:
by a fence, a volatile access, the result of an atomic or a call that cannot be seen into.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.engine import Context
from lodestore.ir import Alloca, Argument, Call, Function, GlobalVariable, InlineAsm, Instruction, Value
from lodestore.ir import effects as fx
from lodestore.numba_cuda.arrays import ArrayParameter, Disjointness

_READS_SHARED_SIZE: Final = '"mov.u32 $0, %dynamic_smem_size;"'


def claim_no_alias(kernel: Function, arrays: Sequence[ArrayParameter], cx: Context) -> Disjointness | None:
    """Mark the arguments, and return what a launch must check; None if nothing was marked."""
    cx.pass_name = "no-alias"
    aliases = AliasAnalysis(kernel, cx.target, cx.dominators(kernel))
    by_pointer: dict[Value, ArrayParameter] = {kernel.arguments[array.data]: array for array in arrays}
    first_access: dict[Value, Instruction] = {}
    written: set[Value] = set()
    synchronizing: Instruction | None = None
    for inst in kernel.instructions():
        if _only_computes(inst):
            continue
        if isinstance(inst, Call) and inst.intrinsic and inst.effects & fx.CONVERGENT and not _takes_pointer(inst):
            synchronizing = inst
            continue
        footprint = aliases.footprint(inst)
        is_opaque = footprint.reads_unlisted or footprint.writes_unlisted or not (footprint.reads or footprint.writes)
        is_atomic = any(access.ordering for access in inst.accesses)
        if is_opaque or (is_atomic and inst.use_count) or any(access.volatile for access in inst.accesses):
            cx.missed(inst, "synchronizes")
            return None
        if is_atomic:
            synchronizing = inst
        for location in footprint.reads + footprint.writes:
            for source in aliases.objects(location.pointer):
                if source in by_pointer:
                    first_access.setdefault(source, inst)
                    if location in footprint.writes:
                        written.add(source)
                elif not isinstance(source, (Alloca, GlobalVariable)):
                    cx.missed(inst, "unknown-source")
                    return None
    claimed = False
    for pointer, inst in first_access.items():
        assert isinstance(pointer, Argument)
        if pointer in written and synchronizing is not None:
            cx.missed(inst, "synchronizes", synchronizing)
        elif cx.attempt(inst, "checked-at-launch"):
            pointer.attributes = pointer.attributes.adding("noalias")
            kernel.touch()
            claimed = True
    if not claimed:
        return None
    return Disjointness(
        tuple(by_pointer[pointer] for pointer in first_access if pointer in written),
        tuple(by_pointer[pointer] for pointer in first_access if pointer not in written),
    )


def _only_computes(inst: Instruction) -> bool:
    if isinstance(inst, Call) and isinstance(inst.callee, InlineAsm):
        is_conversion = ".f16" in inst.callee.ref and not inst.callee.has_side_effects and not _takes_pointer(inst)
        return is_conversion or _READS_SHARED_SIZE in inst.callee.ref
    return not inst.effects or (isinstance(inst, Call) and inst.intrinsic == "llvm.assume")


def _takes_pointer(call: Call) -> bool:
    return any(argument.type.space >= 0 for argument in call.arguments)

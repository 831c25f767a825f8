"""What the IR says outright about an integer: `!range`, `range` attributes, and the limits of GPU launches."""

from __future__ import annotations

import re
from typing import Final

from lodestore.analysis.intervals import Range, everything, single, wrapping
from lodestore.ir import Argument, Call, ConstInt, Instruction, Value

_NUMBER: Final = re.compile(r"(?<!\w)-?\d+\b")
_PTX: Final = "@llvm.nvvm.read.ptx.sreg."
_LAUNCH_LIMITS: Final = {
    _PTX + "tid.x": (0, 1023),
    _PTX + "tid.y": (0, 1023),
    _PTX + "tid.z": (0, 63),
    _PTX + "ntid.x": (1, 1024),
    _PTX + "ntid.y": (1, 1024),
    _PTX + "ntid.z": (1, 64),
    _PTX + "ctaid.x": (0, (1 << 31) - 2),
    _PTX + "ctaid.y": (0, 65534),
    _PTX + "ctaid.z": (0, 65534),
    _PTX + "nctaid.x": (1, (1 << 31) - 1),
    _PTX + "nctaid.y": (1, 65535),
    _PTX + "nctaid.z": (1, 65535),
    _PTX + "laneid": (0, 31),
    _PTX + "warpsize": (32, 32),
    "@llvm.amdgcn.workitem.id.x": (0, 1023),
    "@llvm.amdgcn.workitem.id.y": (0, 1023),
    "@llvm.amdgcn.workitem.id.z": (0, 1023),
}


def stated_range(value: Value, bits: int) -> Range:
    """The range of an integer of `bits` bits, without looking at any operand."""
    if isinstance(value, ConstInt):
        return single(bits, value.value)
    known = everything(bits)
    if isinstance(value, Argument):
        return _within(known, value.attributes.argument("range"))
    if isinstance(value, Instruction) and "range" in value.attached:
        known = _within(known, ", ".join(value.function.module.metadata.operands(value.attached["range"])))
    if isinstance(value, Call):
        known = _within(known, value.result_attributes.argument("range"))
        callee = value.called_function
        if callee is not None:
            known = _within(known, callee.result_attributes.argument("range"))
            if callee.ref in _LAUNCH_LIMITS:
                known = known.intersection(wrapping(bits, _LAUNCH_LIMITS[callee.ref])) or known
            elif value.intrinsic in ("llvm.ctpop", "llvm.ctlz", "llvm.cttz"):
                known = known.intersection(wrapping(bits, (0, bits))) or known
    return known


def _within(known: Range, spelled: str | None) -> Range:
    """`spelled` lists half-open intervals, which may wrap round."""
    if spelled is None:
        return known
    numbers = [int(number) for number in _NUMBER.findall(spelled)]
    if len(numbers) != spelled.count(",") + 1 or len(numbers) % 2:
        return known
    stated: Range | None = None
    for first, end in zip(numbers[::2], numbers[1::2], strict=True):
        part = wrapping(known.bits, (first, first + (end - first - 1) % (1 << known.bits)))
        stated = stated if part is None else part.union(stated)
    return known.intersection(stated) or known

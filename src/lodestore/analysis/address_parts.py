"""The last steps to an address, taken apart as far as an addressing mode could make use of it."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.address_costs import AddressCosts
from lodestore.analysis.loops import Loop
from lodestore.ir import Access, Binary, ConstInt, GetElementPtr, Instruction, IntType, Offset, Value, gep_offset
from lodestore.ir.flags import DISJOINT, NNEG, NSW, NUW
from lodestore.ir.offsets import to_signed

LONGEST_CHAIN: Final = 6


class AddressParts:
    """`base + offset + sum(extension(index) * scale)`. An extension is `sext`, `zext`, or empty if none is needed."""

    __slots__ = ("access", "base", "offset", "path", "terms")

    def __init__(self, access: Access) -> None:
        self.access: Final = access
        self.base: Value = access.pointer
        self.offset = 0
        self.terms: Final[list[tuple[Value, str, int]]] = []
        #: The instructions that were looked through, each before its operands.
        self.path: Final[list[Instruction]] = []


def pointer_step(inst: Instruction, costs: AddressCosts) -> Offset | None:
    """What a getelementptr or a bitcast adds to a scalar pointer."""
    constant = costs.displacement(inst)
    if constant is not None:
        return Offset(inst.operands[0], constant, [], 0)
    return gep_offset(inst, costs.layout) if isinstance(inst, GetElementPtr) and inst.type is inst.type.scalar else None


def take_apart(access: Access, costs: AddressCosts, loop: Loop | None) -> AddressParts:
    """Up to the first getelementptr with an index. What was computed before `loop` is left whole."""
    parts = AddressParts(access)
    bits = costs.layout.index_type(access.space).bits
    for _ in range(LONGEST_CHAIN):
        inst = parts.base
        if not isinstance(inst, Instruction) or (loop is not None and not loop.defines(inst)):
            break
        step = pointer_step(inst, costs)
        if step is None or (step.terms and parts.terms):
            break
        parts.path.append(inst)
        parts.base = step.base
        parts.offset += step.constant
        for index, scale in step.terms:
            _add_index(parts, index, scale, bits, loop)
    parts.offset = to_signed(parts.offset, bits)
    return parts


def _add_index(parts: AddressParts, index: Value, scale: int, bits: int, loop: Loop | None) -> None:
    extension = "sext" if _width(index) < bits else ""
    for _ in range(LONGEST_CHAIN):
        if not isinstance(index, Instruction) or (loop is not None and not loop.defines(index)):
            break
        opcode = index.opcode
        if opcode == "zext" or (opcode == "sext" and extension != "zext"):
            if _width(index.operands[0]) >= bits:
                break
            extension = "sext" if index.flags & NNEG else opcode
        else:
            if not isinstance(index, Binary) or not _distributes(index, extension):
                break
            right = index.right
            if not isinstance(right, ConstInt) or (opcode == "shl" and right.value >= _width(index)):
                break
            number = right.value if extension == "zext" else right.signed
            if opcode in ("mul", "shl"):
                scale *= number if opcode == "mul" else 1 << right.value
            else:
                parts.offset += scale * (-number if opcode == "sub" else number)
        parts.path.append(index)
        index = index.operands[0]
    scale = to_signed(scale, bits)
    if scale:
        parts.terms.append((index, extension, scale))


def _distributes(inst: Binary, extension: str) -> bool:
    """Whether it is a sum or a product that gives the same with its operands extended instead."""
    if inst.opcode == "or":
        return bool(inst.flags & DISJOINT)
    needed = NSW if extension == "sext" else NUW if extension else 0
    return inst.opcode in ("add", "sub", "mul", "shl") and inst.flags & needed == needed


def _width(value: Value) -> int:
    type = value.type
    assert isinstance(type, IntType)
    return type.bits

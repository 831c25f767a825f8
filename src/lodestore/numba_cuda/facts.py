"""What holds for the IR that Numba writes, though the IR does not say so."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Final

from lodestore.ir import VOID, Binary, Builder, Call, Cast, Function, InlineAsm, Module
from lodestore.numba_cuda.arrays import ArrayParameter
from lodestore.rewrite.cleanup import erase_unused

_READS_INDEX: Final = re.compile(r'"mov\.u32 \$0, %(n?(?:tid|ctaid)\.[xyz]);", "=r"$')


@contextlib.contextmanager
def libdevice_is_pure(module: Module) -> Iterator[None]:
    """Its functions touch only what their arguments point to. libNVVM would not know these attributes."""
    declared = {f: f.attributes for f in module.functions if f.is_declaration and f.name.startswith("__nv_")}
    for function, attributes in declared.items():
        has_pointer = any(type.space >= 0 for type in function.signature.parameters)
        for name in ("argmemonly" if has_pointer else "readnone", "nounwind", "willreturn", "nosync"):
            attributes = attributes.adding(name)
        function.attributes = attributes
    yield
    for function, attributes in declared.items():
        function.attributes = attributes


@contextlib.contextmanager
def shapes_are_not_negative(kernel: Function | None, arrays: Sequence[ArrayParameter]) -> Iterator[None]:
    """Numba says so on each load of a shape, and those go when the descriptors leave memory."""
    assumptions: list[Call] = []
    if kernel is not None:
        builder = Builder(kernel.entry.first_non_phi)
        for extent in [kernel.arguments[position] for array in arrays for position in array.shape]:
            if extent.use_count:
                assumptions.append(builder.intrinsic("llvm.assume", [], VOID, [builder.compare("sge", extent, 0)]))
    yield
    for call in assumptions:
        if call.parent is not None:
            operands = call.operands
            call.erase()
            erase_unused(operands)


def restore_pointer_arithmetic(function: Function) -> None:
    """Numba adds strides to an array's address as integers, which hides the array that an element is in."""
    for pointer in function.instructions(Cast):
        if pointer.opcode != "inttoptr" or pointer.parent is None:
            continue
        address, offsets = pointer.source, []
        while isinstance(address, Binary) and address.opcode == "add":
            offsets.append(address.right)
            address = address.left
        if offsets and isinstance(address, Cast) and address.opcode == "ptrtoint" and address.source.type.space == 0:
            builder, moved = Builder(pointer), address.source
            for offset in reversed(offsets):
                moved = builder.add_bytes(moved, offset)
            pointer.replace_all_uses_with(builder.pointer_cast(moved, pointer.type))
            erase_unused([pointer])


def name_special_registers(function: Function) -> None:
    """Below sm_100 numba-cuda-mlir reads thread and block indices with assembly, whose range nothing knows."""
    for call in function.instructions(Call):
        if isinstance(call.callee, InlineAsm) and (found := _READS_INDEX.search(call.callee.ref)):
            call.replace_with(Builder(call).intrinsic("llvm.nvvm.read.ptx.sreg." + found[1], [], call.type, []))

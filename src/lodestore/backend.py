"""Everything that goes through LLVM itself, by way of llvmlite: bitcode and assembly."""

from __future__ import annotations

import llvmlite.binding as llvm

from lodestore.ir import InputError


def disassemble(bitcode: bytes, path: str) -> str:
    try:
        return str(llvm.parse_bitcode(bitcode, llvm.create_context()))
    except RuntimeError as error:
        raise InputError(" ".join(str(error).split()), path) from None

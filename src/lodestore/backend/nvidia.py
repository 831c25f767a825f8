"""What a module for NVIDIA's own compiler needs before LLVM can build it: libdevice, and NVVM's intrinsics."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
from typing import Final

from lodestore.ir import InputError, Module

_NVVM_ONLY: Final = re.compile(
    r'@("?)llvm\.(nvvm\.(?:shfl\.sync\.i32|vote\.sync|match\.all\.sync\.i(?:32|64)))\1(?=\()'
)
_PAIR: Final = "{ i32, i1 }"


def needs_libdevice(module: Module) -> bool:
    return any(function.is_declaration and function.name.startswith("__nv_") for function in module.functions)


def find_libdevice(path: str) -> str:
    """Look in CUDA_HOME and CUDA_PATH, in NVIDIA's Python packages, beside ptxas, and in the usual places."""
    roots = [os.environ[name] for name in ("CUDA_HOME", "CUDA_PATH") if name in os.environ]
    roots += [root for folder in sys.path for root in sorted(glob.glob(glob.escape(folder or ".") + "/nvidia/cu*"))]
    if ptxas := shutil.which("ptxas"):
        roots.append(os.path.dirname(os.path.dirname(os.path.realpath(ptxas))))
    for root in [*roots, "/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"]:
        candidate = os.path.join(root, "nvvm", "libdevice", "libdevice.10.bc")
        if os.path.isfile(candidate):
            return candidate
    raise InputError("this calls libdevice, which was not found: set CUDA_HOME, or pass --libdevice", path)


def without_nvvm_intrinsics(text: str) -> tuple[str, str]:
    """`text` calling plain functions for the intrinsics that LLVM lacks, and a library that defines them."""
    text, count = _NVVM_ONLY.subn(r"@lodestore.\2", text)
    return text, _library() if count else ""


def _library() -> str:
    # NVVM takes the kind of shuffle or vote as an operand, where LLVM has an intrinsic for each.
    shuffles = [
        f"call {_PAIR} @llvm.nvvm.shfl.sync.{kind}.i32p(i32 %mask, i32 %value, i32 %lane, i32 %clamp)"
        for kind in ("idx", "up", "down", "bfly")
    ]
    votes = [
        f"%{kind} = call i1 @llvm.nvvm.vote.{kind}.sync(i32 %mask, i1 %test)\n"
        f"insertvalue {_PAIR} zeroinitializer, i1 %{kind}, 1"
        for kind in ("all", "any", "uni")
    ]
    votes.append(
        "%ballot = call i32 @llvm.nvvm.vote.ballot.sync(i32 %mask, i1 %test)\n"
        f"insertvalue {_PAIR} zeroinitializer, i32 %ballot, 0"
    )
    functions = [
        _by_mode("shfl.sync.i32(i32 %mask, i32 %mode, i32 %value, i32 %lane, i32 %clamp)", shuffles),
        _by_mode("vote.sync(i32 %mask, i32 %mode, i1 %test)", votes),
    ]
    for type in ("i32", "i64"):
        call = f"call {_PAIR} @llvm.nvvm.match.all.sync.{type}p(i32 %mask, {type} %value)"
        functions.append(_define(f"match.all.sync.{type}(i32 %mask, {type} %value)", f"{call}\nret {_PAIR} %0"))
    return "".join(functions)


def _by_mode(header: str, results: list[str]) -> str:
    cases = " ".join([f"i32 {mode}, label %mode{mode}" for mode in range(1, len(results))])
    blocks = [f"mode{mode}:\n{result}\nret {_PAIR} %{mode}" for mode, result in enumerate(results)]
    return _define(header, "\n".join([f"switch i32 %mode, label %mode0 [{cases}]", *blocks]))


def _define(header: str, body: str) -> str:
    return f"define {_PAIR} @lodestore.nvvm.{header} alwaysinline convergent {{\nentry:\n{body}\n}}\n"

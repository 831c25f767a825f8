"""Everything that goes through LLVM itself: bitcode and assembly."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys

from lodestore.backend.nvidia import find_libdevice, needs_libdevice, without_nvvm_intrinsics
from lodestore.ir import InputError, Module, UsageError
from lodestore.targets import Target
from lodestore.targets.nvptx import NVPTX
from lodestore.text import encode


def disassemble(bitcode: bytes, path: str) -> bytes:
    return _ask_llvm({"output": "text"}, bitcode, path)


def emit_bitcode(module: Module) -> bytes:
    """LLVM 22's bitcode, in which typed pointers have become opaque."""
    return _ask_llvm({"output": "bitcode"}, encode(str(module)), module.path)


def emit_assembly(module: Module, target: Target, libdevice: str | None = None) -> bytes:
    """What `llc -O3` gives. GPU code goes through `opt -O3` first, as in the vendors' own compilers."""
    if not target.triple:
        raise UsageError(f"{module.path} has no target triple: choose a target with --target")
    request = {"output": "assembly", "triple": target.triple, "cpu": target.cpu, "features": target.features}
    if target.is_gpu:
        request["optimize"] = "yes"
    text = str(module)
    if isinstance(target, NVPTX):
        text, request["library text"] = without_nvvm_intrinsics(text)
        if needs_libdevice(module):
            request["library file"] = libdevice or find_libdevice(module.path)
    return _ask_llvm(request, encode(text), module.path)


def _ask_llvm(request: dict[str, str], data: bytes, path: str) -> bytes:
    # In a process of its own, because LLVM ends the process on input that it cannot handle.
    worker = os.path.join(os.path.dirname(__file__), "worker.py")
    done = subprocess.run([sys.executable, "-P", worker, json.dumps(request)], input=data, capture_output=True)
    messages = [line for line in done.stderr.decode(errors="replace").splitlines() if line.strip()]
    if done.returncode == 0:
        for message in messages[-3:]:
            print(f"{path}: LLVM: {message}", file=sys.stderr)
        return done.stdout
    cause = "; ".join(messages[:3])[:400] or "it crashed on this input"
    # Its positions are in our output, which the user has not seen.
    raise InputError("LLVM: " + re.sub(r"<string>:\d+:\d+: |(?:LLVM ERROR|error): ", "", cause), path)

"""The IR of a C, C++, CUDA or HIP file: what `lodestore cc` would hand to the passes, with lines and names."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence
from typing import Final

from lodestore.backend import clang
from lodestore.ir import InputError, UsageError
from lodestore.targets import TARGETS

LANGUAGES: Final = {".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".cu": "cuda", ".hip": "hip"}
_CLANGS: Final = ("clang", *[f"clang-{version}" for version in range(23, 13, -1)])
_KEYWORDS: Final = [f"-D__{word}__=__attribute__(({word}))" for word in "global device host shared constant".split()]
# Enough to compile a kernel that calls nothing from the vendor's headers, where those are missing or in the way.
_WITHOUT_TOOLKIT: Final = {
    "cuda": "-nocudainc -nocudalib -include __clang_cuda_builtin_vars.h -Xclang -target-feature -Xclang +ptx80".split(),
    "hip": ["-nogpuinc", "-nogpulib"],
}


def _find_clang(path: str) -> str:
    names = [os.environ["LODESTORE_CLANG"]] if os.environ.get("LODESTORE_CLANG") else _CLANGS
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        raise InputError("reading source code takes clang, which was not found: set LODESTORE_CLANG", path)
    return found


def _target_flags(language: str, target: str | None, cpu: str) -> list[str]:
    if language == "cuda":
        return ["--cuda-device-only", f"--cuda-gpu-arch={cpu or TARGETS['nvptx'][0]().cpu}"]
    if language == "hip":
        return ["--cuda-device-only", f"--offload-arch={cpu or TARGETS['amdgpu'][0]().cpu}"]
    flags = [] if target is None else [f"--target={TARGETS[target][0]().triple}"]
    is_x86 = target == "x86" or (target is None and os.uname().machine in ("x86_64", "amd64"))
    return flags + ([f"-march={cpu}" if is_x86 else f"-mcpu={cpu}"] if cpu else [])


def compile_to_ir(path: str, target: str | None, cpu: str, flags: Sequence[str]) -> str:
    """For CUDA and HIP, the device's side. The user's `flags` come last, and so win."""
    if not os.path.isfile(path):
        raise InputError("No such file or directory", path)
    language = LANGUAGES[os.path.splitext(path)[1]]
    if language == "cuda" and target == "amdgpu":
        language = "hip"
    command = [_find_clang(path), "-x", language, "-O2", "-S", "-w", "-gline-tables-only", "-fno-discard-value-names"]
    command += _target_flags(language, target, cpu)
    with tempfile.TemporaryDirectory(prefix="lodestore-") as folder:
        attempts = [[*command, *flags]]
        if language in _WITHOUT_TOOLKIT:
            # clang insists on this header of cuRAND's, which small installations of CUDA lack.
            with open(os.path.join(folder, "curand_mtgp32_kernel.h"), "w"):
                pass
            bare = [*command, *_WITHOUT_TOOLKIT[language], *_KEYWORDS, *flags]
            attempts = [bare, [*command, "-idirafter", folder, *flags]]
        complaint = b""
        for attempt in attempts:
            plan = clang.plan([*attempt, "-o", os.path.join(folder, "unused"), "--", path], folder)
            job = next(filter(clang.is_compilation, plan.jobs), None)
            if job is None:
                complaint = complaint or plan.warnings
                continue
            compilation = clang.Compilation(job, folder)
            done = compilation.run_front_end()
            if not done.returncode:
                done, text = compilation.prepare()
                if not done.returncode:
                    return text
            complaint = done.stderr
    if not complaint:
        raise UsageError("with these flags clang compiles nothing")
    raise InputError("clang cannot compile it\n" + complaint.decode(errors="replace").rstrip(), path)

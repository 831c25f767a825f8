"""One file of facts for each target, and the choice among them."""

from __future__ import annotations

import re
from typing import Final

from lodestore.ir import Module, UsageError
from lodestore.targets.aarch64 import AArch64
from lodestore.targets.amdgpu import AMDGPU
from lodestore.targets.arm import ARM
from lodestore.targets.base import NO_SPACE, AddressMode, Target
from lodestore.targets.mips import MIPS
from lodestore.targets.nvptx import NVPTX
from lodestore.targets.spir import SPIR
from lodestore.targets.x86 import X86

__all__ = ["NO_SPACE", "TARGETS", "AddressMode", "Target", "find_target", "target_for"]

#: Each target's name, its class, and a pattern for the architectures in its triples.
TARGETS: Final[dict[str, tuple[type[Target], str]]] = {
    "nvptx": (NVPTX, "nvptx(64)?"),
    "amdgpu": (AMDGPU, "amdgcn|amdgpu.*"),
    "spir": (SPIR, "spir.*|igil_.*"),
    "arm": (ARM, "(arm|thumb)(eb)?(v.*)?"),
    "aarch64": (AArch64, "aarch64.*|arm64.*"),
    "x86": (X86, "x86_64h?|amd64"),
    "mips": (MIPS, "mips(el)?|mipsisa32.*"),
}


def _name_for(triple: str) -> str:
    architecture = triple.partition("-")[0]
    for name, (_, pattern) in TARGETS.items():
        if re.fullmatch(pattern, architecture):
            return name
    return ""


def find_target(triple: str, cpu: str = "", features: str = "") -> Target:
    """The target that `triple` names; for an unknown one, a target about which nothing is known."""
    name = _name_for(triple)
    return TARGETS[name][0](triple, cpu, features) if name else Target(triple, cpu, features)


def target_for(module: Module, name: str | None = None, cpu: str = "") -> Target:
    """The target called `name`, or else the module's own, with the processor that its functions name."""
    if name is not None and name not in TARGETS:
        raise UsageError(f"unknown target '{name}': choose from {', '.join(TARGETS)}")
    if name is not None and name != _name_for(module.triple):
        return TARGETS[name][0]("", cpu, "")
    for function in module.definitions:
        own_cpu = function.attributes.argument('"target-cpu"')
        if own_cpu is not None and cpu in ("", own_cpu):
            return find_target(module.triple, own_cpu, function.attributes.argument('"target-features"') or "")
    return find_target(module.triple, cpu)

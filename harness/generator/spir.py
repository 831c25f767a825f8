"""SPIR programs are AMDGPU programs with their address spaces renumbered, and are run by numbering them back."""

import re

from harness.generator.emitter import PLATFORMS

_AMDGPU = PLATFORMS["amdgpu"]
_TO_SPIR = {0: 4, 1: 1, 3: 3, 4: 2, 5: 0}
_WORDS = {
    _AMDGPU.triple: "spir64-unknown-unknown",
    _AMDGPU.layout: "e-p:32:32-p1:64:64-p2:64:64-p3:32:32-p4:64:64-i64:64-n32:64-S32-G1",
    _AMDGPU.kernel: "spir_kernel",
}
# An opaque pointer, a typed one, or the space of a variable.
_SPACE = re.compile(
    r"(?<![%.\w])ptr\b(?![.:])(?: addrspace\((\d)\))?"  # but no name, such as %ptr.ind
    r"|(?: addrspace\((\d)\))?\*| addrspace\((\d)\)(?= global| constant)"
)
# The suffixes of an intrinsic: `.p0`, `.p0i8`, `.v4p0`.
_IN_A_NAME = re.compile(r"(?<=\.p)\d|(?<=\.v4p)\d")


def _renumbered(text: str, numbers: dict[int, int]) -> str:
    def replace(match: re.Match[str]) -> str:
        number = numbers[int(match[1] or match[2] or match[3] or 0)]
        return "ptr" * match[0].startswith("ptr") + f" addrspace({number})" * bool(number) + "*" * ("*" in match[0])

    return _IN_A_NAME.sub(lambda match: str(numbers[int(match[0])]), _SPACE.sub(replace, text))


def from_amdgpu(text: str) -> str:
    for old, new in _WORDS.items():
        text = text.replace(old, new)
    return _renumbered(text.replace(", addrspace(5)", ""), _TO_SPIR)


def to_amdgpu(text: str) -> str:
    for old, new in _WORDS.items():
        text = text.replace(new, old)
    text = _renumbered(text, {new: old for old, new in _TO_SPIR.items()})
    return re.sub(r"= alloca .*", r"\g<0>, addrspace(5)", text)

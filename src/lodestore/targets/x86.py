"""x86-64."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Instruction, Type
from lodestore.targets.base import AddressMode, Target, fits_signed

# For when only the processor is named, and not its features.
_AVX_CPUS: Final = (
    *("x86-64-v3", "x86-64-v4", "znver", "sandybridge", "ivybridge", "haswell", "broadwell", "skylake"),
    *("cascadelake", "icelake", "tigerlake", "alderlake", "raptorlake", "meteorlake", "sapphirerapids"),
)
_MEMORY_OPERANDS: Final = frozenset(
    "add sub mul and or xor icmp fadd fsub fmul fdiv fcmp zext sext fpext fptrunc sitofp fptosi".split()
)


class X86(Target):
    name = "x86"
    default_triple = "x86_64-unknown-linux-gnu"

    def is_legal_address(self, mode: AddressMode, type: Type | None, size: int, space: int) -> bool:
        if mode.has_symbol:
            # Code is position-independent unless known otherwise, and then a symbol takes no register.
            return not mode.has_base and mode.scale == 0 and abs(mode.offset) < 1 << 24
        if not fits_signed(mode.offset, 32):
            return False
        return mode.scale in (0, 1, 2, 4, 8) or (not mode.has_base and mode.scale in (3, 5, 9))

    def adds_scaled(self, scale: int) -> bool:
        return scale in (-1, 1, 2, 4, 8)

    def folds_load(self, user: Instruction) -> bool:
        return user.opcode in _MEMORY_OPERANDS

    @property
    def registers(self) -> int:
        return 15

    @property
    def vector_bits(self) -> int:
        has_avx = self.has_feature("avx") if "avx" in self.features else self.cpu.startswith(_AVX_CPUS)
        return 256 if has_avx else 128

    @property
    def has_slow_masked_stores(self) -> bool:
        return self.vector_bits == 256 and not self.has_feature("avx512vl")

    @property
    def vector_registers(self) -> int:
        return 32 if self.has_feature("avx512vl") else 16

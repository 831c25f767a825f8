"""MIPS32."""

from __future__ import annotations

from lodestore.ir import Type
from lodestore.targets.base import AddressMode, Target, fits_signed


class MIPS(Target):
    name = "mips"
    default_triple = "mipsel-unknown-linux-gnu"

    def is_legal_address(self, mode: AddressMode, type: Type | None, size: int, space: int) -> bool:
        return not mode.has_symbol and mode.scale == 0 and fits_signed(mode.offset, 16)

    def comparison_cost(self, is_equality: bool, is_with_zero: bool) -> int:
        return 0 if is_equality or is_with_zero else 1

    @property
    def widens_narrow_integers(self) -> bool:
        return True

    def extension_cost(self, bits: int, signed: bool) -> int:
        return 1 if bits in (8, 16) or (bits < 16 and not signed) else 2

    @property
    def register_bits(self) -> int:
        return 32

    @property
    def registers(self) -> int:
        return 24

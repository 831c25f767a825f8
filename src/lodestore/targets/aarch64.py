"""64-bit ARM."""

from __future__ import annotations

from lodestore.ir import Type
from lodestore.targets.base import AddressMode, Target


class AArch64(Target):
    name = "aarch64"
    default_triple = "aarch64-unknown-linux-gnu"

    def is_legal_address(self, mode: AddressMode, type: Type | None, size: int, space: int) -> bool:
        if mode.has_symbol:
            return False
        if not mode.has_base:
            return mode.scale == 2 and mode.offset == 0
        unit = size if size.bit_count() == 1 else 0
        if mode.scale != 0:
            return mode.offset == 0 and mode.scale in (1, unit)
        offset = mode.offset
        return -256 <= offset <= 255 or (unit != 0 and offset % unit == 0 and 0 <= offset // unit <= 4095)

    def can_step_address(self, step: int, is_before: bool, type: Type | None, size: int) -> bool:
        return -256 <= step <= 255 and size <= 16

    def adds_scaled(self, scale: int) -> bool:
        return abs(scale).bit_count() == 1

    @property
    def widens_narrow_integers(self) -> bool:
        return True

    def absorbs_extension(self, opcode: str) -> bool:
        return True

    @property
    def registers(self) -> int:
        return 28

    @property
    def vector_bits(self) -> int:
        return 128

    @property
    def vector_registers(self) -> int:
        return 32

"""32-bit ARM, in its three instruction sets."""

from __future__ import annotations

from typing import Final

from lodestore.ir import FloatType, Type, VectorType
from lodestore.targets.base import AddressMode, Target

A32: Final = "a32"
THUMB1: Final = "thumb1"
THUMB2: Final = "thumb2"
_THUMB1_ARCHITECTURES: Final = ("", "v4t", "v5", "v5e", "v5te", "v6", "v6k", "v6m", "v6sm", "v8m.base")
_THUMB1_CPUS: Final = ("cortex-m0", "cortex-m0plus", "cortex-m1", "cortex-m23", "sc000")


class ARM(Target):
    name = "arm"
    default_triple = "thumbv7em-none-eabi"

    def __init__(self, triple: str = "", cpu: str = "", features: str = "") -> None:
        super().__init__(triple, cpu, features)
        architecture = self.triple.partition("-")[0]
        version = architecture.removeprefix("thumb").removeprefix("arm").removeprefix("eb")
        is_microcontroller = self.cpu.startswith("cortex-m") or version.endswith(("m", "m.base", "m.main"))
        if not (architecture.startswith("thumb") or is_microcontroller or self.has_feature("thumb-mode")):
            self.instruction_set = A32
        elif self.cpu in _THUMB1_CPUS or (version in _THUMB1_ARCHITECTURES and not self.cpu.startswith("cortex")):
            self.instruction_set = THUMB1
        else:
            self.instruction_set = THUMB2

    def is_legal_address(self, mode: AddressMode, type: Type | None, size: int, space: int) -> bool:
        if mode.has_symbol:
            return False
        if mode.scale == 0:
            return mode.offset == 0 or self._is_legal_offset(mode.offset, type, size)
        if mode.offset != 0 or isinstance(type, (FloatType, VectorType)):
            return False
        # Without a base, twice the index is the index added to itself.
        scale = mode.scale if mode.has_base else 1 if mode.scale == 2 else 0
        if self.instruction_set == THUMB1:
            return scale == 1
        if self.instruction_set == THUMB2:
            return scale in (1, 2, 4, 8) and size <= 4
        return abs(scale) == 1 or (size in (1, 4) and abs(scale).bit_count() == 1)

    def _is_legal_offset(self, offset: int, type: Type | None, size: int) -> bool:
        if self.instruction_set == THUMB1:
            unit = size if size in (1, 2) else 4
            return offset % unit == 0 and 0 <= offset // unit <= 31
        if isinstance(type, VectorType):
            lane = max(size // type.count, 1)
            return self.has_feature("mve") and offset % lane == 0 and abs(offset) // lane <= 127
        if isinstance(type, FloatType) or (size == 8 and self.instruction_set == THUMB2):
            step = 2 if size == 2 else 4
            return offset % step == 0 and abs(offset) <= 255 * step
        if self.instruction_set == THUMB2:
            return -255 <= offset <= 4095
        return abs(offset) <= (4095 if size in (1, 4) else 255 if size == 2 else 0)

    def can_step_address(self, step: int, is_before: bool, type: Type | None, size: int) -> bool:
        if self.instruction_set == THUMB1:
            return step == size == 4 and not is_before  # ldm and stm
        if isinstance(type, VectorType):
            return self._is_legal_offset(step, type, size) or (step == size and not is_before)
        return not isinstance(type, FloatType) and size <= 4 and abs(step) <= 255

    def adds_scaled(self, scale: int) -> bool:
        return abs(scale) == 1 or (self.shifts_operands and abs(scale).bit_count() == 1)

    @property
    def widens_narrow_integers(self) -> bool:
        return True

    @property
    def promotes_unsigned_trees(self) -> bool:
        return True

    @property
    def shifts_operands(self) -> bool:
        return self.instruction_set != THUMB1

    def extension_cost(self, bits: int, signed: bool) -> int:
        return 2 if self.instruction_set == THUMB1 and bits not in (8, 16) else 1

    def absorbs_extension(self, opcode: str) -> bool:
        # uxtab, ubfx, ldrsb and their like. Thumb-1's ldrsb needs an index register.
        return self.instruction_set != THUMB1

    @property
    def register_bits(self) -> int:
        return 32

    @property
    def registers(self) -> int:
        return 8 if self.instruction_set == THUMB1 else 13

"""AMD GPUs."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Access, Argument, Call, Function, Load, Store, Type, Value
from lodestore.targets.base import NO_SPACE, AddressMode, Target, fits_signed

_REGION: Final = 2
_CONSTANT_32_BIT: Final = 6
_LAST_SPECIAL_SPACE: Final = 9
_GRAPHICS: Final = frozenset(
    f"amdgpu_{stage}" for stage in "vs ls hs es gs ps gfx cs_chain cs_chain_preserve gfx_whole_wave".split()
)


class AMDGPU(Target):
    name = "amdgpu"
    default_triple = "amdgcn-amd-amdhsa"
    default_cpu = "gfx90a"
    is_gpu = True
    flat_space = 0
    global_space = 1
    shared_space = 3
    constant_space = 4
    local_space = 5
    casts_keep_null = True
    host_fills_constants = True
    intrinsic_prefix = "llvm.amdgcn."

    @property
    def generation(self) -> int:
        """9 for gfx90a, 11 for gfx1100; 8 for the older chips, which have names."""
        digits = self.cpu.removeprefix("gfx").partition("-")
        number = digits[0] if digits[1] else digits[0][:-2]
        return int(number) if number.isdigit() else 8

    def is_kernel(self, function: Function) -> bool:
        return function.convention in ("amdgpu_kernel", "spir_kernel")

    def has_flat_space(self, function: Function) -> bool:
        return function.convention not in _GRAPHICS

    def is_constant(self, space: int) -> bool:
        return space in (self.constant_space, _CONSTANT_32_BIT)

    def is_noop_cast(self, source: int, destination: int) -> bool:
        return source == destination or all(
            space in (0, 1, 4) or space > _LAST_SPECIAL_SPACE for space in (source, destination)
        )

    def null_address(self, space: int) -> int:
        return -1 if space in (_REGION, self.shared_space, self.local_space) else 0

    def has_volatile_form(self, access: Access, space: int) -> bool:
        # The memory model gives a volatile global access a generic one's cache bits and waits. LDS has no cache,
        # and keeps a wave's accesses in order. See docs/passes/gpu.md.
        return isinstance(access.inst, (Load, Store)) and space in (self.global_space, self.shared_space)

    def assumed_space(self, pointer: Value) -> int:
        if not isinstance(pointer, Argument) or not self.is_kernel(pointer.function):
            return NO_SPACE
        return NO_SPACE if pointer.attributes.has("byref") or pointer.attributes.has("byval") else self.global_space

    def tested_space(self, call: Call) -> int:
        if call.intrinsic == "llvm.amdgcn.is.shared":
            return self.shared_space
        return self.local_space if call.intrinsic == "llvm.amdgcn.is.private" else NO_SPACE

    def space_test(self, space: int) -> str:
        return {self.shared_space: "llvm.amdgcn.is.shared", self.local_space: "llvm.amdgcn.is.private"}.get(space, "")

    def attributes_against_casts(self, space: int) -> list[str]:
        names = ['"amdgpu-no-flat-scratch-init"'] if space == self.local_space else []
        if self.generation < 9 and space in (self.shared_space, self.local_space):
            names += ['"amdgpu-no-queue-ptr"', '"amdgpu-no-implicitarg-ptr"']  # where the windows' bases are kept
        return names

    def is_library_function(self, function: Function) -> bool:
        return function.ref.startswith(("@__ocml_", "@__ockl_get_"))

    def is_legal_address(self, mode: AddressMode, type: Type | None, size: int, space: int) -> bool:
        if mode.has_symbol:
            return False
        if space in (self.shared_space, _REGION):
            return 0 <= mode.offset < 1 << 16 and mode.scale in (0, 1)
        generation = self.generation
        if mode.scale != 0 or generation < 9:
            return mode.scale == 0 and mode.offset == 0
        if space == self.flat_space and (self.cpu.startswith("gfx101") or (mode.offset < 0 and generation < 12)):
            return mode.offset == 0
        return fits_signed(mode.offset, 24 if generation >= 12 else 12 if generation == 10 else 13)

    def base_selects_memory(self, space: int) -> bool:
        return space == self.flat_space

    @property
    def register_bits(self) -> int:
        return 32

    @property
    def registers(self) -> int:
        return 64

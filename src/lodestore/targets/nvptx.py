"""NVIDIA GPUs."""

from __future__ import annotations

import re
from typing import Final

from lodestore.ir import Access, Alloca, Argument, Call, Function, GlobalVariable, Load, Module, Store, Type, Value
from lodestore.ir.names import quote, unquote
from lodestore.targets.base import NO_SPACE, AddressMode, Target, fits_signed

_TESTED_SPACES: Final = {"global": 1, "shared": 3, "const": 4, "local": 5, "shared.cluster": 7}
_REGISTER: Final = "@llvm.nvvm.read.ptx.sreg."
_BLOCK_INDICES: Final = {f"{_REGISTER}ctaid.{axis}": f"{_REGISTER}nctaid.{axis}" for axis in "xyz"}
_THREAD_INDICES: Final = {f"{_REGISTER}tid.{axis}": f"{_REGISTER}ntid.{axis}" for axis in "xyz"}
_PARAMETER: Final = 101
_SYSTEM_CALLS: Final = frozenset(["@vprintf", "@__assertfail", "@malloc", "@free"])


class NVPTX(Target):
    name = "nvptx"
    default_triple = "nvptx64-nvidia-cuda"
    default_cpu = "sm_75"
    is_gpu = True
    flat_space = 0
    global_space = 1
    shared_space = 3
    constant_space = 4
    local_space = 5
    intrinsic_prefix = "llvm.nvvm."

    def is_kernel(self, function: Function) -> bool:
        return function.convention == "ptx_kernel" or function.ref in annotated_kernels(function.module)

    def block_indices(self) -> dict[str, str]:
        return _BLOCK_INDICES

    def thread_indices(self) -> dict[str, str]:
        return _THREAD_INDICES

    def is_barrier(self, call: Call) -> bool:
        return call.callee.ref.startswith(("@llvm.nvvm.barrier", "@llvm.nvvm.bar."))

    def has_volatile_form(self, access: Access, space: int) -> bool:
        return isinstance(access.inst, (Load, Store)) and space in (self.global_space, self.shared_space)

    def supports_access(self, access: Access, space: int) -> bool:
        if space == _PARAMETER and (access.writes or access.ordering is not None):
            return False
        # PTX has atomics in global and shared memory only.
        if access.ordering is not None and space in (self.local_space, self.constant_space):
            return False
        return super().supports_access(access, space)

    def assumed_space(self, pointer: Value) -> int:
        if isinstance(pointer, Alloca):
            return self.local_space
        if isinstance(pointer, GlobalVariable):
            return self.global_space
        if isinstance(pointer, Call) and pointer.callee.ref == "@malloc":
            return self.global_space
        # A by-value argument is not taken to be local: LLVM's inliner may put the caller's original in its place.
        if isinstance(pointer, Argument) and not pointer.attributes.has("byval") and self.is_kernel(pointer.function):
            # OpenCL's driver interface passes pointers of other spaces too.
            return NO_SPACE if self.triple.endswith("nvcl") else self.global_space
        return NO_SPACE

    def tested_space(self, call: Call) -> int:
        if call.intrinsic != "llvm.nvvm.isspacep":
            return NO_SPACE
        return _TESTED_SPACES.get(call.callee.name.removeprefix("llvm.nvvm.isspacep."), NO_SPACE)

    def space_test(self, space: int) -> str:
        names = [name for name, tested in _TESTED_SPACES.items() if tested == space]
        return "llvm.nvvm.isspacep." + names[0] if names else ""

    def is_library_function(self, function: Function) -> bool:
        if function.ref.endswith("_impl"):  # CUDA's built-ins that convert, return or copy through pointers
            return False
        return function.ref in _SYSTEM_CALLS or function.ref.startswith(("@__nv_", "@__nvvm_reflect"))

    def address_operands(self, call: Call) -> list[int]:
        text, constraints = re.findall(r'"([^"]*)"', call.callee.ref)[-2:]
        if "*" in constraints or re.search(r"(^|,)\d", constraints):  # indirect and tied operands
            return []
        outside = {int(number) for number in re.findall(r"\$\{?(\d+)", re.sub(r"\[[^\];]*\]", "", text))}
        return [index for index in range(len(call.arguments)) if index + constraints.count("=") not in outside]

    def can_call_kernels(self) -> bool:
        return self.triple.endswith("nvcl")

    def is_legal_address(self, mode: AddressMode, type: Type | None, size: int, space: int) -> bool:
        if mode.has_symbol:
            return not mode.has_base and mode.scale == 0 and mode.offset == 0
        return mode.scale == 0 and fits_signed(mode.offset, 32)

    def adds_scaled(self, scale: int) -> bool:
        return True

    @property
    def register_bits(self) -> int:
        return 32

    @property
    def registers(self) -> int:
        return 64


def annotated_kernels(module: Module) -> set[str]:
    """The functions that `!nvvm.annotations` calls kernels, as Numba and older clangs mark them."""
    metadata = module.metadata
    known = metadata.derived.get("nvvm.annotations")
    if isinstance(known, set):
        return known
    kernels: set[str] = set()
    for node in metadata.named.get("nvvm.annotations", []):
        operands = metadata.operands(node)
        for key, value in zip(operands[1::2], operands[2::2], strict=False):
            if key == '!"kernel"' and value.endswith(" 1") and "@" in operands[0]:
                name = operands[0].partition("@")[2]
                kernels.add("@" + (name if name.isdigit() else quote(unquote(name))))
    metadata.derived["nvvm.annotations"] = kernels
    return kernels

"""SPIR, SPIR-V and Intel's graphics compiler, which number their spaces alike."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Call, ConstInt, Function, Value
from lodestore.targets.base import Target

# Intel's buffer types that can only be read: constant buffers, textures and samplers in their plain,
# bindless and surface-state forms, and the stateless and bindless read-only buffers.
_READ_ONLY_BUFFERS: Final = frozenset([0, 2, 6, 7, 8, 9, 12, 15, 16, 17])
_READ_ACCESS: Final = 0
_WORK_ITEM_FUNCTIONS: Final = (
    *("_Z13get_global_id", "_Z12get_local_id", "_Z12get_group_id", "_Z14get_local_size", "_Z15get_global_size"),
    *("_Z14get_num_groups", "_Z7barrier", "_Z18work_group_barrier", "__builtin_spirv_BuiltIn"),
)


class SPIR(Target):
    name = "spir"
    default_triple = "spirv64-unknown-unknown"
    is_gpu = True
    flat_space = 4
    global_space = 1
    shared_space = 3
    constant_space = 2
    local_space = 0
    intrinsic_prefix = "llvm.genx."

    def is_kernel(self, function: Function) -> bool:
        return function.convention == "spir_kernel"

    def has_flat_space(self, function: Function) -> bool:
        return "vulkan" not in self.triple

    def is_library_function(self, function: Function) -> bool:
        return function.name.startswith(_WORK_ITEM_FUNCTIONS)

    def can_call_kernels(self) -> bool:
        return True

    def is_read_only_resource(self, call: Call) -> bool:
        name = call.callee.name
        if name.startswith("llvm.genx.GenISA.GetBufferPtr") and len(call.arguments) == 2:
            return _number(call.arguments[:1]) is not None and _number(call.arguments[1:]) in _READ_ONLY_BUFFERS
        if not name.startswith("llvm.genx.GenISA.RuntimeValue"):
            return False
        buffer, access = _number(call.bundle("resTy")), call.bundle("accessTy")
        if _number(call.bundle("resID")) is None or buffer is None:
            return False
        return buffer in _READ_ONLY_BUFFERS if access is None else _number(access) == _READ_ACCESS

    @property
    def register_bits(self) -> int:
        return 32


def _number(values: list[Value] | None) -> int | None:
    first = values[0] if values else None
    return first.value if isinstance(first, ConstInt) else None

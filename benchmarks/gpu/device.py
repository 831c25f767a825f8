"""Running and timing PTX on an NVIDIA GPU, through the driver's own library."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

from benchmarks.gpu.launches import Launch
from harness.gpu import triple
from harness.machine.arguments import Arguments
from lodestore import ir

_MAJOR, _MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*


class DriverError(Exception):
    pass


class Result(NamedTuple):
    seconds: float
    memory: bytes


class _Buffer(NamedTuple):
    start: int
    data: bytes


class Device:
    """The first GPU. Raises OSError if there is no driver, and DriverError if it finds no GPU."""

    def __init__(self, library: str = "libcuda.so.1") -> None:
        self._driver = ctypes.CDLL(library)
        self._buffers: list[_Buffer] = []
        device, major, minor, context = c_int(), c_int(), c_int(), c_void_p()
        name = ctypes.create_string_buffer(256)
        self._call("cuInit", 0)
        self._call("cuDeviceGet", byref(device), 0)
        self._call("cuDeviceGetName", name, len(name), device)
        self._call("cuDeviceGetAttribute", byref(major), _MAJOR, device)
        self._call("cuDeviceGetAttribute", byref(minor), _MINOR, device)
        self._call("cuDevicePrimaryCtxRetain", byref(context), device)
        self._call("cuCtxSetCurrent", context)
        self.name = name.value.decode()
        self.capability = 10 * major.value + minor.value
        self._events = [c_void_p(), c_void_p()]
        for event in self._events:
            self._call("cuEventCreate", byref(event), 0)

    def _call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self._driver, function)(*arguments):
            name = c_char_p()
            self._driver.cuGetErrorName(status, byref(name))
            raise DriverError(f"{function}: {name.value.decode() if name.value else status}")

    def allocate(self, name: str, kind: str, data: bytearray, align: int) -> _Buffer:
        """As the executor's memory does, so that arguments are laid out by the same code."""
        address = c_uint64()
        self._call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
        self._buffers.append(_Buffer(address.value, bytes(data)))
        return self._buffers[-1]

    def race(self, builds: Sequence[str], kernel: ir.Function, launch: Launch, rounds: int = 20) -> list[Result]:
        """Each build's best time and the memory that it leaves. They take turns, from the same start."""
        modules, functions = [c_void_p() for _ in builds], [c_void_p() for _ in builds]
        for ptx, module, function in zip(builds, modules, functions, strict=True):
            self._call("cuModuleLoadData", byref(module), ptx.encode())
            self._call("cuModuleGetFunction", byref(function), module, kernel.name.encode())
        values = [ctypes.create_string_buffer(value) for value in self._parameters(kernel, launch.arguments)]
        parameters = (c_void_p * len(values))(*map(ctypes.addressof, values))
        memories = []
        for function in functions:
            self._time(function, launch, parameters)
            memories.append(b"".join(map(self._download, self._buffers)))
        times = [[self._time(function, launch, parameters) for function in functions] for _ in range(rounds)]
        while self._buffers:
            self._call("cuMemFree_v2", c_uint64(self._buffers.pop().start))
        for module in modules:
            self._call("cuModuleUnload", module)
        return [Result(min(turn[i] for turn in times), memory) for i, memory in enumerate(memories)]

    def _parameters(self, kernel: ir.Function, values: list[Any]) -> list[bytes]:
        arguments = Arguments(self, 8)  # type: ignore[arg-type]
        packed = []
        for parameter, value in zip(kernel.arguments, values, strict=True):
            if parameter.type.space >= 0 and not parameter.attributes.has("byval"):
                packed.append(arguments.address(value, "").to_bytes(8, "little"))
            else:
                packed.append(bytes(arguments.pack(value, "")[0]))
        return packed

    def _time(self, function: c_void_p, launch: Launch, parameters: Any) -> float:
        for buffer in self._buffers:
            self._call("cuMemcpyHtoD_v2", c_uint64(buffer.start), buffer.data, c_size_t(len(buffer.data)))
        (start, end), milliseconds = self._events, c_float()
        shape = (*triple(launch.grid), *triple(launch.block), launch.shared_bytes)
        self._call("cuEventRecord", start, None)
        self._call("cuLaunchKernel", function, *shape, None, parameters, None)
        self._call("cuEventRecord", end, None)
        self._call("cuEventSynchronize", end)
        self._call("cuEventElapsedTime", byref(milliseconds), start, end)
        return milliseconds.value / 1000

    def _download(self, buffer: _Buffer) -> bytes:
        data = ctypes.create_string_buffer(len(buffer.data))
        self._call("cuMemcpyDtoH_v2", data, c_uint64(buffer.start), c_size_t(len(data)))
        return data.raw

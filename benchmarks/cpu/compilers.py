"""The compilers that are compared. Each turns a kernel into `bind(arguments) -> call`."""

import ctypes
import functools
import subprocess
import tempfile
import time
from pathlib import Path

import numba
import numpy as np

import lodestore
import lodestore.numba

CLANG = ["clang-22", "-march=native", "-fPIC"]
# `clang -O1` would do for both steps, but it marks every loop as never to be unrolled.
FRONT_END = [*CLANG, "-O3", "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm"]
CLEAN_UP = ["opt-22", "-O1", "-disable-loop-unrolling", "-S"]
POLLY = ["-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine"]
C_SOURCE = Path(__file__).with_name("kernels.c")


class NumbaCompilers:
    baseline, rival = "numba", "fastmath"

    def __init__(self):
        self._decorators = {
            "lodestore": lodestore.numba.njit,
            "numba": numba.njit,
            "fastmath": numba.njit(fastmath=True),
        }

    def _compile(self, variant, kernel):
        dispatcher = self._decorators[variant](kernel.function)
        dispatcher.compile(tuple(numba.typeof(argument) for argument in kernel.inputs("tiny")))
        return dispatcher

    def build(self, variant, name, kernel):
        dispatcher = self._compile(variant, kernel)
        return lambda arguments: functools.partial(dispatcher, *arguments)

    def compile_time_ratio(self, kernel):
        """Call after `build`, so that neither side pays for Numba's start-up or its shared helpers."""
        best = {}
        for variant in ("lodestore", "numba") * 2:
            start = time.thread_time()
            self._compile(variant, kernel)
            best[variant] = min(best.get(variant, np.inf), time.thread_time() - start)
        return best["lodestore"] / best["numba"]


class CCompilers:
    baseline, rival = "clang", "polly"

    def __init__(self):
        self._libraries = {}

    def build(self, variant, name, kernel):
        if variant not in self._libraries:
            with tempfile.TemporaryDirectory() as directory:
                self._libraries[variant] = _compile_c(variant, Path(directory))
        function = self._libraries[variant][name]
        function.restype = None
        return lambda arguments: functools.partial(function, *map(_to_c, arguments))


def _compile_c(variant, folder):
    source, library = C_SOURCE, folder / f"{variant}.so"
    if variant == "lodestore":
        source = folder / "kernels.ll"
        subprocess.run([*FRONT_END, C_SOURCE, "-o", folder / "raw.bc"], check=True)
        subprocess.run([*CLEAN_UP, folder / "raw.bc", "-o", source], check=True)
        module = lodestore.load(source)
        lodestore.optimize(module)
        source.write_text(str(module))
    flags = POLLY if variant == "polly" else []
    subprocess.run([*CLANG, "-O3", *flags, "-shared", source, "-o", library], check=True)
    return ctypes.CDLL(library)


def _to_c(argument):
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data_as(ctypes.c_void_p)
    return ctypes.c_double(argument) if isinstance(argument, float) else ctypes.c_int(argument)

"""What the tests share: finding tools and data, optimizing text, and asking LLVM."""

import ctypes
import functools
import os
import shutil
import subprocess
from pathlib import Path

import llvmlite.binding as llvm
import pytest

import lodestore

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
#: Kept for good: in the cycle of a ctypes function, the collector could free an engine's context first and crash.
_ENGINES = []


def missing(reason):
    """Skip the test; in CI, which installs everything, fail it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def tool(name):
    """The path of a program such as `clang-22`, or the test is skipped."""
    return shutil.which(name) or missing(f"{name} is not installed")


def shared(relative):
    """A path under the `shared` folder beside the checkout, or the test is skipped."""
    path = SHARED / relative
    return path if path.exists() else missing(f"../shared/{relative} is not there")


def run_tool(name, *arguments, stdin=""):
    """The standard output of a program, which must succeed."""
    done = subprocess.run(
        [tool(name), *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_with_llvm(text):
    """LLVM's verifier as a second judge. It reads typed pointers as opaque ones, which our own does not."""
    module = llvm.parse_assembly(text, llvm.create_context())
    try:
        module.verify()
    except RuntimeError:
        module.close()  # in the traceback's cycle, the collector could free its context first and crash
        raise
    return module


def optimized(text, passes=None, target=None, **options):
    """The output text and the report, with both verifiers satisfied."""
    module = lodestore.parse(text)
    report = lodestore.optimize(module, passes, target, verify=True, **options)
    output = str(module)
    lodestore.parse(output, "<output>")
    check_with_llvm(output)
    return output, report


@functools.cache
def _initialize_llvm():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()


def jit(text, name, result, *parameters):
    """The function `name`, compiled for this machine without optimization, given its ctypes signature."""
    _initialize_llvm()
    module = check_with_llvm(text)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    module.triple = machine.triple
    module.data_layout = module.data_layout or str(machine.target_data)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    function = ctypes.CFUNCTYPE(result, *parameters)(engine.get_function_address(name))
    _ENGINES.append(engine)
    return function


def applied(dispatcher):
    """The rewrites made in a Numba function that has been compiled once."""
    from lodestore.numba import optimizations

    (runs,) = optimizations(dispatcher).values()
    return runs[0].report.applied


def outcome_in_arena(function, shapes, starts, size):
    """What a kernel raises and leaves in memory, given matrices that may overlap."""
    import numpy as np

    arena = np.random.default_rng(0).random(size)
    arrays = [arena[start:][: n * m].reshape(n, m) for (n, m), start in zip(shapes, starts, strict=True)]
    try:
        function(*arrays)
    except ValueError as error:
        # Further lines name whichever file Numba lowered last.
        return str(error).splitlines()[0], arena.tobytes()
    return "returned", arena.tobytes()

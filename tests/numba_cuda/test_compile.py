"""`compile_ptx`, `compile` and `lodestore run`, none of which needs a device."""

import inspect
import re
from statistics import geometric_mean

import pytest
from numba import cuda, float32, int64, void

from benchmarks.numba_cuda import sass
from benchmarks.numba_cuda.kernels import CASES, M, V, rowsum
from lodestore import numba_cuda
from lodestore.numba_cuda import library
from tests.numba_cpu.test_run import run

pytestmark = pytest.mark.filterwarnings("error::lodestore.numba_cuda.FallbackWarning")

SM_90 = (9, 0)


def _gain(name, cc=SM_90, output="ptx"):
    case = CASES[name]
    codes = [
        each.compile(case.function, void(*case.signature), **_kernel(cc, output))[0] for each in (cuda, numba_cuda)
    ]
    stock, ours = (sass.per_iteration(sass.assemble(code, cc), case.marker, case.per_iteration) for code in codes)
    return stock / ours


def _kernel(cc, output):
    return {"cc": cc, "output": output, "device": False, "abi": "numba"}


@pytest.mark.parametrize("name", ["jit", "compile", "compile_ptx"])
def test_signatures_are_numba_cudas(name):
    assert inspect.signature(getattr(numba_cuda, name)) == inspect.signature(getattr(cuda, name))


@pytest.mark.parametrize(("cc", "output"), [((7, 5), "ptx"), ((8, 0), "ltoir"), ((10, 0), "ptx"), ((10, 0), "ltoir")])
def test_architectures_and_routes(cc, output):
    assert _gain("rowsum", cc, output) > 2.5


def test_inner_loops_are_shorter(driver):
    gains = [_gain(name) for name in ("matmul", "spmv", "saxpy", "kmeans_assign")]
    assert min(gains) >= 1
    assert geometric_mean(gains) > 2.5


def test_the_no_alias_build_keeps_sums_in_registers(driver):
    case = CASES["spmv"]
    listing = sass.disassemble(numba_cuda.jit(case.function).compile(case.signature).no_alias_library.get_cubin())
    opcodes = [inst.split()[0] for body, _ in sass.loops(listing) for inst in body]
    assert {opcode for opcode in opcodes if opcode.startswith(("LDG", "STG"))} == {"LDG.E.CONSTANT"}


def test_line_information_survives_inlining(driver):
    @cuda.jit(device=True, lineinfo=True)
    def twice(x, k):
        return x[k] + x[k]

    def kernel(x):
        for k in range(1, len(x)):
            x[k - 1] = twice(x, k)

    ptx = numba_cuda.compile_ptx(kernel, (V,), cc=SM_90, lineinfo=True)[0]
    lines = inspect.findsource(kernel)[0]
    located = {lines[int(number) - 1].strip() for number in re.findall(r"\.loc\s+\d+ (\d+)", ptx)}
    assert {"return x[k] + x[k]", "x[k - 1] = twice(x, k)"} <= located


@pytest.mark.parametrize("abi", ["c", "numba"])
def test_a_device_function_keeps_its_interface(abi):
    def halves(x, n):
        for _ in range(n):
            x /= float32(2)
        return x

    (stock, stock_type), (ours, our_type) = (
        each.compile_ptx(halves, (float32, int64), cc=SM_90, device=True, abi=abi) for each in (cuda, numba_cuda)
    )
    assert stock_type == our_type
    assert re.findall(r"\.visible \.func|\.param \.\w+", stock) == re.findall(r"\.visible \.func|\.param \.\w+", ours)


@pytest.mark.parametrize("fault", [lambda text: 1 / 0, lambda text: text + "not IR"])
def test_a_fault_of_ours_gives_a_warning_and_stock_code(fault, monkeypatch):
    def faulty(name, text, *_):
        return library.Build(numba_cuda.Optimization(name, text, fault(text), None))

    monkeypatch.setattr(library, "optimize_nvvm", faulty)
    with pytest.warns(numba_cuda.FallbackWarning, match="internal error"):
        ptx = numba_cuda.compile_ptx(rowsum, void(M, V), cc=SM_90)[0]
    assert ptx.count("\n") == cuda.compile_ptx(rowsum, void(M, V), cc=SM_90)[0].count("\n")


def test_code_that_the_linker_rejects_gives_way_to_stock_code(driver):
    kernel = numba_cuda.jit(rowsum, lto=False).compile((M, V))
    kernel.library._ptx_cache[(9, 0, "a")] = ["not PTX"]
    with pytest.warns(numba_cuda.FallbackWarning, match="internal error"):
        assert kernel.library.get_cubin()
    assert kernel.library.llvm_strs == kernel._stock.llvm_strs


PROGRAM = """
from numba import cuda, float32

def clear(x):
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        x[i] = 0

print(cuda.compile_ptx(clear, (float32[::1],), cc=(9, 0))[0])
"""


def test_lodestore_run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    result = run(tmp_path, "program.py")
    assert result.stderr == ""
    assert "div.u64" in result.stdout
    assert "div.s64" not in result.stdout

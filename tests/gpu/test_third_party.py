"""The goals on LLVM's and Intel's test files, and what LLVM's back ends make of our output."""

import re
import subprocess
import sys

import pytest

import lodestore
from benchmarks.beside_opt import no_worse
from benchmarks.gpu import builds, llvm_tests
from benchmarks.gpu.counts import count_ptx
from tests.support import missing, optimized, run_tool, shared, tool

VOLATILE = """target triple = "amdgcn-amd-amdhsa"
define void @f(ptr addrspace(1) %global, i32 %value) {
  %p = addrspacecast ptr addrspace(1) %global to ptr
  %old = load volatile i32, ptr %p
  store volatile i32 %value, ptr %p
  ret void
}
"""
LIBDEVICE = """#include "prelude.h"
extern "C" __device__ void __nv_sincosf(float, float *, float *);
KERNEL k(const float *__restrict__ x, float **rows) {
  float sine, cosine;
  __nv_sincosf(x[GID], &sine, &cosine);
  rows[GID & 1][GID] = sine * cosine;
}
"""
GUARDED = """target triple = "nvptx64-nvidia-cuda"
define i32 @f(ptr noundef align 4 dereferenceable(4) %p) {
  %is = call i1 @llvm.nvvm.isspacep.shared(ptr %p)
  br i1 %is, label %shared, label %other
shared:
  %value = load i32, ptr %p
  ret i32 %value
other:
  ret i32 0
}
declare i1 @llvm.nvvm.isspacep.shared(ptr)
"""


def test_no_more_generic_accesses_than_llvm_leaves():
    tool("opt-22")
    results = llvm_tests.measure_all(shared("public/llvm-21.1.8"))
    assert len(results) > 20
    assert no_worse(results) >= 0.9 * len(results)


def test_intels_generic_address_tests():
    before, after = map(sum, zip(*llvm_tests.measure_intel(shared("public/igc")).values(), strict=True))
    assert after <= before / 4  # most of these are in functions that other modules can call


def test_intels_read_only_load_is_marked():
    text = shared("public/igc/IGC/Compiler/tests/MarkReadOnlyLoad/basic.ll").read_text()
    assert re.search(r"^  %1 = load .*!invariant.load", optimized(text, target="spir")[0], re.MULTILINE)


@pytest.mark.parametrize("cpu", ["gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"])
def test_a_volatile_access_keeps_its_cache_bits_on_amdgpu(cpu):
    def accesses(text):
        assembly = run_tool("llc-22", f"-mcpu={cpu}", stdin=text)
        lines = re.findall(r"^\s*(?:flat|global)_(load|store)(.*)\n\s*(s_wait)", assembly, re.MULTILINE)
        return [(kind, re.findall(r"[gds]lc|sc[01]|scope:\w+", rest)) for kind, rest, _ in lines]

    after = optimized(VOLATILE)[0]
    assert after.count("volatile i32, ptr addrspace(1)") == 1
    assert len(accesses(after)) == 2
    assert accesses(after) == accesses(VOLATILE)


def test_llvm_keeps_a_load_behind_the_test_of_its_space():
    final = run_tool("opt-22", "-O3", "-S", stdin=optimized(GUARDED)[0])
    assert final.index("br i1") < final.index("load i32, ptr addrspace(3)")


def test_emitted_ptx_has_libdevice_and_assembles(tmp_path):
    tool("clang-22")
    if not builds.find_tool("ptxas"):
        missing("ptxas is not installed")
    source, kernel = tmp_path / "k.cu", tmp_path / "k.ll"
    source.write_text(LIBDEVICE)
    kernel.write_text(builds.front_end(source, "nvptx", options=f"-O3 -I{builds.KERNELS}"))
    command = [sys.executable, "-m", lodestore.__name__, "opt", kernel, "--emit", "asm"]
    ptx = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    counts = count_ptx(ptx, builds.assemble(ptx))
    assert ".extern" not in ptx
    assert (counts.generic, counts.read_only > 0) == (0, True)

"""`skew-loops` on generated C recurrences, on each kind of vector unit, and beside memory that must not be touched."""

import subprocess
from pathlib import Path

import pytest

import lodestore
from harness.nests import c_nests, recurrences
from lodestore.rewrite.jam.wave_lanes import Front
from lodestore.targets import find_target
from tests.support import optimized, run_tool, tool

FILES = Path(__file__).parent / "files/skew-loops"


def generated(seeds):
    tool("clang-22")
    return c_nests.check(seeds, 12, recurrences.CWriter, recurrences.LONGER)


def test_generated_recurrences_keep_their_results():
    failures, counts = generated(range(25))
    assert not failures
    assert counts["wavefront"] >= 4


@pytest.mark.patches
def test_the_fuzzer_catches_an_ignored_range(monkeypatch):
    monkeypatch.setattr(Front, "_test", lambda front, value: None)
    assert generated([10])[0]


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "instruction"),
    [
        ("x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2", "vpminsd\t%ymm"),
        ("x86_64-unknown-linux-gnu", "znver4", "+avx,+avx512vl", "vpminsd\t%ymm"),
        ("aarch64-unknown-linux-gnu", "generic", "", "smin\tv"),
    ],
)
def test_narrow_lanes_reach_each_vector_unit(triple, cpu, features, instruction):
    output, _ = optimized((FILES / "path_sum.ll").read_text(), "skew-loops", find_target(triple, cpu, features))
    assert instruction in run_tool("llc-22", f"-mtriple={triple}", f"-mcpu={cpu}", stdin=output)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("sometimes", "irregular-table"),
        ("last_column", "carried-dependence"),
        ("running_maximum", "carried-value"),
        ("swapped_overlap", "may-overlap"),
    ],
)
def test_a_refusal_gives_its_reason(name, reason):
    report = lodestore.optimize(lodestore.load(FILES / f"refuse_{name}.ll"), "skew-loops", cpu="haswell")
    assert [remark.reason for remark in report.missed] == [reason]


NO_ROW_ABOVE = """
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) void fill(int *restrict t, const int *restrict a, long n, long m) {
    for (long i = 0; i < n; i++)
        for (long j = 1; j < m; j++)
            if (a[i] < a[j]) t[i * m + j] = (t[(i - 1) * m + j] ^ t[(i - 1) * m + j - 1]) + t[i * m + j - 1];
            else t[i * m + j] = ((t[i * m + j - 1] ^ a[j]) + a[i]) & 1023;
}

int main(void) {
    enum { N = 200 };
    static int a[N];
    long page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(0, page + sizeof(int[N][N]), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < N; i++) a[i] = 6 - i % 7;
    if (mprotect(memory, page, PROT_NONE)) return 1;
    fill((int *)(memory + page), a, N + (page < 0), N + (page < 0));
}
"""


def test_a_row_that_the_program_never_reads_is_not_read(tmp_path):
    """Only the data keep the first row from looking at the one above, where there is no memory."""
    flags = ["-O1", "-march=native", "-fno-pic", "-fwrapv"]
    module = lodestore.parse(run_tool("clang-22", *flags, "-S", "-emit-llvm", "-xc", "-", "-o-", stdin=NO_ROW_ABOVE))
    assert "wavefront" in [remark.reason for remark in lodestore.optimize(module).applied]
    run_tool("clang-22", *flags, "-no-pie", "-xir", "-", "-o", tmp_path / "fill", stdin=str(module))
    assert subprocess.run([tmp_path / "fill"], check=False).returncode == 0

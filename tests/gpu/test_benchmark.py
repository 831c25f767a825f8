"""The benchmark's counting, and its timing against a stand-in for the driver."""

import ctypes
from pathlib import Path

import pytest

from benchmarks.gpu import __main__ as benchmark
from benchmarks.gpu import builds, cccl
from benchmarks.gpu.counts import Counts, count_kernels
from benchmarks.gpu.device import Device, DriverError
from tests.support import missing, run_tool, tool

PTX = """
.func (.param .b32 result) helper(.param .b64 p);
.visible .entry first(.param .u64 p) .maxntid 32
{
	.local .align 4 .b8 __local_depot0[16];
	ld.param.u64 %rd1, [p];
	@%p1 st.volatile.b32 [%rd1], 0;
	{ call.uni (r), helper, (p); }
}
.func (.param .b32 result) helper(.param .b64 p)
{
	atom.add.u32 %r1, [%rd1], 1;
	ld.shared::cta.b32 %r1, [%rd1];
	st.local.b32 [%rd1], 0;
}
.entry second()
{
	ld.global.nc.b32 %r1, [%rd1];
}
"""


@pytest.fixture
def toolkit():
    tool("clang-22")
    return cccl.find_toolkit() or missing("the CUDA toolkit is not installed")


def test_a_kernel_is_counted_with_its_callees():
    report = "Function properties for helper\n    8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads"
    counts = count_kernels(PTX, report)
    assert counts == {"first": Counts(generic=2, local=1, stack=16, spills=4), "second": Counts(read_only=1)}
    assert counts["first"].worse_than(Counts(generic=2, stack=8)) == ["stack 8 -> 16", "spills 0 -> 4"]


def test_the_table_shows_a_build_that_fails(toolkit, capsys):
    benchmark.print_counts({source.stem: benchmark.count_builds(source) for source in builds.sources("g08*")})
    (line,) = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("g08")]
    assert (line[1], line[3]) == ("-", "0")


def test_builds_are_run_compared_and_timed(toolkit, tmp_path, capsys):
    library = str(tmp_path / "driver.so")
    run_tool("clang-22", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("driver.c"))
    device, driver = Device(library), ctypes.CDLL(library)
    for wrong, verdict in ((1e-5, "close"), (1, "DIFFER")):
        ctypes.c_float.in_dll(driver, "wrong").value = wrong
        assert benchmark.print_times(builds.sources("e10*"), device, large=False) == (verdict == "close")
        assert capsys.readouterr().out.split()[-7:] == ["1000", "|", "1.00", "same", "|", "2.00", verdict]
    assert ctypes.c_int.in_dll(driver, "live").value == 0
    with pytest.raises(DriverError, match="cuMemAlloc_v2: CUDA_ERROR_INVALID_VALUE"):
        device.allocate("empty", "global", bytearray(), 1)

"""The CPU benchmark runs, and notices a changed bit."""

import numpy as np
import pytest

pytest.importorskip("numba")

from benchmarks.cpu import c_inputs
from benchmarks.cpu.__main__ import main
from benchmarks.cpu.compilers import CCompilers
from benchmarks.cpu.measure import measure
from tests.support import tool


def test_numba_table_and_plot(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    plot = tmp_path / "plot.svg"
    assert main(["--suite", "tuning", "--kernels", "mvt", "--budget", "0.01", "--plot", str(plot)]) == 0
    assert "| mvt" in capsys.readouterr().out
    assert "mvt" in plot.read_text()


def test_c_kernels_keep_their_bits():
    tool("clang-22")
    tool("opt-22")
    compilers = CCompilers()
    for name, kernel in c_inputs.KERNELS.items():
        builds = {variant: compilers.build(variant, name, kernel) for variant in ("lodestore", "clang")}
        for size in ("tiny", "resident"):
            _, digests = measure(builds, kernel.inputs(size), batch=1, budget=1e-6)
            assert digests["lodestore"] == digests["clang"], (name, size)


def test_one_changed_bit_shows():
    builds = {zero: lambda arguments, zero=zero: lambda: arguments[0].fill(float(zero)) for zero in ("0", "-0")}
    _, digests = measure(builds, [np.ones(3)], batch=1, budget=1e-4)
    assert digests["0"] != digests["-0"]

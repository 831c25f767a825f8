"""Generated C nests before and after the default pipeline, and the choices made for each kind of vector unit."""

from pathlib import Path

import pytest

import lodestore
from harness.nests import c_nests
from lodestore.analysis.nests import plan
from lodestore.targets import find_target
from tests.support import optimized, run_tool, tool

COLUMN_SUMS = (Path(__file__).parent / "files/jam-loops/column_sums.ll").read_text()


def test_generated_nests_keep_their_results():
    tool("clang-22")
    failures, counts = c_nests.check(range(260, 300), case_count=20)
    assert not failures
    assert counts["lanes"] and counts["rows"]


@pytest.mark.patches
def test_the_fuzzer_catches_an_ignored_dependence(monkeypatch):
    tool("clang-22")
    monkeypatch.setattr(plan, "check_order", lambda nest, schedule: {})
    assert c_nests.check(range(20), case_count=20)[0]


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "instruction"),
    [
        ("x86_64-unknown-linux-gnu", "x86-64", "", "addpd"),
        ("x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2", "%ymm"),
        ("x86_64-unknown-linux-gnu", "znver4", "+avx,+avx512vl", "%zmm"),
        ("aarch64-unknown-linux-gnu", "generic", "", ".2d"),
    ],
)
def test_lanes_reach_each_vector_unit(triple, cpu, features, instruction):
    output, _ = optimized(COLUMN_SUMS, "jam-loops", find_target(triple, cpu, features))
    assert instruction in run_tool("llc-22", f"-mtriple={triple}", f"-mcpu={cpu}", stdin=output)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("diagonal", "carried-dependence"),
        ("overlap", "may-overlap"),
        ("volatile", "volatile-or-atomic"),
        ("unknown_extent", "unknown-extent"),
        ("one_sum", "carried-value"),
    ],
)
def test_a_refusal_gives_its_reason(name, reason):
    module = lodestore.load(Path(__file__).parent / f"files/jam-loops/refuse_{name}.ll")
    assert [remark.reason for remark in lodestore.optimize(module, "jam-loops").missed] == [reason]

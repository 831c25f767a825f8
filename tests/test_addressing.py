"""loop-reduce and address-modes: the same results on hostile loops, and fewer instructions on real ones."""

import re
from collections import Counter

import pytest

import lodestore
from benchmarks.embedded import loops as benchmark
from benchmarks.embedded.runner import CHIPS
from harness.cases import defined_runs
from harness.machine.interpreter import Interpreter, difference
from tests.analysis import wild_loops
from tests.support import ROOT, optimized, tool

TARGETS = ["arm", "mips", "x86", "aarch64", "nvptx", "amdgpu"]


def check_wild_loop(seed):
    """How often each rewrite was made in a program that then ran as before."""
    text, inputs = wild_loops.generate(seed)
    if seed % 3 == 0:
        # Poison for half of the inputs, which the original may or may not get away with.
        text = re.sub(r"(i\d+) %c\) {\nentry:", r"\1 %odd) {\nentry:\n  %c = lshr exact \1 %odd, 1", text)
    module = lodestore.parse(text)
    passes = "address-modes" if seed % 5 == 0 else benchmark.PASSES
    report = lodestore.optimize(module, passes, TARGETS[seed // 3 % len(TARGETS)], verify=True)
    made = Counter(remark.reason for remark in report.remarks if remark.applied)
    interpreter = Interpreter(module)
    runs = defined_runs(text, "f", inputs) if made else []
    for arguments, before in runs:
        assert difference(before, interpreter.run(module.function("f"), arguments)) is None, seed
    return made if runs else Counter()


def test_loops_that_wrap_and_hold_poison_run_as_before():
    made = sum(map(check_wild_loop, range(300)), Counter())
    assert made["stepped"] > 50
    assert made["offset-folded"] > 5


@pytest.mark.parametrize("chip", ["m4", "mips"])
def test_held_out_loops_come_within_5_percent_of_llvm(chip):
    for program in ("clang-22", "llc-22", "ld.lld-22"):
        tool(program)
    counts = benchmark.measure(benchmark.SETS["held-out"], CHIPS[chip], "s")
    assert len(counts) >= 15
    assert benchmark.ratio(counts, "ours") < 1.05 < benchmark.ratio(counts, "neither")


@pytest.mark.parametrize("name", ["loop-reduce", "address-modes"])
def test_refusals_give_their_reasons(name):
    checked = 0
    for path in sorted((ROOT / "tests/files" / name).glob("refuse*.ll")):
        text = path.read_text()
        expected = re.findall(r"^; REASON: (\S+)", text, re.MULTILINE)
        assert set(expected) <= {remark.reason for remark in optimized(text, name)[1].remarks}, path.name
        checked += len(expected)
    assert checked >= 3

"""type-promotion: the same results on every input, and fewer instructions on real chips."""

import re
from statistics import geometric_mean

import pytest

from benchmarks.embedded.narrow import measure
from benchmarks.embedded.runner import CHIPS
from harness import cases
from harness.check import check
from harness.generator import narrow
from lodestore.passes import type_promotion
from tests.support import ROOT, optimized, tool

FOLDER = ROOT / "tests" / "files" / "type-promotion"
PASSES = ["type-promotion"]
OF_TWO_BYTES = [
    (stem, name)
    for stem in ("trees", "loops")
    for name in re.findall(r"^define i32 @(\w+)\(i8", (FOLDER / f"{stem}.ll").read_text(), re.MULTILINE)
]


@pytest.mark.parametrize(("stem", "name"), OF_TWO_BYTES)
def test_file_tests_are_promoted_and_right_on_all_inputs(stem, name):
    text = (FOLDER / f"{stem}.ll").read_text()
    for other_stem, other in OF_TWO_BYTES:
        if other_stem == stem and other != name:
            text = re.sub(rf"^define i32 @{other}\(.*?^}}", "", text, flags=re.MULTILINE | re.DOTALL)
    text = text.replace(f"@{name}(", f"@{narrow.TREE}(")
    assert any(f"@{narrow.TREE}:" in repr(remark) for remark in optimized(text, PASSES)[1].applied)
    assert check(cases.exhaustive(name, text + narrow.DRIVER), PASSES).failure is None


@pytest.mark.patches
@pytest.mark.parametrize(("target", "first_seed"), [("arm", 0), ("mips", 25)])
def test_trees_are_right_on_all_inputs_even_where_promotion_does_not_pay(target, first_seed, monkeypatch):
    monkeypatch.setattr(type_promotion, "_LEAST_GAIN", -1e9)
    monkeypatch.setattr(type_promotion, "_LEAST_SHARE", -1e9)
    outcomes = [check(cases.narrow_tree(first_seed + seed, target), PASSES) for seed in range(25)]
    assert [str(outcome.failure) for outcome in outcomes if outcome.failure] == []
    assert sum(any(outcome.rewrites.values()) for outcome in outcomes) >= 20


def test_refusals_say_why():
    _, report = optimized((FOLDER / "refuse.ll").read_text(), PASSES)
    assert [remark.reason for remark in report.missed] == ["not-profitable", "no-place-for-cast", "left-to-back-end"]


@pytest.mark.parametrize(("chip", "level", "goal"), [("m4", "s", 0.9), ("m0", "s", 0.9), ("m4", "2", 0.95)])
def test_fewer_instructions_are_executed(chip, level, goal):
    for program in ("clang-22", "llc-22", "ld.lld-22"):
        tool(program)
    rows = [row for routines in ("narrow", "firmware") for row in measure(routines, CHIPS[chip], level)]
    assert [name for name, before, after in rows if after > 1.03 * before] == []
    assert geometric_mean(after / before for _, before, after in rows) < goal

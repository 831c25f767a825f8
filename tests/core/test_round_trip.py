"""Untouched text comes back byte for byte, and LLVM reads a reprint as it reads the original."""

import pytest

from harness.roundtrip import INVALID, PASSED, outcome
from tests.support import ROOT, run_tool, shared, tool

CPP = """
#include <map>
#include <stdexcept>
#include <string>
struct Shape { virtual ~Shape(); virtual double area() const = 0; };
thread_local int depth;
double total(const std::map<std::string, Shape *> &shapes) {
    double sum = 0;
    for (auto &[name, shape] : shapes)
        try { sum += shape->area(); } catch (const std::range_error &) { ++depth; throw std::logic_error(name); }
    return sum;
}
"""
COMPUTED_GOTO = """
int run(const unsigned char *code) {
    static void *table[] = {&&stop, &&step};
    int count = 0;
    goto *table[*code];
step: count++; goto *table[*++code];
stop: __asm__ goto("" :::: step); return count;
}
"""


@pytest.fixture(autouse=True)
def _judges():
    tool("opt-22"), tool("opt-14")


@pytest.mark.parametrize(
    ("language", "source", "flags"),
    [("c++", CPP, "-O0"), ("c++", CPP, "-O2 -g"), ("c", COMPUTED_GOTO, "-O0 -g"), ("c", COMPUTED_GOTO, "-O2")],
    ids=["c++ -O0", "c++ -O2 -g", "goto -O0 -g", "goto -O2"],
)
def test_what_clang_emits(tmp_path, language, source, flags):
    path = tmp_path / "a.ll"
    run_tool("clang-22", "-x", language, *flags.split(), "-S", "-emit-llvm", "-", "-o", path, stdin=source)
    assert outcome(path) == PASSED


def test_the_traps():
    assert {outcome(path) for path in (ROOT / "tests/traps").glob("*.ll")} == {PASSED}


@pytest.mark.parametrize("version", ["llvm-14.0.6", "llvm-21.1.8"])
def test_a_slice_of_llvms_own_tests(version):
    paths = sorted(shared(f"public/{version}").rglob("*.ll"))[::9]
    results = {str(path): outcome(path) for path in paths}
    assert {path: result for path, result in results.items() if result not in (PASSED, INVALID)} == {}
    assert list(results.values()).count(PASSED) > len(paths) * 0.7

"""Nests on which `jam-loops` has gone wrong, or easily could."""

import ctypes
import re
from types import SimpleNamespace

import numpy as np
import pytest

from lodestore.analysis.nests import plan
from lodestore.targets import find_target
from tests.support import jit, optimized, run_tool

X86 = find_target("x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2")
SIZE = 64 * 64
PRELUDE = f"""
__attribute__((noinline)) static int quotient(int a, int b) {{ return a / b; }}
double cbrt(double);
#define COLUMN double s = 0; for (long k = 0; k < n; k++) s += A[k * 64 + j];
#define SIZED(p) __builtin_assume_dereferenceable(p, {8 * SIZE});
#define SIZES SIZED(A) SIZED(B) SIZED(out) SIZED(ints)
#define FAIL_IF(c) if (__builtin_expect(c, 0)) return 1;
int f(double *restrict A, double *restrict B, double *restrict out, int *restrict ints, long n) {{
"""


def compiled(body, *extra):
    """Not by -O1, which drops the stated sizes."""
    flags = ["-O1", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"]
    flags += ["-fno-math-errno", "-ffp-contract=off", "-S", "-emit-llvm", *extra]
    raw = run_tool("clang-22", *flags, "-xc", "-", "-o", "-", stdin=PRELUDE + body + " return 0; }")
    passes = "function(sroa,lower-expect,early-cse,simplifycfg,loop(loop-rotate),simplifycfg),function-attrs"
    return run_tool("opt-22", "-S", f"-passes={passes}", stdin=raw)


def run(text, n):
    generator = np.random.default_rng(n)
    arrays = [generator.random(SIZE) for _ in range(3)] + [generator.integers(50, 99, SIZE, dtype=np.int32)]
    function = jit(text, "f", ctypes.c_int, *[ctypes.c_void_p] * 4, ctypes.c_long)
    return function(*[array.ctypes.data for array in arrays], n), [array.tobytes() for array in arrays]


def outcome(body, *flags):
    """What became of the outermost loop. The results must not change."""
    before = compiled(body, *flags)
    after, report = optimized(before, "jam-loops", X86)
    # Without the option, LLVM drops invalid debug information instead of failing.
    run_tool("opt-22", "-passes=verify", "-disable-auto-upgrade-debug-info", "-disable-output", stdin=after)
    for n in (3, 13, 37):
        assert run(after, n) == run(before, n)
    return (report.applied or report.missed[::-1])[0].reason


def test_a_tile_masks_both_arms_of_a_branch():
    body = """n &= 63; for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {
        double s = 0; for (long k = 0; k < n; k++) s += A[i * 64 + k] * B[k * 64 + j];
        if (s > n / 4) out[i * 64 + j] = s; else ints[i * 64 + j] = s; }"""
    assert outcome(body) == "tile"


@pytest.mark.parametrize(
    "rest",
    [
        "out[j] = s + __builtin_clz(ints[j]);",  # an operand that has to stay a constant
        "out[j] = __builtin_isnormal(s) ? s : 1;",
        "ints[j] = quotient(s, ints[j]);",  # would divide by zero if it were run again
    ],
)
def test_calls_in_lanes(rest):
    assert outcome(f"for (long j = 0; j < n; j++) {{ COLUMN {rest} }}") == "lanes"


def test_a_store_too_wide_for_a_lane_gets_none():
    assert outcome("for (long j = 0; j < n; j++) { COLUMN out[j] = s; if (s > 6) *(__int128 *)B = -1; }") != "lanes"


def test_an_offset_loaded_in_the_inner_loop():
    body = """for (long i = 0; i < n; i++) {
        double s = 0; for (long k = 0; k < n; k++) s += A[i * 64 + k + *ints];
        out[i] = s; }"""
    assert outcome(body) == "lanes"


@pytest.mark.parametrize(
    ("iteration", "expected"),
    [
        ("COLUMN out[j] = cbrt(s); FAIL_IF(s > 20) B[j] = s;", "lanes"),
        ("COLUMN if (s > 20) return 1; out[j] = s;", "lanes"),
        ("COLUMN FAIL_IF(s > 20) out[j] = s + B[j & 6];", "lanes"),
        ("COLUMN out[j] = s; if (s > 20) return 1; B[j] = s;", "lanes"),
        ("COLUMN if (n & 4) out[j] = s * 2; else s += out[j]; FAIL_IF(s > 20) B[j] = s;", "lanes"),
        ("COLUMN if (n & 4) s += out[j]; else out[j] = s * 2; FAIL_IF(s > 20) B[j] = s;", "lanes"),
        ("COLUMN s += quotient(9, ints[j]); FAIL_IF(s > 20) out[j] = s;", "early-exit"),
        ("COLUMN s += B[j * 1000 ^ 1]; FAIL_IF(j >= 2) out[j] = s;", "unknown-extent"),
        ("__builtin_assume(j < 40); COLUMN s += B[j * 100]; FAIL_IF(s > 20) out[j] = s;", "unknown-extent"),
    ],
)
def test_iterations_past_an_exit_do_no_harm(iteration, expected):
    assert outcome(f"SIZES for (long j = 0; j < n; j++) {{ {iteration} }}") == expected


@pytest.mark.parametrize("flags", [["-g"], ["-g", "-Xclang", "-fexperimental-assignment-tracking=forced"]])
@pytest.mark.parametrize(
    ("body", "way"),
    [
        ("for (long j = 0; j < n; j++) { COLUMN if (s > 6) ints[j] = 1; out[j] = cbrt(s); }", "lanes"),
        ("for (long j = 0; j < 32; j++) { COLUMN ints[j] = quotient(s, ints[j]); }", "lanes"),
        ("double t = 0; for (long j = 0; j < n; j++) { COLUMN t = t / 2 + s; } *out = t;", "lanes"),
        ("SIZES for (long j = 0; j < n; j++) { COLUMN out[j] = s; FAIL_IF(s > 20) B[j] = s; }", "lanes"),
        (
            """for (long i = 0; i < n; i++) {
            double s = 0; for (long k = 0; k < i; k++) s += A[i * 64 + k] * out[k];
            out[i] -= s; }""",
            "rows",
        ),
        (
            """n &= 63; for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) {
            double s = 0; for (long k = 0; k < n; k++) s += A[i * 64 + k] * B[k * 64 + j];
            out[i * 64 + j] = s; }""",
            "tile",
        ),
    ],
)
def test_debug_information(body, way, flags):
    assert outcome(body, *flags) == way


@pytest.mark.patches
def test_a_stencil_whose_guard_can_never_pass(monkeypatch):
    before = compiled("for (long j = 0; j < 1000; j++) out[j] = A[j] + A[j + 1] + B[(int)(n + j)];")
    before = re.sub(r".*load double.*", r"\g<0>, !alias.scope !900", before)
    before += '!900 = !{!901}\n!901 = distinct !{!901, !902}\n!902 = distinct !{!902, !"lodestore.guard"}\n'
    assert optimized(before, "jam-loops", X86)[1].applied
    monkeypatch.setattr(plan, "Tests", lambda guard: SimpleNamespace(is_feasible=False))
    assert optimized(before, "jam-loops", X86)[0] == before


HALVING = "for (double c = 1.0 / (1 - j); c > 1e-9; c /= 2) u = u / 3 + 1;"


@pytest.mark.parametrize(
    ("loops", "expected"),
    [
        (f"{HALVING} COLUMN u += s;", "early-exit"),
        ("if (A[j] != *A) for (double c = *B; c >= 0; c /= 2) u = u / 3 + 1; COLUMN u += s;", "early-exit"),
        (HALVING, "rows"),
    ],
)
def test_a_loop_that_would_never_end_past_an_exit(loops, expected):
    """The first iteration leaves, and the second would hang."""
    body = f"SIZES for (long j = 0; j < n; j++) {{ double u = 1; {loops} FAIL_IF(u > 1) out[j] = u; }}"
    assert outcome(body) == expected

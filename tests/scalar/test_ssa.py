"""Promotion on arbitrary control flow, and on the shapes that would make it quadratic."""

import ctypes
import random

import lodestore
from benchmarks import shapes
from lodestore.ir import DominatorTree
from lodestore.rewrite.ssa import SSABuilder
from tests.support import jit, optimized

SLOTS = 4


def random_flow(rng, name):
    """Blocks that jump anywhere, irreducibly too. They hash what they load, and stop after 40 steps."""
    count = rng.randrange(2, 14)
    lines = [f"define i32 @{name}(i32 %seed) {{", "%hash = alloca i32", "store i32 %seed, ptr %hash"]
    lines += ["%steps = alloca i32", "store i32 0, ptr %steps"]
    lines += [f"%s{k} = alloca i32\nstore i32 {k}, ptr %s{k}" for k in range(SLOTS)]
    lines.append("br label %b0")
    for b in range(count):
        lines.append(f"b{b}:\n%h{b} = load i32, ptr %hash\n%v{b} = load i32, ptr %s{rng.randrange(SLOTS)}")
        lines.append(f"%m{b} = mul i32 %h{b}, 1664525\n%n{b} = add i32 %m{b}, %v{b}\nstore i32 %n{b}, ptr %hash")
        if rng.random() < 0.4:
            lines.append(f"store i32 %m{b}, ptr %s{rng.randrange(SLOTS)}")
        onward = f"%b{b + 1}" if b + 1 < count else "%done"
        lines.append(f"%t{b} = load i32, ptr %steps\n%u{b} = add i32 %t{b}, 1\nstore i32 %u{b}, ptr %steps")
        lines.append(f"%early{b} = icmp ult i32 %t{b}, 40\n%top{b} = icmp slt i32 %n{b}, 0")
        lines.append(f"%c{b} = and i1 %early{b}, %top{b}")
        other = f"%b{rng.randrange(count)}" if rng.random() < 0.7 else onward
        lines.append(f"br i1 %c{b}, label {other}, label {onward}")
    return "\n".join([*lines, "done:", "%r = load i32, ptr %hash", "ret i32 %r", "}"])


def test_random_control_flow_gives_the_same_results():
    rng = random.Random(1)
    names = [f"f{k}" for k in range(150)]
    calls = [f"%r{k + 1} = call i32 @{name}(i32 %r{k})" for k, name in enumerate(names)]
    text = "\n".join([random_flow(rng, name) for name in names] + ["define i32 @all(i32 %r0) {", *calls])
    text += f"\nret i32 %r{len(names)}\n}}"
    output, _ = optimized(text, "sroa")
    assert "alloca" not in output
    before, after = (jit(each, "all", ctypes.c_int32, ctypes.c_int32) for each in (text, output))
    assert [before(seed) for seed in range(200)] == [after(seed) for seed in range(200)]


def test_frontiers_of_a_deep_nest_are_linear():
    (function,) = lodestore.parse(shapes.module("deep-loop-nest", 400, "x86")).definitions
    frontiers = SSABuilder(DominatorTree(function)).frontiers()
    assert sum(map(len, frontiers.values())) <= 2 * len(function.blocks)


def test_each_entry_of_a_wide_phi_is_replaced_in_its_place():
    cases = range(100)
    lines = ["define i32 @f(i32 %n) {", "%s = alloca i32", "switch i32 %n, label %c0 ["]
    lines += [*(f"i32 {k}, label %c{k}" for k in cases), "]"]
    lines += [f"c{k}:\n%v{k} = add i32 {k // 2}, 7\nstore i32 %v{k}, ptr %s\nbr label %end" for k in cases]
    output, _ = optimized("\n".join([*lines, "end:", "%r = load i32, ptr %s", "ret i32 %r", "}"]), "sroa,early-cse")
    assert all(f"[ {k // 2 + 7}, %c{k} ]" in output for k in cases)

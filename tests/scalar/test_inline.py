"""Calls that arrive with an inlined body are inlined in their turn."""

import ctypes

from tests.support import jit, optimized


def test_a_chain_with_shared_links_and_a_cycle_keeps_its_value():
    links = [
        f"define {'internal' if k % 7 else ''} i32 @g{k}(i32 %n) {{\n"
        f"  %a = call i32 @twice(i32 %n)\n  %b = call i32 @{f'g{k + 1}' if k < 19 else 'even'}(i32 %a)\n"
        f"  %c = add i32 %b, {k}\n  ret i32 %c\n}}"
        for k in range(20)
    ]
    cycle = [
        f"define internal i32 @{name}(i32 %n) {{\n  %done = icmp eq i32 %n, 0\n"
        "  br i1 %done, label %end, label %more\nmore:\n  %half = lshr i32 %n, 1\n"
        f"  %r = call i32 @{other}(i32 %half)\n  ret i32 %r\nend:\n  ret i32 {answer}\n}}"
        for name, other, answer in (("even", "odd", 1000), ("odd", "even", 2000))
    ]
    twice = "define internal i32 @twice(i32 %n) {\n  %r = shl i32 %n, 1\n  ret i32 %r\n}"
    output, _ = optimized("\n".join([*links, *cycle, twice]), "inline")
    assert "@twice" not in output
    assert "@g1(" not in output
    first = jit(output, "g0", ctypes.c_int32, ctypes.c_int32)
    assert [first(n) for n in range(3)] == [1190, 2190, 1190]

"""The Unicorn runner gives right results and exact counts."""

import pytest

from benchmarks.embedded.runner import CHIPS, Image, compile_c
from tests.support import tool

SOURCE = """
int mix(unsigned char *out, const unsigned char *in, int n, int a, int b, int c) {
  __builtin_memcpy(out, in, n);
  out[0] = (long long)a * b * c >> 32;
  return a / b + a % c;
}
#define SPIN(code) __attribute__((naked)) int spin(int n) { __asm__(code); }
#ifdef __thumb2__
SPIN("1: subs r0, #1; it eq; addeq.w r1, r1, #256; bne 1b; bx lr")
#elif defined __thumb__
SPIN(".syntax unified; 1: nop; nop; subs r0, #1; bne 1b; bx lr")
#else
SPIN(".set noreorder; 1: nop; addiu $4, -1; bnez $4, 1b; nop; jr $31; nop")
#endif
"""


@pytest.mark.parametrize("name", CHIPS)
def test_results_and_counts(name, tmp_path):
    for program in ("clang-22", "llc-22", "ld.lld-22"):
        tool(program)
    chip, source = CHIPS[name], tmp_path / "source.c"
    source.write_text(SOURCE)
    image = Image(compile_c(source, chip, "s"), chip)
    run = image.run("mix", [bytes(5), b"abcde", 4, -1000003, 70, 900001])
    assert run.result - 2**32 == -14285 - 100002
    assert run.buffers == [bytes([-1000003 * 70 * 900001 >> 32 & 255]) + b"bcd\0", b"abcde"]
    assert image.run("spin", [100]).instructions == 400 + (1 if chip.is_thumb else 2)

"""python -m benchmarks.embedded.narrow: executed instructions of 8- and 16-bit routines, with Lodestore and without."""

import argparse
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.embedded.runner import CHIPS, Chip, Image, compile_c, optimize


class Routine(NamedTuple):
    name: str
    result_bits: int
    arguments: list[int | bytes]


def _noise(count: int, alphabet: Sequence[int] = range(256), seed: int = 0) -> bytes:
    return bytes(Random(seed).choices(alphabet, k=count))


def _halves(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}H", *[number & 0xFFFF for number in numbers])


def _frames() -> bytes:
    bodies = [_noise(5 + 3 * seed, seed=seed) for seed in range(9)]
    return b"".join(bytes([0, 0x7E, len(body), *body, ~sum(body) & 255]) for body in bodies)


_DATA, _OUT = _noise(256), bytes(1024)
_RUNS = b"".join(bytes([byte]) * (1 + byte % 7) for byte in _noise(64))
_WAVE = _halves([(byte - 128) * (1 + at % 3) for at, byte in enumerate(_DATA)])
_TEXT = _noise(255, b"etaoin shrdlu ETA, 19") + b"\0"
_DECIMAL = bytes.fromhex(_noise(200, b"0123456789").decode())
SETS = {
    "narrow": [
        Routine("crc8", 8, [_DATA, 256]),
        Routine("crc16_modbus", 16, [_DATA, 256]),
        Routine("crc16_ccitt", 16, [_DATA, 256]),
        Routine("fletcher16", 16, [_DATA, 256]),
        Routine("inet_checksum", 16, [_DATA, 255]),
        Routine("parse_int", 16, [b"    -0031415 ", 13]),
        Routine("hex_decode", 8, [_noise(200, b"0123456789abcdefABCDEF"), 200, _OUT]),
        Routine("sat_add_u8", 0, [_OUT, _DATA, _noise(256, seed=1), 256]),
        Routine("contrast", 0, [_DATA, 256, 90, -10]),
        Routine("frame_fsm", 8, [_frames(), len(_frames())]),
        Routine("rle_encode", 16, [_RUNS, len(_RUNS), _OUT]),
        Routine("ema_peak", 16, [_WAVE, 256]),
    ],
    "firmware": [
        Routine("cobs_encode", 16, [_noise(256, range(12)), 256, _OUT]),
        Routine("slip_decode", 16, [_noise(256, [0xC0, 0xDB, 0xDC, 0xDD, *range(20)]), 256, _OUT]),
        Routine("lfsr_whiten", 16, [_DATA, 64, 0xACE1]),
        Routine("crc7", 8, [_DATA, 64]),
        Routine("insertion_sort", 0, [_DATA, 48]),
        Routine("count_found", 16, [_halves(range(0, 600, 3)), 200, _halves(_DATA), 40]),
        Routine("isqrt_sum", 16, [_DATA, 64]),
        Routine("debounce", 8, [_RUNS, len(_RUNS), 3]),
        Routine("span", 16, [_WAVE, 256]),
        Routine("delta_encode", 0, [_WAVE, 256, _OUT]),
        Routine("ring_write", 8, [_OUT, _DATA, 256, 50]),
        Routine("upper_words", 16, [_TEXT]),
        Routine("draw_line", 0, [_OUT, 120, 50]),
        Routine("box_blur", 0, [_OUT, _DATA, 16, 16]),
    ],
    "codecs": [
        Routine("crc8_maxim", 8, [_DATA, 64]),
        Routine("crc16_xmodem", 16, [_DATA, 64]),
        Routine("bsd_sum", 16, [_DATA, 256]),
        Routine("pearson", 8, [_DATA, 256, _noise(256, seed=1)]),
        Routine("rc4", 0, [_DATA, _DATA, 256]),
        Routine("base64", 16, [_DATA, 255, _OUT]),
        Routine("utf8_length", 16, ["naïve café, 20 € for 日本語 text ".encode() * 6, 240]),
        Routine("rot13", 0, [_TEXT, 255]),
        Routine("bcd_add", 8, [_DECIMAL, _DECIMAL[::-1], 100]),
        Routine("bit_count", 16, [_DATA, 128]),
        Routine("gf_dot", 8, [_DATA, _DATA[::-1], 64]),
        Routine("gcd_pairs", 8, [_DATA, 100]),
        Routine("moving_average", 0, [_OUT, _DATA, 256]),
        Routine("pid", 16, [_WAVE, 256, 60, 20]),
        Routine("adpcm", 0, [_DATA, 256, _OUT]),
        Routine("zero_crossings", 16, [_DATA, 256, 20]),
        Routine("histogram_mode", 8, [_DATA, 256, _OUT]),
        Routine("find_text", 16, [_TEXT, 255, _TEXT[240:246], 6]),
        Routine("bubble_sort", 0, [_DATA, 32]),
        Routine("format_numbers", 16, [_DATA, 32, _OUT]),
        Routine("blend565", 0, [_DATA, _DATA[::-1], 128, 70]),
        Routine("clock_ticks", 8, [bytes([30, 55, 23]), 500]),
        Routine("manchester", 0, [_DATA, 64, _OUT]),
        Routine("fir", 16, [_DATA, 64, _DATA[100:], 9]),
    ],
    "drivers": [
        Routine("adler16", 16, [_DATA, 256]),
        Routine("nmea_check", 8, [_TEXT, 200]),
        Routine("crc16_kermit", 16, [_DATA, 256]),
        Routine("xorshift_fill", 16, [_OUT, 256, 1]),
        Routine("quadrature", 16, [_DATA, 256]),
        Routine("median3", 0, [_OUT, _DATA, 255]),
        Routine("dither", 0, [_DATA, 256]),
        Routine("mulaw", 16, [_WAVE, 256, _OUT]),
        Routine("tlv_count", 8, [_DATA, 256]),
        Routine("unpack_runs", 16, [_DATA, 200, _OUT]),
        Routine("reverse_bytes", 0, [_DATA, 256]),
        Routine("divide_all", 16, [_DATA, 32, 37]),
        Routine("soft_pwm", 16, [_DATA, 12, 100]),
        Routine("next_task", 8, [_DATA, 16, 40]),
        Routine("luhn", 8, [_noise(200, b"0123456789"), 200]),
        Routine("circle", 0, [_OUT, 200]),
        Routine("midi_notes", 16, [_noise(256, [0x90, 0x80, 0xC0, *range(9)]), 256]),
        Routine("slew", 0, [_WAVE, 256, 90]),
        Routine("stuff_bits", 16, [_DATA, 64]),
        Routine("sum_differences", 16, [_DATA, _DATA[::-1], 200, 60000]),
        Routine("shell_sort", 0, [_DATA, 64]),
        Routine("longest_word", 8, [_TEXT]),
        Routine("vigenere", 0, [_TEXT, 255, _DATA, 7]),
        Routine("envelope", 0, [_DATA, 256, _OUT]),
    ],
    "narrow_held_out": [
        Routine("crc5_usb", 8, [_DATA, 64]),
        Routine("crc16_dnp", 16, [_DATA, 64]),
        Routine("ubx_checksum", 16, [_DATA, 256]),
        Routine("carry_sum", 8, [_DATA, 256]),
        Routine("parse_hex", 16, [_noise(200, b"0123456789abcdefABCDEF"), 200]),
        Routine("parse_address", 8, [b"192.168.1.20." * 15, 195, _OUT]),
        Routine("hex_encode", 0, [_DATA, 200, _OUT]),
        Routine("fade", 0, [_DATA, 256, 40]),
        Routine("mix_audio", 0, [_DATA, _DATA[::-1], 256, 90]),
        Routine("dc_block", 16, [_WAVE, 256]),
        Routine("uart_decode", 8, [_DATA, 256, _OUT]),
        Routine("count_lines", 8, [_TEXT, 255, 12]),
        Routine("longest_rise", 16, [_DATA, 256]),
        Routine("selection_sort", 8, [_DATA, 40]),
        Routine("multiply_all", 16, [_DATA, 64]),
        Routine("mirror_bits", 0, [_DATA, 64, 7]),
        Routine("thermostat", 16, [_WAVE, 256, -50, 50]),
        Routine("triangle", 0, [_OUT, 256, 9]),
        Routine("pack_bits", 16, [_DATA, 200, _OUT]),
        Routine("drain_queue", 8, [_DATA, 100, 90, _OUT]),
    ],
}


def measure(name: str, chip: Chip, level: str, passes: str | None = None) -> Iterator[tuple[str, int, int]]:
    """Each routine of a set, with its instructions before and after the passes. The results must agree."""
    text = compile_c(Path(__file__).with_name(f"{name}.c"), chip, level)
    # With a section each, the padding in one routine's loops does not depend on the size of the routines before it.
    images = [Image(each, chip, "-function-sections") for each in (text, optimize(text, chip, passes))]
    for routine in SETS[name]:
        before, after = (image.run(routine.name, routine.arguments) for image in images)
        if before.buffers != after.buffers or (before.result ^ after.result) % (1 << routine.result_bits):
            raise AssertionError(f"{routine.name} gives another result on {chip.name} at -O{level}")
        yield routine.name, before.instructions, after.instructions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--chips", nargs="+", choices=CHIPS, default=list(CHIPS))
    parser.add_argument("--levels", nargs="+", choices=list("123sz"), default=["s", "2"])
    parser.add_argument("--passes", help="in place of the default pipeline")
    options = parser.parse_args()
    columns = [(CHIPS[chip], level) for chip in options.chips for level in options.levels]
    print("| Routine |", " | ".join(f"{chip.name} `-O{level}`" for chip, level in columns), "|")
    print("|---|" + "---:|" * len(columns))
    everything: list[list[float]] = []
    for name in options.sets:
        table = [list(measure(name, chip, level, options.passes)) for chip, level in columns]
        for row in zip(*table, strict=True):
            everything.append([after / before for _, before, after in row])
            _print_row(f"`{row[0][0]}`", everything[-1])
        _print_row(f"**{name}.c**", [geometric_mean(after / before for _, before, after in rows) for rows in table])
    for title, summary in ((f"**all {len(everything)}**", geometric_mean), ("**the worst**", max)):
        _print_row(title, [summary(column) for column in zip(*everything, strict=True)])


def _print_row(title: str, ratios: list[float]) -> None:
    print(f"| {title:18} |", " | ".join(f"{ratio - 1:+6.1%}" for ratio in ratios), "|", flush=True)


if __name__ == "__main__":
    main()

"""Executed instructions after loop-reduce and address-modes, against LLVM's own strength reduction.

python -m benchmarks.embedded.loops [--chips m4,m0,mips] [--levels s,2] [--sets tuning,held-out] [--each]
"""

import argparse
import re
from pathlib import Path
from random import Random
from statistics import geometric_mean

from benchmarks.embedded.runner import CHIPS, Chip, Image, compile_c, optimize

SETS = {"tuning": Path(__file__).with_name("loops.c"), "held-out": Path(__file__).with_name("loops_held_out.c")}
PASSES = "loop-reduce,address-modes"
_ROUTINE = re.compile(r"^// run: (.*)\n(\w+) (\w+)\(", re.MULTILINE)
_STRING = b"the quick brown fox jumps over the lazy dog " * 4 + b"\0"


def _arguments(words: str) -> list[int | bytes]:
    random = Random(0)
    return [random.randbytes(8192) if word == "*" else _STRING if word == "$" else int(word) for word in words.split()]


def measure(source: Path, chip: Chip, level: str) -> dict[str, dict[str, int]]:
    """Each routine's instructions in each build. All builds must give the same results."""
    plain = compile_c(source, chip, level)
    reduced = optimize(plain, chip, PASSES)
    images = {
        "LSR": Image(plain, chip),
        "neither": Image(plain, chip, "-disable-lsr"),
        "ours": Image(reduced, chip, "-disable-lsr"),
        "both": Image(reduced, chip),
        "modes": Image(optimize(plain, chip, "address-modes"), chip),
    }
    counts = {}
    for words, result, name in _ROUTINE.findall(source.read_text()):
        runs = {build: image.run(name, _arguments(words)) for build, image in images.items()}
        if len({(result != "void" and run.result, *run.buffers) for run in runs.values()}) != 1:
            raise AssertionError(f"{name} gives different results on {chip.name} at -O{level}")
        counts[name] = {build: run.instructions for build, run in runs.items()}
    return counts


def ratio(counts: dict[str, dict[str, int]], build: str) -> float:
    return geometric_mean(row[build] / row["LSR"] for row in counts.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--chips", default=",".join(CHIPS))
    parser.add_argument("--levels", default="s,2")
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--each", action="store_true", help="print every routine too")
    options = parser.parse_args()
    print("| Loops | Chip | Level | Neither | Ours | Both | LSR and `address-modes` | Ours, worst loop |")
    print("|---|---|---|--:|--:|--:|--:|---|")
    for which in options.sets.split(","):
        for chip in [CHIPS[name] for name in options.chips.split(",")]:
            for level in options.levels.split(","):
                counts = measure(SETS[which], chip, level)
                rows = {name: {name: row} for name, row in counts.items() if options.each} | {which: counts}
                for label, part in rows.items():
                    ratios = " | ".join(f"{ratio(part, build):.3f}" for build in ("neither", "ours", "both", "modes"))
                    worst, name = max((row["ours"] / row["LSR"], name) for name, row in part.items())
                    print(f"| {label} | {chip.name} | -O{level} | {ratios} | {worst:.2f} `{name}` |", flush=True)


if __name__ == "__main__":
    main()

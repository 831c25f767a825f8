"""Whole-process time and peak memory of `lodestore opt` beside `opt-22`: `python -m benchmarks.speed FILE.ll...`."""

import argparse
import os
import subprocess
import time
from pathlib import Path

SCALAR = "sroa,early-cse,dse,infer-address-spaces"
#: For each comparison, our arguments and opt's.
COMPARISONS = {"four passes": (["--passes", SCALAR], [f"-passes={SCALAR}"]), "default, -O3": ([], ["-O3"])}


def measure(command):
    """Seconds of wall time, seconds of processor time, and megabytes at the peak of the largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def best_of(commands, repeats):
    """Each command's lowest figures, from interleaved runs."""
    runs = [[measure(command) for command in commands] for _ in range(repeats)]
    return [[min(figures) for figures in zip(*column, strict=True)] for column in zip(*runs, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--lodestore", default="lodestore", help="the installed command")
    parser.add_argument("--only", choices=COMPARISONS)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| File | Passes | Lodestore (s) | opt-22 (s) | Ratio | Ratio of CPU time | Lodestore (MB) | opt-22 (MB) |")
    print("|---|---|---|---|---|---|---|---|")
    for name in [options.only] if options.only else COMPARISONS:
        for path in options.files:
            our_flags, their_flags = COMPARISONS[name]
            commands = [[options.lodestore, "opt", path, *our_flags], ["opt-22", "-S", path, *their_flags]]
            ours, theirs = best_of(commands, options.repeats)
            times = f"{ours[0]:.2f} | {theirs[0]:.2f} | {ours[0] / theirs[0]:.2f} | {ours[1] / theirs[1]:.2f}"
            print(f"| {path.stem} | {name} | {times} | {ours[2]:.0f} | {theirs[2]:.0f} |", flush=True)


if __name__ == "__main__":
    main()

"""How fast, and into how much memory, modules are read: `python -m benchmarks.reading FILE.ll...`."""

import argparse
import gc
import subprocess
import time
import tracemalloc
from pathlib import Path

import lodestore
from lodestore.ir import instruction


def seconds(action):
    started = time.perf_counter()
    result = action()
    elapsed = time.perf_counter() - started
    del result
    gc.collect()
    return elapsed


def measure(path, repeats):
    tracemalloc.start()
    module = lodestore.load(path)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    count = sum(len(function.instructions()) for function in module.functions)
    del module
    ours, llvm = [], []
    for _ in range(repeats):
        ours.append(seconds(lambda: lodestore.load(path)))
        llvm.append(seconds(lambda: subprocess.run(["opt-22", "-disable-output", path], check=True)))
    return (
        f"| {path.name} | {count:,} | {min(ours):.2f} | {min(llvm):.2f} | {count / min(ours):,.0f} | {held // count} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("plain Python" if instruction.__file__.endswith(".py") else "compiled by mypyc")
    print(
        "| File | Instructions | Lodestore (s) | opt-22 (s) | Instructions/s | Bytes each |\n|---|---|---|---|---|---|"
    )
    for path in options.files:
        print(measure(path, options.repeats), flush=True)


if __name__ == "__main__":
    main()

"""Memory operations left by `sroa`, `early-cse` and `dse`, beside `opt-22`: `python -m benchmarks.scalar PATH...`."""

import argparse
from pathlib import Path

from benchmarks.beside_opt import Counts, compare, describe, files_of, print_results
from lodestore.ir import Module

#: For each of LLVM's test suites, the pass that it is run with.
SUITES = {"EarlyCSE": "early-cse", "Mem2Reg": "sroa", "SROA": "sroa", "DeadStoreElimination": "dse"}


def memory_operations(module: Module) -> int:
    """Loads, stores, atomics, and the intrinsics that touch memory."""
    return sum(bool(inst.accesses) for function in module.definitions for inst in function.instructions())


def loads_and_stores(module: Module) -> int:
    return sum(inst.opcode in ("load", "store") for function in module.definitions for inst in function.instructions())


def measure_suite(folder: Path, suite: str) -> dict[Path, Counts]:
    results = {path: compare(path, SUITES[suite], memory_operations) for path in files_of(folder, suite)}
    return {path: counts for path, counts in results.items() if counts is not None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="a folder of LLVM's tests, or a program's .ll file")
    parser.add_argument("--suite", choices=SUITES, help="run only this one, and list the files that differ")
    options = parser.parse_args()
    for path in options.paths:
        if path.is_dir():
            for suite in [options.suite] if options.suite else SUITES:
                print(f"{suite}, memory operations after {SUITES[suite]}")
                print_results(measure_suite(path, suite), path, differences=bool(options.suite))
            continue
        counts = compare(path, "sroa,early-cse,dse", loads_and_stores)
        if counts is None:
            raise SystemExit(f"opt-22 refuses {path}")
        print(f"{path.name}, loads and stores: {describe(counts)} ({counts[2] / max(counts[1], 1):.3f} times)")


if __name__ == "__main__":
    main()

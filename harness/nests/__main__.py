"""Compare generated loop nests under lodestore.numba and stock Numba, bit for bit.

Each kernel runs on many shapes, strides and overlaps. The exit status is 1 if any differs.
"""

import argparse
import collections
import faulthandler
import functools
import sys
from unittest import mock

import lodestore
from harness.nests import compare, programs


def main():
    parser = argparse.ArgumentParser(prog="python -m harness.nests", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's seed")
    parser.add_argument("--count", type=int, default=100, help="kernels (default: 100)")
    parser.add_argument("--cases", type=int, default=60, help="argument sets a kernel (default: 60)")
    parser.add_argument("--passes", metavar="A,B", help="these instead of the default pipeline")
    parser.add_argument("--verbose", action="store_true", help="print each kernel first, to find a crash")
    options = parser.parse_args()
    faulthandler.enable()
    optimize = functools.partial(lodestore.optimize, passes=options.passes, verify=True)
    totals = collections.Counter(failures=0)
    with mock.patch.object(lodestore, "optimize", optimize):
        for seed in range(options.seed, options.seed + options.count):
            program = programs.generate(seed)
            listing = f"# seed {seed}: {program.options}\n{program.source}"
            if options.verbose:
                print(listing, flush=True)
            verdict = compare.check(seed, options.cases)
            totals.update(verdict.counts)
            if verdict.failure:
                totals["failures"] += 1
                print(f"{'' if options.verbose else listing}FAILED {verdict.failure}\n", flush=True)
    print(", ".join(f"{name}: {count}" for name, count in totals.items()))
    return 1 if totals["failures"] else 0


if __name__ == "__main__":
    sys.exit(main())

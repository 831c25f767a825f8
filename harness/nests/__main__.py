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
from harness.nests import c_nests, compare, products, programs, recurrences, sweeps, temporaries
from lodestore.numba import library

_C_BATCH = 25
#: How to write each kind of kernel, in Python and in C, and how much longer the rows in C should be.
KINDS = {
    "any": (programs.generate, c_nests.Writer),
    "products": (products.generate, products.Writer),
    "recurrences": (recurrences.generate, recurrences.CWriter, recurrences.LONGER),
    "sweeps": (sweeps.generate, sweeps.Writer),
    "temporaries": (temporaries.generate,),
}


def _c_results(seeds, options):
    for start in range(0, len(seeds), _C_BATCH):
        yield c_nests.check(seeds[start : start + _C_BATCH], options.cases, *KINDS[options.kind][1:])


def _numba_results(seeds, options):
    generate = KINDS[options.kind][0]
    for seed in seeds:
        program = generate(seed)
        listing = f"# seed {seed}: {program.options}\n{program.source}"
        if options.verbose:
            print(listing, flush=True)
        failure, counts = compare.check(seed, options.cases, generate)
        yield [f"{'' if options.verbose else listing}FAILED {failure}\n"] if failure else [], counts


def main():
    parser = argparse.ArgumentParser(prog="python -m harness.nests", description=__doc__)
    parser.add_argument("--c", action="store_true", help="C nests, before and after the passes, instead")
    parser.add_argument("--kind", choices=KINDS, default="any", help="of kernel (default: any)")
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's seed")
    parser.add_argument("--count", type=int, default=100, help="kernels (default: 100)")
    parser.add_argument("--cases", type=int, default=60, help="argument sets a kernel (default: 60)")
    parser.add_argument("--passes", metavar="A,B", help="these instead of the default pipeline")
    parser.add_argument("--verbose", action="store_true", help="print each kernel first, to find a crash")
    options = parser.parse_args()
    if options.c and len(KINDS[options.kind]) == 1:
        parser.error(f"--kind {options.kind} has no form in C")
    faulthandler.enable()
    optimize = functools.partial(lodestore.optimize, passes=options.passes, verify=True)
    totals = collections.Counter(failures=0)
    seeds = range(options.seed, options.seed + options.count)
    passes = mock.patch.object(library, "NUMBA", options.passes.split(",") if options.passes else library.NUMBA)
    with mock.patch.object(lodestore, "optimize", optimize), passes, sweeps.short_turns():
        for failures, counts in (_c_results if options.c else _numba_results)(seeds, options):
            totals.update(counts, failures=len(failures))
            for failure in failures:
                print(failure, flush=True)
    print(", ".join(f"{name}: {count}" for name, count in totals.items()))
    return 1 if totals["failures"] else 0


if __name__ == "__main__":
    sys.exit(main())

"""Compare generated kernels under lodestore.numba_cuda and numba-cuda. The exit status is 1 if any differs.

Both run on the CPU executor with arrays that overlap, and their SASS must fuse the same sums.
"""

import argparse
import sys
import warnings
from collections import Counter

from numba import cuda

from harness.cuda import compare, programs
from lodestore.numba_cuda import FallbackWarning


def main():
    parser = argparse.ArgumentParser(prog="python -m harness.cuda", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first kernel's seed")
    parser.add_argument("--count", type=int, default=100, help="kernels (default: 100)")
    parser.add_argument("--lto", action="store_true", help="take the LTO route")
    options = parser.parse_args()
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    warnings.simplefilter("error", FallbackWarning)
    totals = Counter(failures=0)
    for seed in range(options.seed, options.seed + options.count):
        try:
            counts, failure = compare.check(seed, lto=options.lto)
        except Exception as error:
            counts, failure = {}, repr(error)
        totals.update(counts)
        if failure:
            totals["failures"] += 1
            print(f"{programs.generate(seed)}FAILED seed {seed}: {failure}\n", flush=True)
    print(", ".join(f"{name}: {count}" for name, count in totals.items()))
    return 1 if totals["failures"] else 0


if __name__ == "__main__":
    sys.exit(main())

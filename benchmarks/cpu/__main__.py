"""Time loop kernels beside stock Numba and fastmath=True, or beside clang -O3 and Polly.

The exit status is 1 if Lodestore changes any bit of a result.
"""

import argparse
import functools
import sys
import warnings
from pathlib import Path
from unittest import mock

import lodestore
from benchmarks.cpu import c_inputs, held_out, other_forms, tuning
from benchmarks.cpu.compilers import CCompilers, NumbaCompilers
from benchmarks.cpu.measure import TINY_BATCH, measure
from benchmarks.cpu.results import Row, Table, plot
from benchmarks.cpu.suite import SIZES
from lodestore.numba import FallbackWarning, library

SUITES = {
    "tuning": (tuning.KERNELS, NumbaCompilers),
    "held-out": (held_out.KERNELS, NumbaCompilers),
    "other-forms": (other_forms.KERNELS, NumbaCompilers),
    "c": (c_inputs.KERNELS, CCompilers),
}


def _names(text):
    return text.split(",")


def _parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cpu", description=__doc__)
    parser.add_argument("--suite", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--size", nargs="+", choices=SIZES, default=["resident"])
    parser.add_argument("--kernels", type=_names, metavar="A,B", help="only these kernels")
    parser.add_argument("--passes", type=_names, metavar="A,B", help="these instead of the default pipeline")
    parser.add_argument("--compile-time", action="store_true", help="also give compile time over stock Numba's")
    parser.add_argument("--budget", type=float, default=0.3, help="CPU seconds a kernel (default: 0.3)")
    parser.add_argument("--plot", type=Path, default=Path("build/cpu.svg"), help="default: build/cpu.svg")
    parser.add_argument("--no-plot", dest="plot", action="store_const", const=None)
    options = parser.parse_args(arguments)
    for name in options.kernels or ():
        if not any(name in SUITES[suite][0] for suite in options.suite):
            parser.error(f"no kernel is named {name}")
    return options


def _run_suite(suite, options):
    kernels, make_compilers = SUITES[suite]
    kernels = {name: kernel for name, kernel in kernels.items() if name in (options.kernels or kernels)}
    if not kernels:
        return
    compilers = make_compilers()
    baseline, rival = compilers.baseline, compilers.rival
    with_compile_time = options.compile_time and isinstance(compilers, NumbaCompilers)

    @functools.cache
    def build(name):
        builds = {each: compilers.build(each, name, kernels[name]) for each in (baseline, "lodestore", rival)}
        return builds, compilers.compile_time_ratio(kernels[name]) if with_compile_time else None

    for size in options.size:
        table = Table(suite, size, compilers, with_compile_time)
        table.start()
        for name, kernel in kernels.items():
            builds, compile_ratio = build(name)
            batch = TINY_BATCH if size == "tiny" else 1
            seconds, digests = measure(builds, kernel.inputs(size), batch, options.budget)
            same = (digests[each] == digests[baseline] for each in ("lodestore", rival))
            table.add(Row(name, seconds[baseline], seconds[rival], seconds["lodestore"], *same, compile_ratio))
        table.finish()
        yield table


def main(arguments=None):
    options = _parse(arguments)
    optimize = functools.partial(lodestore.optimize, passes=options.passes)
    passes = mock.patch.object(library, "NUMBA", options.passes or library.NUMBA)
    with mock.patch.object(lodestore, "optimize", optimize), passes, warnings.catch_warnings():
        warnings.simplefilter("error", FallbackWarning)
        tables = [table for suite in options.suite for table in _run_suite(suite, options)]
    if options.plot:
        options.plot.parent.mkdir(parents=True, exist_ok=True)
        plot(tables, options.plot)
        print(f"\nplot: {options.plot}")
    return 0 if all(row.same_bits for table in tables for row in table.rows) else 1


if __name__ == "__main__":
    sys.exit(main())

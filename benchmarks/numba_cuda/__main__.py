"""Compares numba-cuda with and without Lodestore. Only `run` needs a GPU; it is added when there is one."""

import argparse
import warnings
from statistics import geometric_mean

from numba import cuda

from benchmarks.numba_cuda import measure
from benchmarks.numba_cuda.kernels import CASES, FURTHER, TUTORIAL
from lodestore.numba_cuda import FallbackWarning

ROUTES = ["compile_ptx: stock", "Lodestore", "jit: stock", "Lodestore"]


def _table(title, headings, cases, measured, ratio):
    """`measured` gives pairs of stock's figure and ours, and `ratio` compares a pair."""
    columns = [name for pair in zip(headings[::2], headings[1::2], strict=True) for name in (*pair, ratio.__name__)]
    print(f"\n{title}\n\n| kernel | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
    ratios = {}
    for case in cases:
        figures = measured(case)
        pairs = list(zip(figures[::2], figures[1::2], strict=True))
        ratios[case.function] = [ratio(*pair) for pair in pairs]
        cells = [f"{stock:.1f} | {ours:.1f} | {ratio(stock, ours):.2f}" for stock, ours in pairs]
        print(f"| {case.function.__name__} | {' | '.join(cells)} |", flush=True)
    for name, group in (("tutorial", TUTORIAL), ("further", FURTHER), ("all", cases)):
        rows = [ratios[case.function] for case in group if case.function in ratios]
        if rows and ratio is not added:
            means = [f" | | {geometric_mean(column):.2f}" for column in zip(*rows, strict=True)]
            print(f"| geomean, {name} |{' |'.join(means)} |")


def gain(stock, ours):
    return stock / ours


def cost(stock, ours):
    return ours / stock


def added(stock, ours):
    return ours - stock


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.numba_cuda", description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="default: all")
    parser.add_argument("--measure", action="append", choices=["instructions", "compile", "launch", "mlir", "run"])
    parser.add_argument("--sm", type=int, default=90, help="the architecture to compile for (default: 90)")
    parser.add_argument("--size", type=int, default=2048, help="of the arrays on the GPU, a multiple of 16")
    options = parser.parse_args()
    if unknown := set(options.kernels) - CASES.keys():
        parser.error(f"no kernel is called {min(unknown)}")
    wanted = options.measure or ["instructions", *["run"] * cuda.is_available()]
    if "run" in wanted and not cuda.is_available():
        parser.error("there is no GPU to run on")
    warnings.simplefilter("error", FallbackWarning)  # or stock would be measured against itself
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    cases = [CASES[name] for name in options.kernels or CASES]
    with_loops = [case for case in cases if case.marker]
    cc, pair = divmod(options.sm, 10), ["stock", "Lodestore"]
    if "instructions" in wanted:
        title = f"SASS instructions for an iteration of the inner loop, sm_{options.sm} (static counts)"
        _table(title, ROUTES, with_loops, lambda case: measure.instructions(case, cc), gain)
    if "compile" in wanted:
        _table("CPU milliseconds to compile", ROUTES, cases, lambda case: measure.compile_times(case, cc), cost)
    if "launch" in wanted:
        _table("Microseconds on the host for a launch", pair, cases, lambda case: measure.launch_times(case, cc), added)
    if "mlir" in wanted:
        from benchmarks.numba_cuda import successor

        title = f"SASS instructions for an iteration under numba-cuda-mlir, sm_{options.sm} (static counts)"
        _table(title, pair, with_loops, lambda case: successor.instructions(case, cc), gain)
    if "run" in wanted:
        title = f"Milliseconds on {cuda.get_current_device().name}, results identical"
        _table(title, pair, cases, lambda case: measure.device_times(case, options.size), gain)


if __name__ == "__main__":
    main()

"""`python -m benchmarks.gpu`: counts in the final assembly beside clang and nvcc and, given a GPU, times."""

import argparse
import sys
from pathlib import Path

import numpy as np

import lodestore
from benchmarks.gpu import builds
from benchmarks.gpu.counts import Counts, count_amdgpu, count_ptx
from benchmarks.gpu.device import Device, DriverError, Result
from benchmarks.gpu.launches import Launch, launches
from harness.gpu import launch

GROUPS = {"e": "everyday", "g": "generic", "h": "harder"}
#: Heading, field of `Counts`, and the builds shown.
_COLUMNS = [
    ("generic", "generic", ["clang", "nvcc", "ours"]),
    ("local", "local", ["clang", "nvcc", "ours"]),
    ("ld.global.nc", "read_only", ["clang", "nvcc", "ours"]),
    ("AMD flat", "generic", ["amd clang", "amd ours"]),
]
Row = dict[str, Counts | None]


def count_builds(source: Path) -> Row:
    """None for a build that cannot be assembled. Ours must be."""
    row: Row = {}
    for target, prefix in (("nvptx", ""), ("amdgpu", "amd ")):
        ir = builds.front_end(source, target)
        row[prefix + "ours"] = _count(builds.back_end(builds.with_lodestore(ir)), target)
        try:
            row[prefix + "clang"] = _count(builds.back_end(ir), target)
        except builds.BuildError:
            row[prefix + "clang"] = None
    row["nvcc"] = count_ptx(builds.nvcc(source)) if builds.find_tool("nvcc") else None
    return row


def _count(assembly: str, target: str) -> Counts:
    if target == "amdgpu":
        return count_amdgpu(assembly)
    return count_ptx(assembly, builds.assemble(assembly) if builds.find_tool("ptxas") else "")


def _line(name: str, groups: list[list[object]]) -> str:
    return f"{name:24}" + "  |".join("".join(f"{cell:>7}" for cell in cells) for cells in groups)


def _counts_line(name: str, row: Row) -> str:
    return _line(name, [[getattr(row[build], field, "-") for build in shown] for _, field, shown in _COLUMNS])


def print_counts(rows: dict[str, Row]) -> None:
    print(f"Static counts for {' and '.join(builds.CPUS.values())}. '-': no such build, or it does not assemble.")
    print(" " * 24 + "  |".join(f"{heading:>{7 * len(shown)}}" for heading, _, shown in _COLUMNS))
    print(_line("", [[build.split()[-1] for build in shown] for _, _, shown in _COLUMNS]))
    for letter, title in GROUPS.items():
        group = {name: row for name, row in rows.items() if name[0] == letter}
        total: Row = {}
        for name, row in group.items():
            print(_counts_line(name, row))
            for build, counts in row.items():
                total[build] = counts + (total.get(build) or Counts()) if counts else total.get(build)
        if group:
            print(_counts_line(f"all {title}", total), end="\n\n")
    for name, row in rows.items():
        for prefix, target in (("", "NVPTX"), ("amd ", "AMDGPU")):
            before, after = row[prefix + "clang"], row[prefix + "ours"]
            if before and after and after.worse_than(before):
                print(f"More than clang in {name} on {target}: {', '.join(after.worse_than(before))}")


def executed(ir: str, small: Launch) -> list[int]:
    """The loads, those of them that are invariant, and the stores that a small launch runs after `opt -O3`."""
    final = builds.run("opt-22", "-O3", "-S", stdin=ir).stdout
    run = launch(final, small.arguments, small.grid, small.block, shared_bytes=small.shared_bytes)
    return [run.count("load"), run.count("load", metadata="invariant.load"), run.count("store")]


def print_executed(sources: list[Path]) -> None:
    print("\nAccesses that a small launch with separate buffers runs on the CPU executor.")
    print(_line("", [["loads", "nc", "stores"]] * 2) + "  (clang | ours)")
    for source in sources:
        ir = builds.front_end(source, "nvptx")
        print(
            _line(
                source.stem, [[*executed(each, launches(source.stem)[0])] for each in (ir, builds.with_lodestore(ir))]
            )
        )


def print_inner_work(sources: list[Path]) -> None:
    """For the kernels that have goals: one thread's accesses, from the difference between two trip counts."""
    matrices = [np.ones(1024, np.float32) for _ in range(3)]
    cases = {"e01": (matrices, [8], [16]), "e04": (matrices[:2], [8], [16]), "e07": (matrices, [0, 0], [8, 8])}
    for source in sources:
        if source.stem[:3] in cases:
            arrays, *sizes = cases[source.stem[:3]]
            steps, unit = (8, "an iteration") if len(sizes[0]) == 1 else (1, "a thread")
            ir = builds.front_end(source, "nvptx")
            figures = []
            for each in (ir, builds.with_lodestore(ir)):
                few, many = (np.array(executed(each, Launch([*arrays, *size], 1, 1))) for size in sizes)
                loads, _, stores = (many - few) / steps
                figures.append(f"{loads:g} loads and {stores:g} stores")
            print(f"{source.stem}, {unit}: clang {figures[0]}, ours {figures[1]}")


def _agreement(ours: Result, other: Result) -> str:
    """Compilers may fuse multiplications and additions differently, which changes the last bits."""
    if ours.memory == other.memory:
        return "same"
    left, right = (
        np.frombuffer(result.memory + bytes(-len(result.memory) % 4), np.float32) for result in (ours, other)
    )
    differ = left.view(np.uint32) != right.view(np.uint32)
    left, right = left[differ], right[differ]
    are_floats = bool((np.maximum(abs(left), abs(right)) > 1e-30).all())  # small integers look like tiny floats
    return "close" if are_floats and np.allclose(left, right, rtol=1e-3, atol=1e-3) else "DIFFER"


def print_times(sources: list[Path], device: Device, large: bool = True) -> bool:
    """Whether all outputs agree."""
    cpu = f"sm_{min(device.capability, 90)}"  # the driver compiles it on for later GPUs
    print(f"\nOn {device.name}: our time in microseconds, then our speed-up over each and how the outputs compare.")
    print(_line("", [["ours"], ["clang", ""], ["nvcc", ""]]))
    agree = True
    for source in sources:
        ir = builds.front_end(source, "nvptx", cpu)
        codes = {"ours": builds.back_end(builds.with_lodestore(ir))}
        try:
            builds.assemble(stock := builds.back_end(ir), cpu)
            codes["clang"] = stock
        except builds.BuildError:
            pass
        if builds.find_tool("nvcc"):
            codes["nvcc"] = builds.nvcc(source, cpu)
        for each in launches(source.stem, large):
            results = dict(
                zip(codes, device.race([*codes.values()], lodestore.parse(ir).function("k"), each), strict=True)
            )
            ours = results["ours"]
            cells: list[list[object]] = [[f"{ours.seconds * 1e6:.0f}"]]
            for other in map(results.get, ("clang", "nvcc")):
                cells.append([f"{other.seconds / ours.seconds:.2f}", _agreement(ours, other)] if other else ["-", ""])
                agree &= "DIFFER" not in cells[-1]
            print(_line(source.stem, cells), flush=True)
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the kernels whose names start so: g, or 'e0[14]'")
    sources = builds.sources(parser.parse_args().pattern + "*")
    if not sources:
        parser.error(f"no such kernel in {builds.KERNELS}")
    print_counts({source.stem: count_builds(source) for source in sources})
    if everyday := [source for source in sources if source.stem[0] == "e"]:
        print_executed(everyday)
        print_inner_work(everyday)
    try:
        device = Device()
    except (OSError, DriverError) as error:
        print(f"\nNo GPU, so nothing was timed ({error}).")
        return
    if not print_times(sources, device):
        sys.exit("the outputs differ")


if __name__ == "__main__":
    try:
        main()
    except (builds.BuildError, DriverError) as error:
        sys.exit(str(error))

"""Counting what a list of passes leaves in a file, beside what `opt-22` leaves with the passes of the same names."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import lodestore
from lodestore.ir import Module

#: Before, after LLVM, and after us.
Counts = tuple[int, int, int]


def _opt(text: str, *options: str) -> str | None:
    command = ["opt-22", "-S", *options]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", errors="surrogateescape")
    return None if done.returncode else done.stdout


def compare(
    path: Path, passes: str, count: Callable[[Module], int], target: str | None = None, triple: str = ""
) -> Counts | None:
    """None if LLVM refuses the file. It must accept our output."""
    text = path.read_text(errors="surrogateescape")
    options = [f"-mtriple={triple}"] if triple else []
    theirs = _opt(text, f"-passes={passes}", *options)
    if theirs is None:
        return None
    module = lodestore.parse(text, str(path))
    before = count(module)
    lodestore.optimize(module, passes, target, verify=True, remarks=False)
    if _opt(str(module), "-passes=verify", *options) is None:
        raise AssertionError(f"LLVM refuses our output for {path}")
    return before, count(lodestore.parse(theirs)), count(module)


def files_of(folder: Path, suite: str) -> list[Path]:
    """The files under `folder` in one of LLVM's test suites, such as `EarlyCSE`."""
    return [path for path in sorted(folder.rglob("*.ll")) if suite in path.parts]


def describe(counts: Counts) -> str:
    return "{} before, {} after opt-22, {} after lodestore".format(*counts)


def no_worse(results: dict[Path, Counts]) -> int:
    return sum(ours <= theirs for _, theirs, ours in results.values())


def print_results(results: dict[Path, Counts], folder: Path, differences: bool = True) -> None:
    if not results:
        raise SystemExit(f"no test files under {folder}")
    for path, counts in results.items():
        if differences and counts[1] != counts[2]:
            print(f"{path.relative_to(folder)}: {describe(counts)}")
    before, theirs, ours = map(sum, zip(*results.values(), strict=True))
    print(f"in all: {describe((before, theirs, ours))}")
    print(f"no more than opt-22 in {no_worse(results)} of {len(results)} files")

"""`python -m benchmarks.gpu.llvm_tests FOLDER`: generic accesses left in LLVM's own tests, beside `opt-22`."""

import re
import subprocess
import sys
from pathlib import Path

import lodestore
from lodestore.targets import Target, target_for


def generic_accesses(module: lodestore.ir.Module, target: Target) -> int:
    return sum(
        access.space == target.flat_space
        for function in module.definitions
        for inst in function.instructions()
        for access in inst.accesses
    )


def _triple(text: str) -> str:
    found = re.search(r"-mtriple[= ](\S+)", text) or re.search(r'target triple = "(.*)"', text)
    return found[1] if found else ""


def _opt(text: str, *options: str) -> str | None:
    done = subprocess.run(["opt-22", "-S", *options], input=text, capture_output=True, text=True)
    return None if done.returncode else done.stdout


def measure(path: Path) -> tuple[int, int, int] | None:
    """The accesses before, after LLVM and after us; None if the test is for no GPU or LLVM refuses it."""
    text = path.read_text()
    triple = _triple(text)
    name = {"amdgc": "amdgpu", "nvptx": "nvptx"}.get(triple[:5])
    theirs = _opt(text, "-passes=infer-address-spaces", f"-mtriple={triple}") if name else None
    if theirs is None:
        return None
    module = lodestore.parse(text, str(path))
    target = target_for(module, name)
    before = generic_accesses(module, target)
    lodestore.optimize(module, ["infer-address-spaces"], target, verify=True)
    if _opt(str(module), "-passes=verify", f"-mtriple={triple}") is None:
        raise AssertionError(f"LLVM refuses our output for {path}")
    return before, generic_accesses(lodestore.parse(theirs), target), generic_accesses(module, target)


def measure_all(folder: Path) -> dict[Path, tuple[int, int, int]]:
    paths = [path for path in sorted(folder.rglob("*.ll")) if "InferAddressSpaces" in path.parts]
    return {path: counts for path in paths if (counts := measure(path)) is not None}


def main() -> None:
    folder = Path(sys.argv[1])
    results = measure_all(folder)
    for path, (before, theirs, ours) in results.items():
        if ours != theirs:
            print(f"{path.relative_to(folder)}: {before} before, {theirs} after opt-22, {ours} after lodestore")
    before, theirs, ours = map(sum, zip(*results.values(), strict=True))
    print(f"in all: {before} before, {theirs} after opt-22, {ours} after lodestore")
    print(f"no more than opt-22 in {sum(c[2] <= c[1] for c in results.values())} of {len(results)} files")


if __name__ == "__main__":
    main()

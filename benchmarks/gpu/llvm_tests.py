"""`python -m benchmarks.gpu.llvm_tests FOLDER`: generic accesses left in LLVM's and Intel's own tests."""

import re
import sys
from functools import partial
from pathlib import Path

import lodestore
from benchmarks.beside_opt import Counts, compare, files_of, print_results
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


def _generic_for(name: str, module: lodestore.ir.Module) -> int:
    return generic_accesses(module, target_for(module, name))


def measure(path: Path) -> Counts | None:
    """None if the test is for no GPU or LLVM refuses it."""
    triple = _triple(path.read_text())
    name = {"amdgc": "amdgpu", "nvptx": "nvptx"}.get(triple[:5])
    return compare(path, "infer-address-spaces", partial(_generic_for, name), name, triple) if name else None


def measure_all(folder: Path) -> dict[Path, Counts]:
    return {path: counts for path in files_of(folder, "InferAddressSpaces") if (counts := measure(path)) is not None}


def measure_intel(folder: Path) -> dict[Path, tuple[int, int]]:
    """Before and after the default pipeline, in the tests of Intel's graphics compiler."""
    results = {}
    for path in files_of(folder, "IGC"):
        module = lodestore.load(path)
        before = _generic_for("spir", module)
        lodestore.optimize(module, target="spir", verify=True, remarks=False)
        results[path] = before, _generic_for("spir", module)
    return results


def main() -> None:
    folder = Path(sys.argv[1])
    print_results(measure_all(folder), folder)
    if intel := measure_intel(folder):
        for path, (before, after) in intel.items():
            if after:
                print(f"{path.relative_to(folder)}: {before} before, {after} after lodestore")
        before, after = map(sum, zip(*intel.values(), strict=True))
        print(f"in Intel's {len(intel)} files: {before} before, {after} after lodestore")


if __name__ == "__main__":
    main()

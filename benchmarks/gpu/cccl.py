"""`python -m benchmarks.gpu.cccl`: checks that no kernel of CUB or Thrust gets worse. Needs the CUDA toolkit."""

import sys
import tempfile
from pathlib import Path

from benchmarks.gpu import builds
from benchmarks.gpu.counts import Counts, count_kernels

SOURCES = sorted((Path(__file__).parent / "libraries").glob("*.cu"))


def find_toolkit() -> Path | None:
    nvcc = builds.find_tool("nvcc")
    roots = [Path(nvcc).resolve().parent.parent] if nvcc else []
    return next((root for root in [*roots, Path("/usr/local/cuda")] if any(root.glob("include/**/cub/cub.cuh"))), None)


def measure(source: Path, toolkit: Path) -> dict[str, tuple[Counts, Counts]]:
    """Each kernel without Lodestore and with it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "curand_mtgp32_kernel.h").touch()  # clang's wrapper includes it, and small toolkits lack it
        flags = f"-x cuda --cuda-device-only --offload-arch={builds.CPUS['nvptx']} -O3 -std=c++17 -w -S -emit-llvm"
        paths = [f"--cuda-path={toolkit}", "-I", folder, "-isystem", toolkit / "include" / "cccl"]
        ir = builds.run("clang-22", *flags.split(), *paths, "-o", "-", source).stdout
    codes = [builds.back_end(each) for each in (ir, builds.with_lodestore(ir))]
    before, after = (count_kernels(ptx, builds.assemble(ptx)) for ptx in codes)
    return {kernel: (counts, after[kernel]) for kernel, counts in before.items()}


def main() -> None:
    toolkit = find_toolkit()
    if toolkit is None:
        sys.exit("CUB's headers were not found beside nvcc")
    worse = []
    for source in SOURCES:
        kernels = measure(source, toolkit)
        before, after = (sum(side, Counts()) for side in zip(*kernels.values(), strict=True))
        changes = [f"{name} {getattr(before, name)} -> {getattr(after, name)}" for name in vars(before)]
        print(f"{source.stem}: {len(kernels)} kernels; {', '.join(changes)}", flush=True)
        worse += [f"{name}: {change}" for name, (old, new) in kernels.items() for change in new.worse_than(old)]
    print("\n".join(worse) or "No kernel has more generic accesses, stack or spills.")
    sys.exit(bool(worse))


if __name__ == "__main__":
    main()

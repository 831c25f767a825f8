"""The three builds of a kernel: clang's, nvcc's, and clang's with Lodestore between its front and back ends."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import lodestore

KERNELS = Path(__file__).parent / "kernels"
CPUS = {"nvptx": "sm_90", "amdgpu": "gfx90a"}
_FRONT_END = {
    "nvptx": "-x cuda -nocudainc -nocudalib -Xclang -target-feature -Xclang +ptx80",
    "amdgpu": "-x hip -nogpuinc -nogpulib",
}


def find_tool(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")


def run(name: str, *arguments: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
    path = find_tool(name)
    if path is None:
        raise SystemExit(f"{name} is not installed")
    done = subprocess.run([path, *map(str, arguments)], input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(f"{name}: {done.stderr.strip()[:2000]}")
    return done


class BuildError(Exception):
    """A compiler refused its input."""


def sources(pattern: str = "*") -> list[Path]:
    return sorted(KERNELS.glob(f"{pattern}.cu"))


def front_end(source: Path, target: str, cpu: str = "", options: str = "-O3") -> str:
    """clang's IR."""
    flags = f"{_FRONT_END[target]} --cuda-device-only --offload-arch={cpu or CPUS[target]} {options}"
    return run("clang-22", *flags.split(), "-S", "-emit-llvm", "-o", "-", source).stdout


def with_lodestore(ir: str, passes: list[str] | None = None) -> str:
    module = lodestore.parse(ir)
    lodestore.optimize(module, passes, verify=True, remarks=False)
    return str(module)


def back_end(ir: str, cpu: str = "") -> str:
    """`opt -O3`, then `llc`."""
    options = ["-mcpu=" + (cpu or re.findall(r'"target-cpu"="(\w+)"', ir)[0])]
    options += ["-mattr=" + version for version in re.findall(r"\+ptx\d+", ir)[:1]]
    optimized = run("opt-22", "-O3", "-S", *options, stdin=ir).stdout
    return run("llc-22", "-O3", *options, stdin=optimized).stdout


def nvcc(source: Path, cpu: str = CPUS["nvptx"]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.ptx")
        run("nvcc", "-O3", f"-arch={cpu}", "-ptx", "-o", path, source)
        return path.read_text()


def assemble(ptx: str, cpu: str = CPUS["nvptx"]) -> str:
    """What `ptxas -v` says about registers, stack and spills."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.ptx")
        path.write_text(ptx)
        return run("ptxas", "-v", f"-arch={cpu}", "-o", path.with_suffix(".cubin"), path).stderr

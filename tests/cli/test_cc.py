"""`lodestore cc clang ...` behaves as `clang ...` does, but for the code that it makes."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT, missing, run_tool, tool

LAUNCHER = [sys.executable, "-m", "lodestore", "cc"]
# Shows in a program's result, and in its IR, that the passes ran.
MARK = """
from lodestore import function_pass, extend_pipelines
from lodestore.ir import ConstInt, const_int

@function_pass("mark")
def mark(function, cx):
    for inst in function.instructions():
        for index, operand in enumerate(inst.operands):
            if isinstance(operand, ConstInt) and operand.value == 4141 and cx.attempt(inst, "marked"):
                inst.set_operand(index, const_int(operand.type, 4242))

extend_pipelines(mark)
"""
FILES = {
    "mark.py": MARK,
    "a b.h": "#define FACTOR 4141\n",
    "good.c": '#include "a b.h"\nint scale(int x) { int unused; return x * FACTOR; }\n',
    "main.c": '#include <stdio.h>\nint scale(int);\nint main(void) { printf("%d", scale(1)); }\n',
    "bad.c": "int f(void) { return 4141 * y; }\n",
    "asm.c": 'int f(int x) { __asm__("no_such_opcode"); return x * 4141; }\n',
    "frame.c": "void use(char *);\nint f(int x) { char a[999]; use(a); return x * 4141; }\n",
    "throws.cpp": "#include <cstdio>\n[[gnu::noinline]] void f(int n) { throw n * 4141; }\n"
    'int main(int n, char **) { try { f(n); } catch (int e) { std::printf("%d", e); } }\n',
    "plain.s": "nop\n",
    "flags.rsp": '-O2 -Wall "-DTEXT=\\"a $b\\\\\\\\\\"" @more.rsp\n',
    "more.rsp": "-c good.c -o 'out put.o'\n",
}


def project(folder):
    folder.mkdir(exist_ok=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def run(command, folder, **options):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(folder)}
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, env=environment, **options)


def cc(folder, *arguments, compiler="clang-22", **options):
    return run([*LAUNCHER, "--load", "mark.py", tool(compiler), *arguments], folder, **options)


@pytest.mark.parametrize(
    ("line", "changed"),
    [
        ("-O2 -Wall -c good.c -MD -MP -MT target -MF good.dep -Wl,-x", ["good.o"]),
        ("-O2 -g -gsplit-dwarf -fdebug-compilation-dir=. -c good.c main.c -MMD", ["good.o"]),
        ("@flags.rsp", ["out put.o"]),
        ("-O2 -S good.c -fstack-usage", ["good.s"]),
        ("-O2 -Wall -Werror -c good.c -MD", []),
        ("-O2 -c bad.c good.c", []),
        ("-O2 -c absent.c", []),
        ("-O2 -c good.c --no-such-flag", []),
        ("-O2 -c asm.c", []),
        ("-O2 -c frame.c -Wframe-larger-than=99", []),
        ("-O2 -E good.c", []),
        ("-O2 -M good.c", []),
        ("-O2 -fsyntax-only -Wall good.c", []),
        ("-O2 -c plain.s", []),
        ("-O0 -c good.c", []),
        ("-O2 -fsanitize=undefined -c good.c", []),
        ("--version", []),
    ],
)
def test_messages_status_and_files_are_clangs(tmp_path, line, changed):
    results = []
    for name, launcher in (("stock", []), ("ours", [*LAUNCHER, "--load", "mark.py"])):
        done = run([*launcher, tool("clang-22"), *line.split()], project(tmp_path / name))
        files = {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        results.append(((done.returncode, done.stdout, done.stderr, sorted(files)), files))
    (stock, stock_files), (ours, our_files) = results
    assert ours == stock
    assert [name for name in sorted(our_files) if our_files[name] != stock_files[name]] == changed


@pytest.mark.parametrize(
    ("compiler", "line"),
    [
        ("clang-22", "-O2 good.c main.c"),
        ("clang-22", "-Os -save-temps good.c main.c"),
        ("clang-22", "-O2 -flto=thin -fuse-ld=lld good.c main.c"),
        ("clang++-22", "-O3 throws.cpp"),
    ],
)
def test_the_program_is_made_of_the_passes_output(tmp_path, compiler, line):
    done = cc(project(tmp_path), *line.split(), "-o", "program", compiler=compiler)
    assert (done.returncode, done.stderr) == (0, "")
    assert run(["./program"], tmp_path).stdout == "4242"


def test_standard_input_and_output(tmp_path):
    assert "4242" in cc(project(tmp_path), *"-O2 -S good.c -o -".split()).stdout
    assert "4141" in cc(tmp_path, *"-O2 -S -x c - -o -".split(), input=FILES["good.c"]).stdout


def test_a_failed_link_says_what_the_linker_said(tmp_path):
    done = cc(project(tmp_path), "-O2", "main.c")
    assert done.returncode == 1 and done.stderr.count("undefined reference to `scale'") == 1


def test_bad_usage_and_other_compilers(tmp_path):
    project(tmp_path)
    assert run(LAUNCHER, tmp_path).returncode == run([*LAUNCHER, "no-such-compiler"], tmp_path).returncode == 2
    done = cc(tmp_path, "-O2", "-c", "good.c", compiler="gcc")
    assert done.returncode == 0 and "is not clang" in done.stderr and (tmp_path / "good.o").exists()


def test_a_fault_of_ours_leaves_the_file_to_clang_but_a_users_stops_the_build(tmp_path):
    (project(tmp_path) / "mark.py").write_text("import lodestore.catalog as c\nc.find_pass('dse').run = divmod\n")
    done = cc(tmp_path, *"-O2 -S good.c -o -".split())
    assert done.returncode == 0 and "4141" in done.stdout and "good.c is compiled without Lodestore" in done.stderr
    (tmp_path / "mark.py").write_text(MARK.replace("inst.operands", "inst.nothing"))
    done = cc(tmp_path, *"-O2 -c good.c".split())
    assert done.returncode == 1 and "pass 'mark' failed on @scale" in done.stderr


def test_cmake_needs_only_the_launcher_and_sees_a_changed_header(tmp_path):
    (project(tmp_path) / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(good good.c)\n"
        "add_executable(program main.c)\ntarget_link_libraries(program good)\n"
    )
    launcher = ";".join([*LAUNCHER, "--load", str(tmp_path / "mark.py")])
    build = tmp_path / "build"
    settings = [f"-DCMAKE_C_COMPILER={tool('clang-22')}", f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}"]
    run_tool("cmake", "-S", tmp_path, "-B", build, "-DCMAKE_BUILD_TYPE=Release", *settings)
    run_tool("cmake", "--build", build)
    assert run(["./program"], build).stdout == "4242"
    (tmp_path / "a b.h").write_text("#define FACTOR 7\n")
    assert "main.c" not in run_tool("cmake", "--build", build)
    assert run(["./program"], build).stdout == "7"


def test_a_hip_file_gives_a_bundle_for_each_architecture(tmp_path):
    (project(tmp_path) / "k.hip").write_text("__attribute__((global)) void k(int *p) { *p = 4141; }\n")
    flags = "-O2 --cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx90a --offload-arch=gfx1100 -S k.hip"
    assert cc(tmp_path, *flags.split()).returncode == 0
    assert [hex(4242) in path.read_text() for path in tmp_path.glob("k-*.s")] == [True, True]


CUDA_MAIN = r"""
#include <cstdio>
int main() { void *volatile kernel = (void *)cosine; std::printf("%d", kernel ? 4141 : 0); }
"""


def test_a_cuda_file_becomes_a_program_with_both_sides_optimized(tmp_path):
    toolkit = os.path.dirname(os.path.dirname(os.path.realpath(tool("nvcc"))))
    toolkit = next((path for path in (toolkit, "/usr/local/cuda") if os.path.exists(f"{path}/nvvm/libdevice")), None)
    if toolkit is None:
        missing("there is no CUDA toolkit")
    (project(tmp_path) / "k.cu").write_text((ROOT / "examples/cosine.cu").read_text() + CUDA_MAIN)
    (tmp_path / "curand_mtgp32_kernel.h").touch()  # clang wants it, and small toolkits lack it
    flags = f"-O2 -w --cuda-path={toolkit} --cuda-gpu-arch=sm_90 --cuda-include-ptx=all -idirafter . k.cu -o program"
    link = f"-L{toolkit}/lib64 -L{toolkit}/lib -lcudart_static -ldl -lrt -pthread"
    done = cc(tmp_path, *flags.split(), *link.split(), "-Xcuda-fatbinary", "--compress=false", compiler="clang++-22")
    assert (done.returncode, done.stderr) == (0, "")
    assert run(["./program"], tmp_path).stdout == "4242"
    assert b"ld.shared" in (tmp_path / "program").read_bytes()

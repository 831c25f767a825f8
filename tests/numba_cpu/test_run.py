"""`lodestore run` behaves as `python` does, with Numba's own decorators going through Lodestore."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import lodestore

LIBRARY = """
import numba

@numba.njit(cache=True)
def total(x):
    result = 0.0
    for i in range(len(x)):
        result += x[i]
    return result

@numba.guvectorize("f8[:], f8[:]", "(n)->(n)", cache=True)
def double(x, out):
    for i in range(len(x)):
        out[i] = 2 * x[i]
"""

PROGRAM = """
import os, sys
assert "numba" not in sys.modules
os.environ["NUMBA_NUM_THREADS"] = "3"
import lodestore, numpy

seen = []
parse = lodestore.parse
lodestore.parse = lambda text: seen.append(text) or parse(text)
import library

assert library.numba.config.NUMBA_NUM_THREADS == 3
print(library.total(library.double(numpy.arange(4.0))), len(seen))
"""

WORKER = """
import multiprocessing, sys

def is_installed():
    import numba
    return "lodestore.numba.library" in sys.modules

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(is_installed))
"""


def run(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(lodestore.__file__).parents[1])}
    command = [sys.executable, "-m", "lodestore", "run", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def test_libraries_are_optimized_and_cached_apart(tmp_path):
    pytest.importorskip("numba")
    (tmp_path / "library.py").write_text(LIBRARY)
    (tmp_path / "program.py").write_text(PROGRAM)
    first, second = (run(tmp_path, "program.py") for _ in range(2))
    assert (first.stdout, first.stderr) == ("12.0 2\n", "")
    assert (second.stdout, second.stderr) == ("12.0 0\n", "")
    files = [path.name for path in tmp_path.rglob("*.nb?")]
    assert files
    assert all("lodestore" in name for name in files)


def test_the_program_may_import_lodestore_first(tmp_path):
    pytest.importorskip("numba")
    source = "import lodestore.numba\nfrom lodestore.numba.library import Library\nprint(Library.optimize_all)"
    (tmp_path / "program.py").write_text(source)
    assert run(tmp_path, "program.py").stdout == "True\n"


def test_spawned_workers_inherit_lodestore(tmp_path):
    pytest.importorskip("numba")
    (tmp_path / "program.py").write_text(WORKER)
    assert run(tmp_path, "program.py").stdout == "True\n"


@pytest.mark.parametrize("start", [["app/program.py"], ["-m", "app.program"]])
def test_arguments_path_and_status_are_pythons(tmp_path, start):
    (tmp_path / "app").mkdir()
    source = "import sys\nprint(__name__, sys.argv, sys.path[0])\nsys.exit(7)"
    (tmp_path / "app/program.py").write_text(source)
    arguments = [*start, "--help", "-m"]
    python = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
    result = run(tmp_path, *arguments)
    assert (result.returncode, result.stdout) == (7, python.stdout)


def test_a_traceback_starts_in_the_program(tmp_path):
    (tmp_path / "program.py").write_text("open('absent')")
    result = run(tmp_path, "program.py")
    assert result.returncode == 1
    assert result.stderr.count("File ") == 1
    assert "FileNotFoundError" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status"), [([], 2), (["-m"], 2), (["-x"], 2), (["absent.py"], 1), (["-m", "absent"], 1)]
)
def test_bad_command_lines(tmp_path, arguments, status):
    result = run(tmp_path, *arguments)
    assert result.returncode == status
    assert len(result.stderr.splitlines()) == 1

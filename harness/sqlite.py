"""SQLite, built with and without the passes, must give the same answers to `workload.sql`."""

import ctypes
import subprocess
import tempfile
import zlib
from pathlib import Path

from harness import native
from harness.check import Case
from harness.csmith import UNOPTIMIZED

WORKLOAD = Path(__file__).with_name("workload.sql")
_DEFINES = ["-w", "-fPIC", "-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"]
_Strings = ctypes.POINTER(ctypes.c_char_p)


def _answers(library: Path) -> list[str]:
    """A line for each row that a statement gives, and one for how it ended."""
    sqlite, database, lines = ctypes.CDLL(str(library)), ctypes.c_void_p(), []
    sqlite.sqlite3_errmsg.restype = ctypes.c_char_p
    sqlite.sqlite3_open(str(library.with_suffix(".db")).encode(), ctypes.byref(database))

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, _Strings, _Strings)
    def row(_: object, columns: int, values: list[bytes], __: object) -> int:
        lines.append(repr(values[:columns]))
        return 0

    for statement in WORKLOAD.read_bytes().split(b";\n"):
        sqlite.sqlite3_exec(database, statement, row, None, None)
        lines.append(f"{statement[:40]!r}: {sqlite.sqlite3_errmsg(database)!r}")
    return lines


def _build_and_run(text: str, clang: str, level: str) -> list[str] | native.Died:
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "sqlite.so")
        command = [clang, "-w", f"-O{level}", "-fPIC", "-shared", "-fverify-intermediate-code", "-xir", "-"]
        done = subprocess.run([*command, "-o", library, "-lm"], input=text, capture_output=True, text=True)
        if done.returncode:
            return native.Died(f"did not build: {done.stderr[:2000]}")
        return native.isolated(lambda: _answers(library))


def case(source: Path, front: str, back: str, target: str | None, clang: str, cache: Path) -> Case:
    """`front` is clang's level of optimization before the passes, and `back` the one after them."""
    flags = [*(UNOPTIMIZED if front == "0" else [f"-O{front}"]), *_DEFINES]
    path = cache / f"sqlite-{zlib.crc32(source.read_bytes() + repr((clang, flags)).encode()):08x}.ll"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        subprocess.run([clang, *flags, "-S", "-emit-llvm", source, "-o", path], check=True)
    text = path.read_text()
    expected = _build_and_run(text, clang, "0")
    if isinstance(expected, native.Died):
        raise RuntimeError(f"the plain build {expected}")
    print(f"the plain build gives {len(expected)} lines, the last: {expected[-2]}", flush=True)

    def judge(output: str) -> str | None:
        answers = _build_and_run(output, clang, back)
        if isinstance(answers, native.Died):
            return f"SQLite {answers}"
        pairs = zip([*expected, "the end"], [*answers, "the end"], strict=False)
        return next((f"{old[:300]} became {new[:300]}" for old, new in pairs if old != new), None)

    return Case(f"sqlite -O{front}", text, judge, target)

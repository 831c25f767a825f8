"""Csmith programs as LLVM IR with the output expected of them, both kept in a cache."""

import json
import re
import subprocess
import tempfile
import zlib
from itertools import count
from pathlib import Path

from harness import native

# Small programs: the time goes into optimizing them, and many small ones find more than a few large.
_OPTIONS = (
    "--no-argc --concise --no-packed-struct --max-funcs 3 --max-block-depth 3 --max-block-size 3 "
    "--max-expr-complexity 4 --max-array-dim 2 --max-array-len-per-dim 5 --max-struct-fields 5"
)
_SOURCE_SIZES = range(4_000, 24_000)
UNOPTIMIZED = ["-O0", "-Xclang", "-disable-O0-optnone"]
_LEVELS = (UNOPTIMIZED, ["-O1"], UNOPTIMIZED, ["-O2"], ["-Os"])
# In place of csmith.h: print every variable, which says more than a checksum and adds no code to optimize.
_PRELUDE = """
#include <float.h>
#include <stdint.h>
float fabsf(float), ldexpf(float, int);
double fabs(double), ldexp(double, int);
#include "random_inc.h"
#define platform_main_begin()
#define platform_main_end(...)
#define crc32_gentab()
#define transparent_crc(value, name, flag) printf("%s %lx\\n", name, (uint64_t)(value))
"""


def _compile(source: str, seed: int, clang: str) -> str:
    level = _LEVELS[seed % len(_LEVELS)]
    if "-O0" not in level:  # or clang would leave little but the answers
        source = re.sub(r"^static ", "", source, flags=re.MULTILINE)
    command = [clang, "-w", "-I/usr/include/csmith", *level, "-S", "-emit-llvm", "-o-", "-xc", "-"]
    source = source.replace('#include "csmith.h"', _PRELUDE)
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


def _make(seed: int, clang: str) -> tuple[str, str]:
    """The first of this seed's candidates that is of a useful size and finishes."""
    for attempt in count():
        command = ["csmith", "--seed", str(seed * 1000 + attempt), *_OPTIONS.split()]
        with tempfile.TemporaryDirectory() as scratch:  # Csmith leaves a file where it runs
            source = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=True).stdout
        if len(source) in _SOURCE_SIZES:
            text = _compile(source, seed, clang)
            outcome = native.run_main(text, seconds=0.05)
            if not isinstance(outcome, native.Died):
                return text, outcome[1]
    raise AssertionError


def program(seed: int, clang: str, cache: Path) -> tuple[str, str]:
    """IR, and what it prints."""
    recipe = zlib.crc32(repr((_OPTIONS, _SOURCE_SIZES, _LEVELS, _PRELUDE, clang)).encode())
    path = cache / f"csmith-{recipe:08x}" / f"{seed}.json.z"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(zlib.compress(json.dumps(_make(seed, clang)).encode()))
        Path(file.name).replace(path)
    text, output = json.loads(zlib.decompress(path.read_bytes()))
    return text, output

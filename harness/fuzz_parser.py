"""Coverage-guided fuzzing of the reader: `python -m harness.fuzz_parser CORPUS [SEEDS...] -max_total_time=1200`.

It needs `pip install atheris`, and takes libFuzzer's options. Any text must be refused with an InputError, or
come back byte for byte, be readable when reprinted, and go through the default pipeline. Each new kind of
failure is saved in CORPUS's parent folder, and the run goes on.
"""

import random
import re
import sys
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["lodestore.text", "lodestore.ir"]):
    import lodestore
    from lodestore.text import decode

_WORD = re.compile(rb"[-\w$.%@!#]+|\s+|.", re.DOTALL)
_seen = set()
_vocabulary = [b"i32"]


def check(text):
    try:
        module = lodestore.parse(text)
    except lodestore.InputError as error:
        assert len(str(error)) < 2000
        return
    assert str(module) == text.removeprefix("\ufeff")
    lodestore.parse(module.reprint())
    lodestore.optimize(module, verify=True)
    lodestore.parse(str(module))


def try_one(data):
    try:
        check(decode(data))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        kind = (type(error).__name__, frames[-1].name, frames[-1].lineno, frames[1].lineno)
        kind += (re.sub(r"'.*'|\d+", "", getattr(error, "cause", "")),)
        if kind not in _seen:
            _seen.add(kind)
            path = Path(sys.argv[1]).parent / f"finding-{len(_seen)}.ll"
            path.write_bytes(data)
            print(f"FINDING {path}: {kind[:3]} {str(error)[:200]}", flush=True)


def mutate(data, limit, seed):
    """Changes of whole words and lines get further into the grammar than changes of bytes."""
    rng = random.Random(seed)
    if rng.random() < 0.25 or not data:
        return atheris.Mutate(data, limit)
    parts = _WORD.findall(data) if rng.random() < 0.8 else data.splitlines(keepends=True)
    at = rng.randrange(len(parts))
    if len(_vocabulary) < 100_000:
        _vocabulary.append(parts[at])
    other = rng.choice(rng.choice([parts, _vocabulary]))
    parts[at] = rng.choice([b"", other, other, parts[at] + b" " + other])
    return b"".join(parts)[:limit]


if __name__ == "__main__":
    atheris.Setup(sys.argv, try_one, custom_mutator=mutate)
    atheris.Fuzz()

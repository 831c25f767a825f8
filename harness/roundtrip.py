"""Do files come back byte for byte, and mean the same when reprinted? `python -m harness.roundtrip PATH...`

LLVM judges: `opt-22`, or `opt-14` for typed pointers, must print the original and the reprint alike. Files
that it rejects must be read or refused without a crash. Folders are searched for `.ll` files.
"""

import argparse
import re
import subprocess
from collections import Counter
from pathlib import Path

import lodestore
from lodestore.backend import disassemble
from lodestore.text import decode, encode

PASSED = "round-trips"
INVALID = "invalid, and no crash"


def as_llvm_prints(text, version):
    """None if LLVM rejects the text. The order of predecessors in comments follows that of use lists."""
    done = subprocess.run([f"opt-{version}", "-S"], input=encode(text), capture_output=True)
    return None if done.returncode else re.sub(rb" *; preds = .*", b"", done.stdout)


def outcome(path):
    data = path.read_bytes()
    text = decode(disassemble(data, str(path)) if path.suffix == ".bc" else data)
    try:
        module = lodestore.parse(text, str(path))
    except lodestore.InputError as error:
        return INVALID if as_llvm_prints(text, 22) is None and as_llvm_prints(text, 14) is None else str(error)
    if str(module) != text:
        return "the untouched text changed"
    reprinted = module.reprint()
    for version in (14, 22) if module.typed_pointers else (22, 14):
        expected = as_llvm_prints(text, version)
        if expected is not None:
            return PASSED if as_llvm_prints(reprinted, version) == expected else "the reprint differs"
    return INVALID


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    totals = Counter()
    for given in parser.parse_args().paths:
        for path in sorted(given.rglob("*.ll")) if given.is_dir() else [given]:
            result = outcome(path)
            if result not in (PASSED, INVALID):
                print(f"{path}: {result}", flush=True)
                result = "fails"
            totals[result] += 1
    print(dict(totals))
    return 1 if totals["fails"] else 0


if __name__ == "__main__":
    raise SystemExit(main())

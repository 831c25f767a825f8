"""Builds a CUDA kernel to PTX without and with Lodestore, and shows its loads and stores side by side."""

import re
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

KERNEL = Path(__file__).with_name("cosine.ll")
FUNCTION = re.compile(r"(?:\.visible )?\.(?:entry|func) +(?:\(.*?\) )?(\w+)\($")
ACCESS = re.compile(r"\s+((?:ld|st)\.(?!param)\S+)")
GENERIC = re.compile(r"(?:ld|st)\.[a-z]\d+")


def accesses(*options):
    """The name of each function in the PTX, followed by its loads and stores."""
    command = [sys.executable, "-m", "lodestore", "opt", KERNEL, "--emit", "asm", *options]
    functions = []
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        if found := FUNCTION.match(line):
            functions.append([f"{found[1]}:"])
        elif found := ACCESS.match(line):
            functions[-1].append(f"  {found[1]}{'   <- generic' if GENERIC.fullmatch(found[1]) else ''}")
    return [line for function in sorted(functions, reverse=True) for line in function]


print(KERNEL.with_suffix(".cu").read_text().partition("\n\n")[2])
print("$ lodestore opt examples/cosine.ll --emit asm\n")
for before, after in zip_longest(
    ["LLVM -O3 alone", *accesses("--passes", "")], ["with Lodestore", *accesses()], fillvalue=""
):
    print(f"{before:<36}{after}".rstrip())

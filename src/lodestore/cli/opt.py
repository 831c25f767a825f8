"""`lodestore opt`."""

from __future__ import annotations

import argparse
import sys

from lodestore.files import encode, load, parse_bytes, write_whole
from lodestore.pipeline import optimize
from lodestore.targets import TARGETS, target_for


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="lodestore opt", description="Optimize LLVM IR.")
    parser.add_argument("file", metavar="FILE", help="a .ll or .bc file, or - for standard input")
    parser.add_argument("-o", dest="output", metavar="OUT", default="-", help="default: standard output")
    parser.add_argument("--target", choices=list(TARGETS), help="default: from the module's triple")
    parser.add_argument("--cpu", default="", help="such as sm_90, gfx90a or cortex-m4")
    parser.add_argument("--passes", metavar="A,B,C", help="default: the target's pipeline")
    parser.add_argument("--emit", choices=["ll", "bc", "asm"], default="ll")
    parser.add_argument("--fuel", type=int, metavar="N", help="stop after N rewrites")
    parser.add_argument("--verify", action="store_true", help="check the IR after each pass")
    options = parser.parse_args(arguments)
    module = parse_bytes(sys.stdin.buffer.read(), "<stdin>") if options.file == "-" else load(options.file)
    target = target_for(module, options.target, options.cpu)
    optimize(module, options.passes, target, fuel=options.fuel, verify=options.verify, remarks=False)
    data = encode(str(module))
    if options.output == "-":
        sys.stdout.buffer.write(data)
    else:
        write_whole(options.output, data)
    return 0

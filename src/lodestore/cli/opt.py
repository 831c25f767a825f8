"""`lodestore opt`."""

from __future__ import annotations

import argparse
import os
import sys

from lodestore.collector import PAUSED
from lodestore.files import load, parse_bytes, write_whole
from lodestore.ir import LodestoreError, Module, UsageError
from lodestore.pipeline import optimize
from lodestore.targets import TARGETS, Target, target_for
from lodestore.text import encode

_SUFFIXES = {"ll": ".ll", "bc": ".bc", "asm": ".s"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lodestore opt", description="Optimize LLVM IR.")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a .ll or .bc file, or - for standard input")
    add("-o", dest="output", metavar="OUT", default="-", help="a file; for several inputs, a folder")
    add("--target", choices=list(TARGETS), help="default: from the module's triple")
    add("--cpu", default="", help="such as sm_90, gfx90a or cortex-m4; default: from the module")
    add("--passes", metavar="A,B,C", help="default: the target's pipeline")
    add("--emit", choices=list(_SUFFIXES), default="ll", help="text (the default), bitcode or assembly")
    add("--libdevice", metavar="FILE", help="libdevice.10.bc, where it is not found by itself")
    add("--fuel", type=int, metavar="N", help="stop after N rewrites")
    add("--verify", action="store_true", help="check the IR after each pass")
    return parser


def run(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    if len(options.files) > 1 or os.path.isdir(options.output):
        return _run_many(options)
    _convert(options.files[0], options.output, options)
    return 0


def _convert(path: str, output: str, options: argparse.Namespace) -> None:
    with PAUSED:
        module = parse_bytes(sys.stdin.buffer.read(), "<stdin>") if path == "-" else load(path)
        target = target_for(module, options.target, options.cpu)
        optimize(module, options.passes, target, fuel=options.fuel, verify=options.verify, remarks=False)
        data = _emit(module, target, options)
    if output == "-":
        sys.stdout.buffer.write(data)
    else:
        write_whole(output, data)


def _emit(module: Module, target: Target, options: argparse.Namespace) -> bytes:
    if options.emit == "ll":
        return encode(str(module))
    from lodestore.backend import emit_assembly, emit_bitcode

    return emit_bitcode(module) if options.emit == "bc" else emit_assembly(module, target, options.libdevice)


def _run_many(options: argparse.Namespace) -> int:
    """Use every core. A bad file is reported, and the others are still done."""
    from concurrent.futures import ProcessPoolExecutor

    if options.output == "-" or "-" in options.files:
        raise UsageError("several inputs must all be files, and need a folder for their outputs: -o FOLDER")
    sources: dict[str, str] = {}
    for path in options.files:
        output = os.path.join(options.output, os.path.splitext(os.path.basename(path))[0] + _SUFFIXES[options.emit])
        if sources.setdefault(output, path) != path:
            raise UsageError(f"{sources[output]} and {path} would both be written to {output}")
    os.makedirs(options.output, exist_ok=True)
    status = 0
    pool = ProcessPoolExecutor(min(len(sources), os.cpu_count() or 1))
    try:
        jobs = [pool.submit(_convert_or_complain, path, output, options) for output, path in sources.items()]
        for done, job in enumerate(jobs):
            _show_progress(f"[{'#' * (30 * done // len(jobs)):<30}] {done}/{len(jobs)} files")
            if complaint := job.result():
                _show_progress("")
                print(complaint, file=sys.stderr)
                status = 1
    finally:
        _show_progress("")
        pool.shutdown(cancel_futures=True)
    return status


def _convert_or_complain(path: str, output: str, options: argparse.Namespace) -> str:
    try:
        _convert(path, output, options)
    except UsageError:
        raise
    except LodestoreError as error:
        return str(error)
    return ""


def _show_progress(line: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

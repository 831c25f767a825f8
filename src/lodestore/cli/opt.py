"""`lodestore opt`."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from time import perf_counter

from lodestore.cli import options as common
from lodestore.collector import PAUSED
from lodestore.ir import LodestoreError, Module, UsageError
from lodestore.pipeline import optimize
from lodestore.targets import Target, target_for
from lodestore.text import encode

_SUFFIXES = {"ll": ".ll", "bc": ".bc", "asm": ".s"}


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _parser() -> argparse.ArgumentParser:
    parser = common.new_parser("opt", "Optimize LLVM IR.", "%(prog)s FILE... [-o OUT] [OPTION...]")
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a .ll or .bc file, or - for standard input")
    add("-o", dest="output", metavar="OUT", default="-", help="a file; for several inputs, a folder")
    common.add_target_options(parser)
    common.add_pipeline_options(parser)
    add("--emit", choices=list(_SUFFIXES), default="ll", help="text (the default), bitcode or assembly")
    add("--libdevice", metavar="FILE", help="libdevice.10.bc, where it is not found by itself")
    add("-j", "--jobs", type=int, default=_cores(), metavar="N", help="processes to use; default: one for each core")
    add("--verify", action="store_true", help="check the IR after each pass")
    add("--print-after", metavar="A,B", default="", help="print the IR after these passes, or 'all', to stderr")
    add("--diff", action="store_true", help="write what each pass changed, instead of the result")
    add("--time-passes", action="store_true", help="print each pass's time and rewrites to stderr")
    return parser


def run(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    if options.jobs < 1:
        raise UsageError("--jobs must be at least 1")
    if options.diff and options.emit != "ll":
        raise UsageError("--diff shows IR, so it cannot go with --emit")
    if len(options.files) > 1 or os.path.isdir(options.output):
        return _run_many(options)
    with PAUSED:
        _convert(options.files[0], options.output, options, options.jobs)
        gc.freeze()  # the process is about to end, so the module is not worth collecting
    return 0


def _convert(path: str, output: str, options: argparse.Namespace, processes: int = 1) -> None:
    common.load_plugins(options)  # here, since a worker process may have started afresh
    with PAUSED:
        started = perf_counter()
        is_traced = bool(options.print_after or options.diff or options.time_passes)
        module = common.read_module(path, lazily=not is_traced)
        reading = perf_counter() - started
        target = target_for(module, options.target, options.cpu)
        tracer = None
        if is_traced:
            from lodestore.cli.tracing import Tracer, timing_table

            tracer = Tracer(module, options.print_after, options.diff)
        report = optimize(
            module,
            options.passes,
            target,
            fuel=options.fuel,
            verify=options.verify,
            remarks=False,
            observer=tracer,
            processes=processes,
        )
        started = perf_counter()
        if tracer is not None and options.diff:
            data = encode(tracer.diff(output == "-" and common.is_colored(sys.stdout)))
        else:
            data = _emit(module, target, options)
    common.write_output(output, data)
    if options.time_passes:
        print(timing_table(module.path, report, reading, perf_counter() - started), file=sys.stderr)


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
    common.load_plugins(options)
    suffix = ".diff" if options.diff else _SUFFIXES[options.emit]
    sources: dict[str, str] = {}
    for path in options.files:
        output = os.path.join(options.output, os.path.splitext(os.path.basename(path))[0] + suffix)
        if sources.setdefault(output, path) != path:
            raise UsageError(f"{sources[output]} and {path} would both be written to {output}")
    os.makedirs(options.output, exist_ok=True)
    status = 0
    pool = ProcessPoolExecutor(min(len(sources), options.jobs))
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
        return common.describe(error)
    return ""


def _show_progress(line: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

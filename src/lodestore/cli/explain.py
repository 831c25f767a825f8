"""`lodestore explain`."""

from __future__ import annotations

import argparse
import os
import sys

from lodestore.backend.source_files import LANGUAGES, compile_to_ir
from lodestore.cli import options as common
from lodestore.collector import PAUSED
from lodestore.files import parse
from lodestore.ir import Module, UsageError
from lodestore.report.explanation import optimize_and_explain

_FORMATS = ("text", "json", "html")


def _parser() -> argparse.ArgumentParser:
    description = "Say what the passes do to each memory access and loop nest, and what stands in the way."
    parser = common.new_parser("explain", description, "%(prog)s FILE [OPTION...] [-- CLANG_FLAG...]")
    add = parser.add_argument
    add("file", metavar="FILE", help=f".ll, .bc, - for standard input, or with clang {', '.join(LANGUAGES)}")
    add("-o", dest="output", metavar="OUT", default="-", help="default: standard output")
    add("--format", choices=_FORMATS, help="default: by OUT's suffix, or else text")
    common.add_target_options(parser)
    common.add_pipeline_options(parser)
    add("--function", action="append", default=[], metavar="NAME", help="only this function, in full")
    add("--limit", type=common.count, metavar="N", help="in text, show the N accesses that matter most (40)")
    add("--all", action="store_true", help="in text, show every access")
    return parser


def run(arguments: list[str]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = _parser().parse_args(arguments[:end])
    common.load_plugins(options)
    suffix = os.path.splitext(options.output)[1][1:]
    format = options.format or (suffix if suffix in _FORMATS else "text")
    with PAUSED:
        module = _read(options, arguments[end + 1 :])
        explanation = optimize_and_explain(module, options.passes, options.target, options.cpu, options.fuel)
        if options.function:
            explanation.keep_only(options.function)
        if format == "text":
            limit = options.limit if options.limit is not None else None if options.function else 40
            colored = options.output == "-" and common.is_colored(sys.stdout)
            text = explanation.text(None if options.all else limit, colored)
        else:
            text = explanation.json() if format == "json" else explanation.html()
    common.write_output(options.output, text.encode())
    return 0


def _read(options: argparse.Namespace, flags: list[str]) -> Module:
    if os.path.splitext(options.file)[1] in LANGUAGES:
        return parse(compile_to_ir(options.file, options.target, options.cpu, flags), options.file)
    if flags:
        raise UsageError(f"what follows -- is for clang, but {options.file} is not source code")
    return common.read_module(options.file)

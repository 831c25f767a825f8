"""What the commands share: their common options, reading input, writing output and reporting errors."""

from __future__ import annotations

import argparse
import os
import sys
from typing import TextIO

from lodestore.catalog import load_passes
from lodestore.files import parse_bytes, read_stream, read_whole, write_whole
from lodestore.ir import Module
from lodestore.targets import TARGETS


def new_parser(command: str, description: str, usage: str | None = None) -> argparse.ArgumentParser:
    """A parser that has `--load`."""
    parser = argparse.ArgumentParser(f"lodestore {command}", usage, description, formatter_class=_formatter)
    parser.add_argument("--load", action="append", default=[], metavar="FILE.py", help="define the passes in this file")
    return parser


def _formatter(prog: str) -> argparse.HelpFormatter:
    # Without a width, argparse imports shutil, and with it three compression libraries, at every start.
    return argparse.HelpFormatter(prog, max_help_position=28, width=100)


def add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--passes", metavar="A,B,C", help="default: 'default', the target's pipeline")
    parser.add_argument("--fuel", type=count, metavar="N", help="stop after N rewrites")


def add_target_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", choices=list(TARGETS), help="default: from the module's triple")
    parser.add_argument("--cpu", default="", help="such as sm_90, gfx90a or cortex-m4; default: from the module")


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a count")
    return int(text)


def load_plugins(options: argparse.Namespace) -> None:
    for path in options.load:
        load_passes(path)


def read_module(path: str, lazily: bool = False) -> Module:
    if path == "-":
        return parse_bytes(read_stream(sys.stdin.buffer, "<stdin>"), "<stdin>", lazily)
    return parse_bytes(read_whole(path), path, lazily)


def write_output(path: str, data: bytes) -> None:
    if path == "-":
        sys.stdout.flush()  # what a user's pass has printed
        sys.stdout.buffer.write(data)
    else:
        write_whole(path, data)


def is_colored(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"


def describe(error: Exception) -> str:
    """The message and, if the fault is in a user's Python file, the part of the traceback that lies there."""
    if error.__cause__ is None or error.__cause__.__traceback__ is None:
        return str(error)
    import traceback

    ours = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    frames = traceback.extract_tb(error.__cause__.__traceback__)
    # Compiled code reports the paths that it was built from.
    theirs = [frame for frame in frames if not frame.filename.startswith((ours + os.sep, "src/lodestore/", "<"))]
    return "\n".join([str(error), *[entry.rstrip() for entry in traceback.format_list(theirs)]])

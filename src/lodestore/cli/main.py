"""`lodestore`: picks the command, and turns errors into a short message and an exit status."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from typing import Final

from lodestore import LodestoreError, UsageError, __version__
from lodestore.cli.options import describe

#: Each command is a module here with `run(arguments) -> int`, imported only when it is called.
_COMMANDS: Final = {
    "opt": "optimize LLVM IR, and write IR, bitcode or assembly",
    "explain": "say what was done to each memory access, and what stood in the way",
    "passes": "list the passes and each target's default pipeline",
    "cc": "compile with clang through Lodestore, as a compiler launcher",
    "run": "run Python with every Numba function going through Lodestore",
}


def _usage() -> str:
    lines = [f"  {name:<9}{summary}" for name, summary in _COMMANDS.items()]
    return "\n".join(["usage: lodestore COMMAND ...", "", *lines, "", "'lodestore COMMAND --help' says more."])


def main(arguments: list[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if command in ("-h", "--help", "--version"):
        print(f"lodestore {__version__}" if command == "--version" else _usage())
        return 0
    if command not in _COMMANDS:
        print(f"lodestore: unknown command '{command}'\n" * bool(command) + _usage(), file=sys.stderr)
        return 2
    run = import_module(f"lodestore.cli.{command}").run
    if command == "run":
        return int(run(rest))  # what the user's program raises is its own affair
    try:
        status = int(run(rest))
        sys.stdout.flush()
        return status
    except UsageError as error:
        print(f"lodestore: {describe(error)}", file=sys.stderr)
        return 2
    except LodestoreError as error:
        print(describe(error), file=sys.stderr)
        return 1
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            print(f"{error.filename or 'lodestore'}: error: {error.strerror}", file=sys.stderr)
        # Python would otherwise try to flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except MemoryError:
        print("lodestore: error: out of memory", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130

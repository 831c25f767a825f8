"""`lodestore cc`: a launcher that runs clang's own jobs, with our passes in the middle of each compilation.

Nothing is printed until every job has succeeded. After any failure the user's command is run again as it was
given, so that messages, the exit status and the files left behind are exactly clang's.
"""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import sys
import tempfile

from lodestore.backend import clang
from lodestore.cli import options as common
from lodestore.collector import PAUSED
from lodestore.engine import PassError
from lodestore.files import parse
from lodestore.ir import UsageError
from lodestore.pipeline import optimize, resolve_passes
from lodestore.text import encode

# The driver acts on these itself, and not when it only lists its jobs.
_DRIVER_ONLY = ("-###", "-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report", "-gen-reproducer", "--version")


def _parser() -> argparse.ArgumentParser:
    parser = common.new_parser("cc", "Compile with clang, through Lodestore.", "%(prog)s [OPTION...] CLANG ARGUMENT...")
    common.add_pipeline_options(parser)
    parser.add_argument("--verbose", action="store_true", help="say on stderr what was done to each file")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="CLANG ...", help="the compiler and its arguments")
    return parser


def run(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    command: list[str] = options.command
    if not command:
        parser.error("name the compiler, as in: lodestore cc clang -O2 -c file.c")
    if shutil.which(command[0]) is None:
        raise UsageError(f"cannot find the compiler '{command[0]}'")
    common.load_plugins(options)
    resolve_passes(options.passes or "")  # a misspelt name is an error even where no pass would run
    if not any(map(_needs_real_driver, command[1:])):
        with tempfile.TemporaryDirectory(prefix="lodestore-") as folder:
            if _Build(options, folder).run():
                return 0
    sys.stdout.flush()
    sys.stderr.flush()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which the compiler would inherit
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


def _needs_real_driver(argument: str) -> bool:
    return _is_stream(argument[1:]) if argument.startswith("@") else argument.startswith(_DRIVER_ONLY)


def _is_stream(path: str) -> bool:
    """Whether `path` can be read only once, where we may need it twice."""
    return path in ("-", "/dev/stdin") or (os.path.exists(path) and not os.path.isfile(path))


class _Build:
    def __init__(self, options: argparse.Namespace, folder: str) -> None:
        self._options = options
        self._folder = folder

    def run(self) -> bool:
        """Whether the command has been carried out. If not, nothing of clang's has been printed."""
        compiler, *arguments = self._options.command
        # The driver would see a pipe, and turn colours off. The user's own choice comes later, and wins.
        colors = ["-fdiagnostics-color"] if common.is_colored(sys.stderr) else []
        quiet = ["--start-no-unused-arguments", *colors, "--end-no-unused-arguments"] if colors else []
        plan = clang.plan([compiler, *quiet, *arguments], self._folder)
        if "-c" in arguments and b"clang" not in plan.log:
            print(f"lodestore: warning: {compiler} is not clang, so it compiles without Lodestore", file=sys.stderr)
        compilations = [self._compilation(job) for job in plan.jobs]
        if not any(compilations) or any(_is_stream(job[-1]) for job in plan.jobs):
            return False
        output, messages = b"", plan.log if "-v" in arguments else plan.warnings
        for job, compilation in zip(plan.jobs, compilations, strict=True):
            done = clang.execute(job, self._folder) if compilation is None else self._compile(job, compilation)
            if done.returncode:
                return False
            output += done.stdout
            messages += done.stderr
        sys.stderr.buffer.write(messages)
        common.write_output("-", output)
        return True

    def _compilation(self, job: list[str]) -> clang.Compilation | None:
        if not clang.is_compilation(job):
            return None
        compilation = clang.Compilation(job, self._folder)
        if compilation.obstacle:
            self._say(compilation, f"left to clang because of {compilation.obstacle}")
            return None
        return compilation

    def _compile(self, job: list[str], compilation: clang.Compilation) -> clang.Finished:
        front = compilation.run_front_end()
        if front.returncode:
            return front
        fault = ""
        try:
            back = self._optimize(compilation)
        except PassError:
            raise
        except Exception as error:
            back, fault = None, f"{type(error).__name__}: {error}"
        if back is not None and not back.returncode and not back.stderr:
            return clang.Finished(job, 0, front.stdout + back.stdout, front.stderr)
        # The back end's own diagnostics can name a line only when it runs together with the front end.
        stock = clang.execute(job, self._folder)
        if back is not None and back.returncode:
            fault = back.stderr.decode(errors="replace").strip() or "clang crashed on the optimized code"
        elif back is not None:
            self._say(compilation, "left to clang because its back end has diagnostics")
        if fault and not stock.returncode:
            cause = fault.splitlines()[0]
            print(f"lodestore: warning: {compilation.source} is compiled without Lodestore: {cause}", file=sys.stderr)
        return stock

    def _optimize(self, compilation: clang.Compilation) -> clang.Finished | None:
        """The last stage that ran; None if the passes found nothing to do."""
        prepared, before = compilation.prepare()
        if prepared.returncode or prepared.stderr:
            return prepared
        with PAUSED:
            module = parse(before, compilation.source + " as IR")
            report = optimize(module, self._options.passes, fuel=self._options.fuel, remarks=False)
            after = str(module)
        counts = [f"{name} {count}" for name, count in report.rewrites.items() if count]
        self._say(compilation, "rewrites: " + (", ".join(counts) or "none"))
        return None if after == before else compilation.finish(encode(after))

    def _say(self, compilation: clang.Compilation, outcome: str) -> None:
        if self._options.verbose:
            print(f"lodestore: {compilation.source} ({compilation.target.name}): {outcome}", file=sys.stderr)

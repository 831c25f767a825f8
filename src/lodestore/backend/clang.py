"""Driving clang: asking what it would run, and opening a compilation in the middle to get at its IR."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from typing import Final, NamedTuple

from lodestore.pipeline import DEFAULT_PIPELINES
from lodestore.targets import Target, find_target
from lodestore.text import decode

Finished = subprocess.CompletedProcess[bytes]

_WORD: Final = r' "((?:[^"\\]|\\.)*)"'
_COMMAND: Final = re.compile(rf"^(?:{_WORD})+\n".encode(), re.MULTILINE | re.DOTALL)
_BANNER: Final = re.compile(
    rb"^(?:.*clang version .*|(?:Target|Thread model|InstalledDir|Configuration file|Build config): .*"
    rb"| \(in-process\))\n",
    re.MULTILINE,
)
_ACTIONS: Final = frozenset(["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"])
_LEVEL: Final = re.compile(r"-O(\d*|s|z|g|fast)")
# Instrumentation must see the accesses as they were written, and LLVM must add or apply it just once.
_INSTRUMENTING: Final = (
    "-fsanitize=", "-fsanitize-coverage-", "-fprofile-", "-coverage-", "-fmemory-profile", "-fpseudo-probe",
    "-fpass-plugin=", "-fembed-bitcode=", "-ffat-lto-objects", "-fthinlto-index=", "-opt-record-file", "-polly",
)  # fmt: skip
# What the front end has done, and the later stages must not do again; with the number of values that follow.
_FRONT_END_ONLY: Final = {
    "-dependency-file": 1,
    "-header-include-file": 1,
    "-mlink-bitcode-file": 1,
    "-mlink-builtin-bitcode": 1,
    "-serialize-diagnostic-file": 1,
    "-include-pch": 1,
    "-disable-llvm-verifier": 0,
    "-discard-value-names": 0,  # text cannot be read with it
    "-fembed-offload-object": 0,
    "-fmodule-output": 0,
    "-ftime-report": 0,
    "-ftime-trace": 0,
    "-v": 0,
}
_LOOP_OPTIONS: Final = frozenset(["-funroll-loops", "-vectorize-loops", "-vectorize-slp"])


def execute(command: Sequence[str], folder: str) -> Finished:
    """Run a program, keeping what it prints, with `folder` for its temporary files."""
    environment = {**os.environ, "TMPDIR": folder}
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, close_fds=False, env=environment)


class Plan(NamedTuple):
    """The programs that the driver would run; none if it failed, or is not clang. `log` is all that it printed."""

    jobs: list[list[str]]
    log: bytes

    @property
    def warnings(self) -> bytes:
        return _BANNER.sub(b"", _COMMAND.sub(b"", self.log))


def plan(command: Sequence[str], folder: str) -> Plan:
    asked = execute([command[0], "-###", *command[1:]], folder)
    # Before LLVM 18 an error left the status at 0. A job with a response file cannot be run from its listing.
    if asked.returncode or re.search(rb"^[^ \n]*: error: |^ Arguments passed via response", asked.stderr, re.MULTILINE):
        return Plan([], asked.stderr)
    jobs = [
        [re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, os.fsdecode(line[0]), re.DOTALL)]
        for line in _COMMAND.finditer(asked.stderr)
    ]
    return Plan(jobs, asked.stderr)


def is_compilation(job: list[str]) -> bool:
    """Whether `job` is clang making code from one file, and so ends with `-o OUTPUT -x LANGUAGE SOURCE`."""
    return job[1:2] == ["-cc1"] and not _ACTIONS.isdisjoint(job) and job[-5:-2:2] == ["-o", "-x"]


class Compilation:
    """A job in three stages: the front end, LLVM's passes before ours, and its passes and back end after ours."""

    def __init__(self, job: list[str], folder: str) -> None:
        self.source: Final = job[-1]
        self.target: Final[Target] = find_target(job[job.index("-triple") + 1])
        self._reorders_loops = "jam-loops" in DEFAULT_PIPELINES[self.target.name]
        self._job = job
        self._folder = folder
        self._options = [word for word in job[:-5] if word not in _ACTIONS]
        self._raw = os.path.join(folder, "lodestore-raw.bc")
        self._text = os.path.join(folder, "lodestore.ll")

    @property
    def obstacle(self) -> str:
        """Why the job has to run as it is; empty if it need not."""
        level = ["-O0", *filter(_LEVEL.fullmatch, self._options)][-1]
        if level in ("-O0", "-Og"):
            return level
        options = (word for word in self._options if word.startswith((*_INSTRUMENTING, "-disable-llvm-passes")))
        return next(options, "").partition("=")[0]

    def run_front_end(self) -> Finished:
        """This stage gives the diagnostics and the dependency file."""
        command = [*self._options, "-emit-llvm-bc", "-disable-llvm-passes", "-o", self._raw, *self._job[-3:]]
        return execute(command, self._folder)

    def prepare(self) -> tuple[Finished, str]:
        """The IR in the form for which the target's pipeline is made."""
        options = self._later_options()
        if self._reorders_loops:  # unrolled or vectorized, a nest can no longer be read
            options = [word for word in options if word not in _LOOP_OPTIONS] + ["-O1", "-fno-unroll-loops"]
        done = execute([*options, "-emit-llvm", "-o", "-", "-x", "ir", self._raw], self._folder)
        return done, decode(done.stdout)

    def finish(self, text: bytes) -> Finished:
        with open(self._text, "wb") as file:
            file.write(text)
        options = self._later_options() + [word for word in self._job[:-5] if word in _ACTIONS]
        if not self.target.is_gpu and not self._reorders_loops:
            options.append("-disable-llvm-passes")  # they would undo what was done for the back end
        return execute([*options, *self._job[-5:-3], "-x", "ir", self._text], self._folder)

    def _later_options(self) -> list[str]:
        kept: list[str] = []
        words = iter(self._options)
        for word in words:
            values = _FRONT_END_ONLY.get(word.partition("=")[0])
            if values is None:
                kept.append(word)
            elif values:
                next(words)
        return kept

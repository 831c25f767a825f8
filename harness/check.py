"""Put one program through some passes, have the output judged, and trace a failure to one rewrite."""

import difflib
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import lodestore
from harness import native

Passes = Sequence[str] | None  # None is the target's default pipeline


class Case(NamedTuple):
    name: str
    text: str
    judge: Callable[[str], str | None]  # what is wrong with an optimized text, if anything
    target: str | None = None


class Attempt(NamedTuple):
    output: str
    report: lodestore.Report | None  # None if the passes did not finish
    problem: str | None


class Failure(NamedTuple):
    case: str
    passes: Passes
    target: str | None
    problem: str
    fuel: int  # the least that shows the problem
    culprit: str  # the rewrite that spent the last of it
    good: str  # the output with one rewrite fewer
    bad: str

    def __str__(self) -> str:
        passes = "the default pipeline" if self.passes is None else ",".join(self.passes)
        changes = difflib.unified_diff(self.good.splitlines(), self.bad.splitlines(), lineterm="", n=2)
        head = f"FAILED {self.case} with {passes}" + (f" for {self.target}" if self.target else "")
        return "\n".join([head, self.problem, f"rewrite {self.fuel}: {self.culprit}", *list(changes)[2:82]])


class Outcome(NamedTuple):
    rewrites: dict[str, int]
    failure: Failure | None


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError(f"the passes took more than {seconds:.0f} s of CPU time")

    previous = signal.signal(signal.SIGVTALRM, expire)
    native.limit_cpu_time(seconds)
    try:
        yield
    finally:
        native.limit_cpu_time(0)
        signal.signal(signal.SIGVTALRM, previous)


def attempt(case: Case, passes: Passes, fuel: int | None = None) -> Attempt:
    module = lodestore.parse(case.text)
    try:
        with _time_limit(10 + len(case.text) / 10_000):
            report = lodestore.optimize(module, passes, case.target, fuel=fuel, remarks=fuel is not None)
            output = str(module)
    except Exception:
        return Attempt(case.text, None, traceback.format_exc(limit=-6))
    if output == case.text:
        return Attempt(output, report, None)
    try:
        lodestore.verify(module)
        return Attempt(output, report, case.judge(output))
    except (lodestore.InvalidIRError, lodestore.InputError) as error:
        return Attempt(output, report, f"invalid IR: {error}")


def check(case: Case, passes: Passes = None) -> Outcome:
    whole = attempt(case, passes)
    rewrites = whole.report.rewrites if whole.report else {}
    return Outcome(rewrites, _bisect(case, passes, whole) if whole.problem else None)


def _bisect(case: Case, passes: Passes, whole: Attempt) -> Failure:
    """Find the fuel at which the output goes wrong. Passes that crashed did not say how much they spent."""
    right, wrong = -1, whole.report.total_rewrites if whole.report else 1 << 20
    good, bad = case.text, None
    while wrong - right > 1:
        middle = min((right + wrong) // 2, 4 * right + 64)
        tried = attempt(case, passes, middle)
        if tried.problem:
            wrong, bad = middle, tried
        else:
            right, good = middle, tried.output
    bad = bad or attempt(case, passes, wrong)
    applied = bad.report.applied if bad.report else []
    culprit = repr(applied[-1]) if applied else "not known"
    output = bad.output if bad.report else good
    return Failure(case.name, passes, case.target, bad.problem or whole.problem or "", wrong, culprit, good, output)

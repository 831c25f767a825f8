"""`explain`, and the object that it returns."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from lodestore.collector import PAUSED
from lodestore.engine import Pass, Report
from lodestore.files import parse
from lodestore.ir import Module, UsageError
from lodestore.pipeline import check_module, optimize
from lodestore.report import remarks
from lodestore.report.model import AccessEntry, FunctionEntry
from lodestore.report.sources import Sources
from lodestore.report.survey import Survey
from lodestore.targets import Target

JSON_VERSION: Final = 1


class Run(NamedTuple):
    """The text that was parsed, and the report of the passes on that module."""

    before: str
    report: Report
    #: What to call its functions, where their own names would mean nothing to the reader.
    label: str = ""


def explain(
    module: Module,
    passes: Sequence[Pass | str] | Pass | str | None = None,
    target: Target | str | None = None,
    *,
    cpu: str = "",
    fuel: int | None = None,
) -> Explanation:
    """What `optimize` would do with these arguments, and why no more. `module` is left as it is."""
    check_module(module)
    with PAUSED:
        return optimize_and_explain(parse(str(module), module.path), passes, target, cpu, fuel)


def optimize_and_explain(
    module: Module,
    passes: Sequence[Pass | str] | Pass | str | None,
    target: Target | str | None,
    cpu: str,
    fuel: int | None,
) -> Explanation:
    """Changes `module`, which must be just as it was read."""
    before = str(module)
    return Explanation(module.path, [Run(before, optimize(module, passes, target, cpu=cpu, fuel=fuel))], Sources())


def urgency(access: AccessEntry) -> tuple[bool, int, bool, bool]:
    """Sorts what matters most to the front: the deepest loops, and there what was left over what was done."""
    is_promoted = access.on_stack and not access.spaces_after
    return is_promoted, -access.depth, all(note.applied for note in access.notes), not access.notes


def _keep_to_arrays(function: FunctionEntry) -> None:
    """A Python programmer did not write the accesses to Numba's variables and bookkeeping."""
    function.notes = [note for note in function.notes if note.at.source]
    function.accesses = [
        each for each in function.accesses if each.object and each.instruction.source and not urgency(each)[0]
    ]
    for access in function.accesses:
        access.spaces_after = [access.space] if access.spaces_after else []
        if access.space == "shared":  # which has no read-only form
            access.notes = [note for note in access.notes if note.pass_name != "mark-readonly-load"]


class Explanation:
    """Prints as text, and shows itself in a notebook. `functions` and their accesses are in order of importance."""

    def __init__(self, title: str, runs: Sequence[Run], sources: Sources) -> None:
        self.title = title
        self.sources = sources
        self.target = runs[0].report.target.name if runs else ""
        self.passes = list(dict.fromkeys(name for run in runs for name in run.report.rewrites))
        self.functions: list[FunctionEntry] = []
        self._runs: dict[int, Run] = {}
        for run in runs:
            self._add(run)
        self.functions.sort(key=lambda function: min(map(urgency, function.accesses), default=(True, 1, True, True)))

    def _add(self, run: Run) -> None:
        report = run.report
        ran = [name for name, count in report.rewrites.items() if count]
        survey = Survey(parse(run.before, report.module.path), report.target, ran, self.sources)
        remarks.attach(report, survey, self.sources)
        kept = {function.name for function in report.module.definitions}
        for function in survey.functions.values():
            if function.name not in kept and "inline" in ran:
                continue  # its accesses are listed where they were inlined
            if not self.sources.shows_ir:
                _keep_to_arrays(function)
                if not function.accesses and not function.nests:
                    continue
            function.source_name = run.label or function.source_name
            function.accesses.sort(key=urgency)
            function.nests.sort(key=lambda nest: -nest.depth)
            self.functions.append(function)
            self._runs[id(function)] = run

    def run_of(self, function: FunctionEntry) -> Run:
        return self._runs[id(function)]

    def keep_only(self, names: Sequence[str]) -> None:
        """Forget the functions that have none of these names, in IR or in the source."""
        known = {name for function in self.functions for name in (function.name, function.source_name)}
        for name in names:
            if name not in known:
                raise UsageError(f"{self.title} defines no function called '{name}'")
        self.functions = [each for each in self.functions if each.name in names or each.source_name in names]

    def summary(self) -> dict[str, Any]:
        """Counts of accesses: all, in loops, removed, changed, and left as they were, by outcome."""
        accesses = [access for function in self.functions for access in function.accesses]
        left = Counter(
            outcome for each in accesses for outcome in dict.fromkeys(n.outcome for n in each.notes if not n.applied)
        )
        return {
            "functions": len(self.functions),
            "accesses": len(accesses),
            "in_loops": sum(each.depth > 0 for each in accesses),
            "removed": sum(not each.spaces_after for each in accesses),
            "improved": sum(bool(each.spaces_after) and any(note.applied for note in each.notes) for each in accesses),
            "left": dict(left.most_common()),
        }

    def json(self) -> str:
        head = {"version": JSON_VERSION, "file": self.title, "target": self.target, "passes": self.passes}
        return json.dumps({**head, "summary": self.summary(), "functions": self.functions}, default=vars) + "\n"

    def text(self, limit: int | None = 40, colored: bool = False) -> str:
        """The `limit` accesses that matter most, or all for None."""
        from lodestore.report.text import render

        return render(self, limit, colored)

    def html(self) -> str:
        """One page that needs no other file."""
        from lodestore.report.page import render

        return render(self)

    def __repr__(self) -> str:
        return self.text().rstrip()

    def _repr_html_(self) -> str:
        from lodestore.report.notebook import render

        return render(self)

"""An explanation as one HTML file. `page.html` draws the data, a function at a time, and only ever as text."""

from __future__ import annotations

import json
import os
import re
from html import escape
from pathlib import Path
from typing import Any, Final

from lodestore.files import parse
from lodestore.ir import Function, Module
from lodestore.report import phrases
from lodestore.report.explanation import Explanation, Run
from lodestore.report.model import FunctionEntry, Note, Quote
from lodestore.report.sources import Sources

_DEBUG_RECORD: Final = re.compile(r"\s*#dbg_\w+\([^#]*\)\s*$")
_CLUTTER: Final = re.compile(r", !dbg !\d+|(?<=:) +; preds = .*")


def render(explanation: Explanation) -> str:
    listings: dict[Module, _Listings] = {}
    functions = []
    for function in explanation.functions:
        run = explanation.run_of(function)
        if run.report.module not in listings:
            listings[run.report.module] = _Listings(run, explanation.sources)
        functions.append(_function(function, listings[run.report.module], explanation))
    data = {"overview": phrases.overview(explanation), "functions": functions}
    # With no `<` in it, nothing in the data can end the script element.
    encoded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    title = escape(explanation.title.encode(errors="replace").decode())
    head, tail = Path(__file__).with_name("page.html").read_text(encoding="utf-8").split("{{data}}")
    return head.replace("{{title}}", title) + encoded + tail


class _Listings:
    """Panes of text. Each is its first line's number, its lines, and for some of those what they link to."""

    def __init__(self, run: Run, sources: Sources) -> None:
        self._sources = sources
        self._module = run.report.module
        after = str(self._module)
        self._before_lines, self._after_lines = run.before.split("\n"), after.split("\n")
        self._before = {each.name: each for each in parse(run.before, self._module.path).definitions}
        # Only reading the output tells on which of its lines each instruction stands.
        self._after: dict[str, list[tuple[Function, Function]]] = {}
        owners = {inst.line: name for name, each in self._before.items() for inst in each.instructions()}
        for result, printed in zip(self._module.definitions, parse(after).definitions, strict=True):
            origins = (owners[inst.line] for inst in result.instructions() if inst.line in owners)
            owner = result.name if result.name in self._before else next(origins, "")
            self._after.setdefault(owner, []).append((result, printed))

    def before(self, entry: FunctionEntry) -> dict[str, Any]:
        function = self._before[entry.name]
        rows = _rows(function, self._before_lines)
        for inst in function.instructions():
            rows[inst.line][2:] = [inst.line, self._source_line(entry, inst.location)]
        return {"title": "IR before", "rows": list(rows.values())}

    def after(self, entry: FunctionEntry) -> dict[str, Any]:
        """Copies of the function that were made for particular callers are shown with it."""
        rows: dict[int, list[Any]] = {}
        for result, printed in self._after.get(entry.name, []):
            rows |= _rows(printed, self._after_lines)
            for inst, twin in zip(result.instructions(), printed.instructions(), strict=True):
                rows[twin.line][2:] = [inst.line, self._source_line(entry, inst.location)]
        return {"title": "IR after", "rows": list(rows.values())}

    def _source_line(self, entry: FunctionEntry, location: str) -> int:
        return _line_in(entry, Quote("", 0, self._sources.place(self._module, location)))


def _rows(function: Function, lines: list[str]) -> dict[int, list[Any]]:
    """By number: the number, the text, and the lines of input IR and of source that it comes from."""
    every = range(function.line, function.body_line + function.body.count("\n") + 1)
    numbers = [number for number in every if not _DEBUG_RECORD.match(lines[number - 1])]
    return {number: [number, _CLUTTER.sub("", lines[number - 1].rstrip()), 0, 0] for number in numbers}


def _line_in(function: FunctionEntry, quote: Quote) -> int:
    """The quote's line of source, if that is in the function's own file."""
    place, home = quote.source, function.source
    return place.line if place is not None and home is not None and place.file == home.file else 0


def _function(function: FunctionEntry, listings: _Listings, explanation: Explanation) -> dict[str, Any]:
    panes = [listings.before(function), listings.after(function)]
    if function.source is not None and (lines := explanation.sources.lines(function.source.file)):
        used = {function.source.line, *[row[3] for pane in panes for row in pane["rows"] if row[3]]}
        # Inlined code may come from far away, so each line brings only its neighbours.
        numbers = sorted({near for line in used for near in range(max(line - 3, 1), min(line + 3, len(lines)) + 1)})
        rows = [[number, lines[number - 1], 0, number] for number in numbers]
        panes.insert(0, {"title": os.path.basename(function.source.file), "rows": rows})

    def link(quote: Quote) -> list[Any]:
        return [quote.ir_line, _line_in(function, quote), phrases.where(quote), quote.about, quote.ir]

    def card(quote: Quote, title: str, facts: str, notes: list[Note]) -> dict[str, Any]:
        worded = [[n.applied, n.outcome, n.message, n.advice, n.blocker and link(n.blocker)] for n in notes]
        return {"at": link(quote), "title": title, "facts": facts, "notes": worded}

    untouched = phrases.untouched_nest(explanation)
    cards = [card(n.header, phrases.nest_title(n), "", n.notes) for n in function.nests if n.notes]
    cards += [card(a.instruction, a.instruction.about, phrases.facts(a), a.notes) for a in function.accesses]
    cards += [card(note.at, note.at.about, "", [note]) for note in function.notes]
    cards += [card(n.header, phrases.nest_title(n), untouched, []) for n in function.nests if not n.notes]
    depth = max((access.depth for access in function.accesses), default=0)
    label = f"{function.source_name} ({phrases.counted(len(function.accesses), 'access')}, loop depth {depth})"
    return {"name": function.name, "label": label, "panes": panes, "cards": cards}

"""An explanation for the terminal."""

from __future__ import annotations

import re
import textwrap
from typing import Final

from lodestore.report import phrases
from lodestore.report.explanation import Explanation, urgency
from lodestore.report.model import AccessEntry, FunctionEntry, NestEntry, Note, Quote

_WIDTH: Final = 120
_STYLES: Final = {"title": "1", "done": "32", "left": "33", "quiet": "2"}
# Names and source text must not be able to steer the terminal.
_UNPRINTABLE: Final = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render(explanation: Explanation, limit: int | None, colored: bool) -> str:
    writer = _Writer(explanation, limit, colored)
    target = f" ({explanation.target})" if explanation.target else ""
    writer.line(0, explanation.title + target, "title")
    for line in phrases.overview(explanation):
        writer.wrapped(0, line)
    groups = {id(function): phrases.grouped(function.accesses) for function in explanation.functions}
    ranked = sorted((group for each in groups.values() for group in each), key=lambda group: urgency(group[0]))
    shown = ranked if limit is None else [group for group in ranked[:limit] if not urgency(group[0])[0]]
    chosen = {id(access) for access, _ in shown}
    for function in explanation.functions:
        own = [group for group in groups[id(function)] if id(group[0]) in chosen]
        if own or ((function.nests or function.notes) and (limit is None or len(ranked) <= limit)):
            writer.function(function, own)
    hidden = [group for group in ranked if id(group[0]) not in chosen]
    if hidden:
        promoted = sum(count for access, count in hidden if urgency(access)[0])
        others = sum(count for _, count in hidden) - promoted
        parts = [f"{phrases.counted(others, 'access')} of less weight"] * (others > 0)
        parts += [f"{phrases.counted(promoted, 'access')} to the stack that are gone"] * (promoted > 0)
        way = "--all, --function NAME or --format html" if explanation.sources.shows_ir else ".text(limit=None)"
        writer.line(0, "")
        writer.wrapped(0, f"Not shown: {' and '.join(parts)}. See them with {way}.", "quiet")
    return "\n".join(writer.lines) + "\n"


class _Writer:
    def __init__(self, explanation: Explanation, limit: int | None, colored: bool) -> None:
        self._explanation = explanation
        self._shows_ir = explanation.sources.shows_ir
        self._most = None if limit is None else max(limit // 5, 4)
        self._colored = colored
        self._last_advice = ""
        self.lines: list[str] = []

    def line(self, indent: int, text: str, style: str = "") -> None:
        text = _UNPRINTABLE.sub(" ", text)
        if len(text) > 2 * _WIDTH:
            text = text[: 2 * _WIDTH - 3] + "..."
        styled = f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if style and self._colored else text
        self.lines.append(" " * indent + styled)

    def wrapped(self, indent: int, text: str, style: str = "") -> None:
        fits = len(text) <= _WIDTH - indent
        for line in [text] if fits else textwrap.wrap(text, _WIDTH - indent, subsequent_indent="  "):
            self.line(indent, line, style)

    def function(self, function: FunctionEntry, groups: list[tuple[AccessEntry, int]]) -> None:
        self.line(0, "")
        place = phrases.where(Quote("", function.ir_line, function.source))
        self.line(0, f"{function.source_name}  ({place}, {phrases.counted(len(function.accesses), 'access')})", "title")
        remarked = [nest for nest in function.nests if nest.notes]
        for nest in remarked[: self._most]:
            self._nest(nest)
        self._more(len(remarked), "loop")
        self._untouched([nest for nest in function.nests if not nest.notes])
        for line in phrases.by_line(groups):
            self._source_line(line)
        for note in function.notes[: self._most]:
            self.line(0, "")
            self._heading(note.at, note.at.ir if self._shows_ir else "")
            self._note(note, note.at)
        self._more(len(function.notes), "remark")

    def _more(self, total: int, noun: str, indent: int = 2) -> None:
        if self._most is not None and total > self._most:
            self.line(indent, f"... and {phrases.counted(total - self._most, 'more ' + noun)}", "quiet")

    def _heading(self, quote: Quote, title: str) -> None:
        self.line(2, f"{phrases.where(quote)}  {'' if quote.source is None else quote.source.text}".rstrip(), "title")
        if title:
            self.line(4, title)

    def _nest(self, nest: NestEntry) -> None:
        self.line(0, "")
        self._heading(nest.header, phrases.nest_title(nest))
        for note in nest.notes[: self._most]:
            self._note(note, nest.header)
        self._more(len(nest.notes), "remark", 6)

    def _untouched(self, nests: list[NestEntry]) -> None:
        if nests:
            places = list(dict.fromkeys(phrases.where(nest.header) for nest in nests))
            listed = ", ".join(places[: self._most]) + ", ..." * (len(places[: self._most]) < len(places))
            title = phrases.nest_title(nests[0]) + "," * (nests[0].depth > 1) if len(places) == 1 else "loops"
            self.line(0, "")
            self.wrapped(2, f"{title} at {listed}: {phrases.untouched_nest(self._explanation)}")

    def _source_line(self, line: list[list[tuple[AccessEntry, int]]]) -> None:
        self.line(0, "")
        self._heading(line[0][0][0].instruction, "")
        for alike in line:
            first = alike[0][0]
            is_blocked = any(note.blocker for note in first.notes)
            for access, count in alike:
                quote = access.instruction
                self.line(4, f"{quote.about}{f' ({count} times)' * (count > 1)}: {phrases.facts(access)}")
                if self._shows_ir and (is_blocked or quote.source is None or not quote.source.text):
                    self.line(6, "| " + quote.ir, "quiet")
            for note in first.notes:
                self._note(note, first.instruction, {1: "", 2: "both "}.get(len(alike), f"all {len(alike)} "))

    def _note(self, note: Note, subject: Quote, lead: str = "") -> None:
        elsewhere = phrases.where(note.at) != phrases.where(subject) and note.at.ir_line != subject.ir_line
        place = f" ({phrases.where(note.at)})" if elsewhere and (note.at.source or self._shows_ir) else ""
        self.wrapped(6, f"{lead}{note.outcome}{place}: {note.message}", "done" if note.applied else "left")
        blocker = note.blocker
        if blocker is not None and (blocker.source or self._shows_ir):
            self.line(8, f"in the way: {blocker.about} at {phrases.where(blocker)}")
            text = "" if blocker.source is None else blocker.source.text
            if text and (subject.source is None or text != subject.source.text):
                self.line(8, "| " + text, "quiet")
            if self._shows_ir:
                self.line(8, "| " + blocker.ir, "quiet")
        if note.advice:
            self.wrapped(8, "advice: " + ("as above" if note.advice == self._last_advice else note.advice))
            self._last_advice = note.advice

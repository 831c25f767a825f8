"""An explanation as a table, without scripts, which notebooks would strip."""

from __future__ import annotations

from html import escape
from typing import Final

from lodestore.report import phrases
from lodestore.report.explanation import Explanation
from lodestore.report.model import Note, Quote

_MOST_ROWS: Final = 60
_CELL: Final = '<td style="text-align:left;vertical-align:top">'
_COLORS: Final = {True: "#1a8a45", False: "#c46a00"}


def render(explanation: Explanation) -> str:
    rows: list[str] = []
    for function in explanation.functions:
        rows.append(f'<tr><th colspan="3" style="text-align:left">{escape(function.source_name)}</th></tr>')
        for nest in function.nests:
            remarks = _notes(nest.notes) or escape(phrases.untouched_nest(explanation))
            rows.append(_row(nest.header, phrases.nest_title(nest), "", remarks))
        for access, count in phrases.grouped(function.accesses):
            title = access.instruction.about + f" ({count} times)" * (count > 1)
            rows.append(_row(access.instruction, title, phrases.facts(access), _notes(access.notes)))
        rows += [_row(note.at, note.at.about, "", _notes([note])) for note in function.notes]
    overview = "<br>".join(map(escape, phrases.overview(explanation)))
    more = f"<p>and {len(rows) - _MOST_ROWS:,} more rows: see <code>.html()</code></p>" * (len(rows) > _MOST_ROWS)
    table = f"<table>{''.join(rows[:_MOST_ROWS])}</table>"
    return f"<div><p><b>{escape(explanation.title)}</b><br>{overview}</p>{table}{more}</div>"


def _row(quote: Quote, title: str, facts: str, remarks: str) -> str:
    code = quote.ir if quote.source is None else quote.source.text
    cells = [
        f"{escape(phrases.where(quote))}<br><code>{escape(code)}</code>",
        f"<b>{escape(title)}</b><br>{escape(facts)}",
    ]
    return "<tr>" + "".join(f"{_CELL}{cell}</td>" for cell in [*cells, remarks]) + "</tr>"


def _notes(notes: list[Note]) -> str:
    lines: list[str] = []
    for note in notes:
        lines.append(f'<b style="color:{_COLORS[note.applied]}">{escape(note.outcome)}:</b> {escape(note.message)}')
        if note.blocker is not None:
            lines.append(escape(f"in the way: {note.blocker.about} at {phrases.where(note.blocker)}"))
        if note.advice:
            lines.append(f"<i>advice: {escape(note.advice)}</i>")
    return "<br>".join(lines)

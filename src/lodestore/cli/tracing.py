"""Views of a run for the authors of passes: the IR after a pass, what each pass changed, and where time went."""

from __future__ import annotations

import difflib
import sys

from lodestore.catalog import find_pass
from lodestore.engine import Report
from lodestore.ir import VOID, Function, GlobalValue, Module, Value
from lodestore.ir.spelling import spell
from lodestore.text import encode

_RED, _GREEN, _BOLD, _PLAIN = "\x1b[31m", "\x1b[32m", "\x1b[1m", "\x1b[0m"


class Tracer:
    """An observer for `optimize`. `print_after` names passes, or is `all`."""

    def __init__(self, module: Module, print_after: str, diffs: bool) -> None:
        self._printed = print_after.split(",") if print_after else []
        for name in self._printed:
            if name != "all":
                find_pass(name)
        self._diffs = diffs
        self._lines: list[str] = []
        self._named = 0
        self._seen: dict[str, list[str]] = {}
        if diffs:
            self._seen = {ref: self._snapshot(symbol) for ref, symbol in module.symbols.items()}

    def __call__(self, name: str, unit: Function | Module) -> None:
        if self._diffs:
            self._compare(name, unit)
        if name in self._printed or "all" in self._printed:
            place, text = (f" on {unit.ref}", unit.definition()) if isinstance(unit, Function) else ("", str(unit))
            sys.stderr.buffer.write(encode(f"; after {name}{place}\n{text.rstrip()}\n\n"))
            sys.stderr.flush()

    def _compare(self, name: str, unit: Function | Module) -> None:
        symbols = {unit.ref: unit} if isinstance(unit, Function) else unit.symbols
        for ref in symbols if isinstance(unit, Function) else {**self._seen, **symbols}:
            before = self._seen.get(ref, [])
            after = self._seen[ref] = self._snapshot(symbols[ref]) if ref in symbols else []
            if after != before:
                self._lines += difflib.unified_diff(before, after, ref, f"{ref} after {name}", lineterm="")

    def _snapshot(self, symbol: GlobalValue) -> list[str]:
        if isinstance(symbol, Function) and symbol.blocks:
            self._name_values(symbol)
        return spell(symbol, reprint=True).splitlines()

    def _name_values(self, function: Function) -> None:
        """Numbers shift when a value comes or goes, which would make every later line differ."""
        values: list[Value] = [*function.arguments, *function.blocks, *function.instructions()]
        for value in values:
            if value.type is VOID:
                continue
            if value.name.isdigit():
                value.name = "." + value.name
            elif not value.name:
                self._named += 1
                value.name = f".new{self._named}"

    def diff(self, colored: bool) -> str:
        return "".join((_colored(line) if colored else line) + "\n" for line in self._lines)


def _colored(line: str) -> str:
    color = _BOLD if line.startswith(("---", "+++", "@@")) else {"-": _RED, "+": _GREEN}.get(line[:1])
    return color + line + _PLAIN if color else line


def timing_table(path: str, report: Report, reading: float, writing: float) -> str:
    rows = [("(reading)", reading, ""), *[(n, s, str(report.rewrites[n])) for n, s in report.seconds.items()]]
    rows.append(("(writing)", writing, ""))
    total = sum(seconds for _, seconds, _ in rows)
    rows.append(("total", total, str(report.total_rewrites)))
    width = max(len(path), *[len(name) for name, _, _ in rows])
    lines = [f"{name:<{width}}{seconds * 1000:>10.1f}{seconds / total:>7.0%}{made:>10}" for name, seconds, made in rows]
    return "\n".join([f"{path:<{width}}{'ms':>10}{'share':>7}{'rewrites':>10}", *map(str.rstrip, lines)])

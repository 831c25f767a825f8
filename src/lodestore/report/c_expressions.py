"""How C source spells the access at a column.

clang points at the start of a subscript expression, at the name of a member, and at the operator of an assignment.
"""

from __future__ import annotations

import re
from typing import Final

_BRACKETS: Final = r"\[(?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*\]"
_PATH: Final = re.compile(rf"(?<![\w.\])])(?<!->)[A-Za-z_]\w*(?:{_BRACKETS}|(?:\.|->)[A-Za-z_]\w*)+")
_ASSIGNMENT: Final = re.compile(r"(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--")
_MEMBER: Final = re.compile(r"(?:(?<=\.)|(?<=->))\w+\b(?!\()")
_LONGEST_LINE: Final = 400


def expression_at(line: str, column: int, is_pointer: bool) -> str:
    """Such as `p[j].x`; empty unless it is plain which subscript or member is meant."""
    at = column - 1
    if not line.isascii() or len(line) > _LONGEST_LINE or not 0 <= at < len(line):
        return ""
    if _ASSIGNMENT.match(line, at):
        before = line[:at].rstrip()
        target = _path_ending(before)
        return "" if before.removesuffix(target).rstrip().endswith("*") else target
    if member := _MEMBER.match(line, at):
        return _path_ending(line[: member.end()])
    path = _PATH.match(line, at)
    # A pointer may be loaded on the way through `a[i][j]`, at the same column.
    return path[0] if path and path[0].endswith("]") and not (is_pointer and path[0].count("[") > 1) else ""


def _path_ending(text: str) -> str:
    starts = (word.start() for word in re.finditer(r"\w+", text))
    return next((text[start:] for start in starts if _PATH.fullmatch(text, start)), "")

"""Cuts a module's text into top-level entities without tokenizing function bodies or plain metadata."""

from __future__ import annotations

import re
from typing import Final

from lodestore.text.lexer import COMMENT

_SKIP: Final = rf"(?:\s++|{COMMENT})*+"
_NAME: Final = r'(?:[-\w$.\\]++|"[^"]*+")'
_KEYWORDS: Final = "define|declare|attributes|source_filename|module|uselistorder_bb|uselistorder|deplibs"
_START: Final = rf"[@%$!^]{_NAME}{_SKIP}=|(?:{_KEYWORDS})(?![-\w$.:])|target{_SKIP}(?:triple|datalayout)(?![-\w$.:])"
_TRIVIA: Final = re.compile(_SKIP, re.ASCII)
_ENTITY_START: Final = re.compile(_START, re.ASCII)
_OUTSIDE_BRACES: Final = re.compile(rf"(?:{_SKIP}(?!{_START})(?:[@%$!^#]?{_NAME}|[^\s{{]))*+", re.ASCII)
_INSIDE_BRACES: Final = re.compile(rf'(?:[^{{}}";/]++|\{{[^{{}}";/]*+\}}|"[^"]*+"|{COMMENT}|["/])*+')
_FIELDS: Final = r'(?:[^"=;\n(){}]++|"[^"\r\n]*+"|\(\))*+'
_METADATA_LINES: Final = re.compile(
    rf"(?:![0-9]++ = (?:distinct )?+!(?:\w++\({_FIELDS}\)|\{{{_FIELDS}\}})\r?\n)++", re.ASCII
)
_UNTIL_PTR: Final = re.compile(
    rf'(?:[^";/p]++|"[^"]*+"|{COMMENT}|["/]|(?<=[-\w$.%@!])p|p(?!tr(?![-\w$.:])))*+', re.ASCII
)
_UNTIL_STAR: Final = re.compile(rf'(?:[^";/*]++|"[^"]*+"|{COMMENT}|["/])*+')

# The kinds of entity that are not known by their first word or character.
METADATA_LINES: Final = "metadata lines"
UNKNOWN: Final = "unknown"
UNCLOSED: Final = "unclosed"


class Entity:
    """`text[start:end]`. For a definition, `body` is the offset just after the opening brace."""

    __slots__ = ("body", "end", "kind", "line", "start")

    def __init__(self, kind: str, start: int, end: int, body: int, line: int) -> None:
        self.kind: Final = kind
        self.start: Final = start
        self.end: Final = end
        self.body: Final = body
        self.line: Final = line


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return position if found is None else found.end()


def has_typed_pointers(text: str) -> bool:
    """Whether there is a `*` and no `ptr`. Where both appear, LLVM reads `T*` as `ptr`."""
    return _skip(_UNTIL_PTR, text, 0) == len(text) and _skip(_UNTIL_STAR, text, 0) < len(text)


def scan(text: str) -> list[Entity]:
    """The entities in order. The scan ends at the first of kind UNKNOWN or UNCLOSED."""
    entities: list[Entity] = []
    position = counted = 0
    line = 1
    while (start := _skip(_TRIVIA, text, position)) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        position = _skip(_METADATA_LINES, text, start)
        if position > start:
            entities.append(Entity(METADATA_LINES, start, position, position, line))
            continue
        position = _skip(_ENTITY_START, text, start)
        if position == start:
            entities.append(Entity(UNKNOWN, start, min(start + 200, len(text)), start, line))
            break
        kind = text[start] if text[position - 1] == "=" else text[start:position]
        position, body = _entity_end(text, position)
        if position < 0:
            entities.append(Entity(UNCLOSED, start, len(text), body, line))
            break
        entities.append(Entity("target" if kind.startswith("target") else kind, start, position, body, line))
    return entities


def _entity_end(text: str, position: int) -> tuple[int, int]:
    """Where the entity ends (-1 if it never does), and where the inside of its last outermost braces starts."""
    body = 0
    while True:
        position = _skip(_OUTSIDE_BRACES, text, position)
        brace = _skip(_TRIVIA, text, position)
        if not text.startswith("{", brace):
            return position, body or position
        body = position = brace + 1
        depth = 1
        # A search for single characters is many times faster than the pattern, and most bodies need no more.
        close = text.find("}", position)
        if close > 0 and text[close - 1] == "\n" and all(text.find(mark, position, close) < 0 for mark in '{"/'):
            position, depth = close + 1, 0
        while depth:
            position = _skip(_INSIDE_BRACES, text, position)
            if position == len(text):
                return -1, body
            depth += 1 if text[position] == "{" else -1
            position += 1

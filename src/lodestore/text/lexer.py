"""Tokens, as plain strings. Names come out in one spelling: `%"x"` and `%x` are the same token."""

from __future__ import annotations

import re
from typing import Final

from lodestore.ir.errors import InputError
from lodestore.ir.names import quote, unquote

COMMENT: Final = r";[^\n\r]*+|/\*(?s:.*?)\*/"
_TOKEN: Final = re.compile(
    rf"""\s*+(?:(?:{COMMENT})\s*+)*+
    ( [,()=] | [abd-z][-\w$.]*+:? | (?:[%@$!]|c)?"[^"]*+":?
    | [-+]?(?:[0-9]++\.[0-9]*+[eE]|0x[0-9a-fA-F]*+\.[0-9a-fA-F]*+[pP])[-+]?[0-9]++(?![-\w$.:])
    | [%@][-\w$.]++ | ![-\w$.\\]*+ | [\#^]\w++ | \+?[-\w$.]++:? | \S | \Z )""",
    re.VERBOSE | re.ASCII,
)
_NEEDLESS_QUOTES: Final = re.compile(r'"(?<=[%@]")([-a-zA-Z$._][-a-zA-Z$._0-9]*)"(?![-\w$."])')
# Not `=`, which front ends put between spaces anyway.
_PUNCTUATION: Final = "{}<>*[](),"
#: Enough empty tokens after the last for the parser to look ahead without counting.
_END: Final = ["", "", "", ""]


class ParseError(Exception):
    """A fault at the token with this index in the text being parsed."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index = index
        self.cause = cause


def _respelled(token: str) -> str:
    if token.startswith(('%"', '@"', '$"')) and token.endswith('"'):
        return token[0] + quote(unquote(token[1:]))
    if token.startswith('"') and token.endswith('":'):
        return quote(unquote(token[:-1])) + ":"
    return token


def _exact(text: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(text)
    while tokens and not tokens[-1]:
        tokens.pop()
    return [_respelled(token) for token in tokens] if '"' in text else tokens


def tokenize(text: str) -> list[str]:
    return _exact(text) + _END


def locate(error: ParseError, path: str, text: str, begin: int, end: int, first_line: int = 1) -> InputError:
    """The error with its place, given that the tokens came from `text[begin:end]`."""
    offset = begin + _token_offset(text[begin:end], error.index)
    start = text.rfind("\n", 0, offset) + 1
    excerpt = text[start : offset + 200].partition("\n")[0]
    return InputError(error.cause, path, first_line + text.count("\n", 0, offset), offset - start + 1, excerpt)


def _token_offset(text: str, index: int) -> int:
    """Where the token with this index starts; for one past the last, where that ends."""
    end = 0
    for count, found in enumerate(_TOKEN.finditer(text)):
        if not found[1]:
            break
        if count == index:
            return found.start(1)
        end = found.end()
    return end


def tokenize_lines(text: str) -> tuple[list[str], list[int]]:
    """The tokens, and for each line how many there are up to its end.

    This splits at spaces and punctuation, several times faster than a regular expression. Where tokens
    touch (`i32%x`) or span lines it gives some that cannot parse: `tokenize_exactly` is for that case.
    """
    spaced = "".join(_NEEDLESS_QUOTES.split(text)) if '"' in text else text
    for mark in _PUNCTUATION:
        # Finding is many times faster than replacing. The last character is a body's closing brace.
        if spaced.find(mark, 0, -1) >= 0:
            spaced = spaced.replace(mark, f" {mark} ")
    tokens: list[str] = []
    ends: list[int] = []
    lines = text.split("\n") if '"' in spaced else []
    for line in spaced.split("\n"):
        if lines and '"' in line:
            tokens.extend(_exact(lines[len(ends)]))
        elif ";" in line:
            tokens.extend(line[: line.find(";")].split())
        else:
            tokens.extend(line.split())
        ends.append(len(tokens))
    tokens.extend(_END)
    return tokens, ends


def tokenize_exactly(text: str) -> tuple[list[str], list[int]]:
    """What `tokenize_lines` gives, for text in any layout."""
    ends: list[int] = []
    count = position = 0
    for found in _TOKEN.finditer(text):
        ends.extend([count] * text.count("\n", position, found.start(1)))
        position = found.start(1)
        count += bool(found[1])
    ends.append(count)
    return tokenize(text), ends


def join_tokens(tokens: list[str]) -> str:
    """Text that gives these tokens, spaced much as LLVM would."""
    parts: list[str] = []
    glued = True
    for token in tokens:
        if not glued and token not in (",", ")", "]", ">", "*", "(", "=", "}"):
            parts.append(" ")
        parts.append(token)
        glued = token in ("(", "[", "<", "!", "=", "{")
    return "".join(parts)

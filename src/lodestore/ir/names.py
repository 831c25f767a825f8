"""Quoting of names and strings."""

from __future__ import annotations

import re
from typing import Final

PLAIN_NAME: Final = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*")
# Shared by all functions, which saves a string for each instruction.
_NUMBERED: Final = [f"%{number}" for number in range(4096)]
_ESCAPE: Final = re.compile(rb"\\([0-9a-fA-F]{2}|\\)")


def unescape(text: str) -> bytes:
    """The bytes that the inside of a quoted string stands for."""
    raw = text.encode("utf-8", "surrogateescape")
    return _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), raw)


def escape(data: bytes) -> str:
    return "".join([chr(b) if 32 <= b < 127 and b not in (34, 92) else f"\\{b:02X}" for b in data])


def quote(name: str) -> str:
    """`name` as it is spelled after a % or @."""
    if PLAIN_NAME.fullmatch(name):
        return name
    return '"' + escape(name.encode("utf-8", "surrogateescape")) + '"'


def unquote(spelled: str) -> str:
    if not spelled.startswith('"'):
        return spelled
    return unescape(spelled[1:-1]).decode("utf-8", "surrogateescape")


def numbered_ref(number: int) -> str:
    return _NUMBERED[number] if number < len(_NUMBERED) else f"%{number}"


def is_numbered(ref: str) -> bool:
    """Whether `ref` (such as `%5` or `%x`) is one of the numbers that LLVM gives unnamed values."""
    return len(ref) > 1 and 48 <= ord(ref[1]) <= 57

"""The exceptions that Lodestore raises on purpose."""

from __future__ import annotations


class LodestoreError(Exception):
    """Base of every error that Lodestore reports."""


class UsageError(LodestoreError):
    """The API or the command line was asked for something that makes no sense."""


class InvalidIRError(LodestoreError):
    """IR in memory breaks one of LLVM's rules."""


class InputError(LodestoreError):
    """Input that cannot be read. `line` and `column` count from 1, and are 0 where there is no text."""

    def __init__(self, cause: str, path: str, line: int = 0, column: int = 0, excerpt: str = "") -> None:
        super().__init__(cause, path, line, column, excerpt)
        self.cause = cause
        self.path = path
        self.line = line
        self.column = column
        self.excerpt = excerpt

    def __str__(self) -> str:
        if not self.line:
            return f"{self.path}: error: {self.cause}"
        start = max(0, self.column - 81)
        shown = "".join(c if c.isprintable() else " " for c in self.excerpt[start : start + 160])
        caret = " " * (self.column - 1 - start) + "^"
        return f"{self.path}:{self.line}:{self.column}: error: {self.cause}\n{shown.rstrip()}\n{caret}"

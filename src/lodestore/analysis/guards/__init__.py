"""Run-time guards: what must be tested before a loop nest or a kernel for something to hold all through it."""

from lodestore.analysis.guards.guard import Guard, Span
from lodestore.analysis.guards.hints import is_fallback
from lodestore.analysis.guards.sizes import Tests

__all__ = ["Guard", "Span", "Tests", "is_fallback"]

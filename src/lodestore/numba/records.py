"""What a compilation leaves for the user: its reports, or a warning that Numba went on alone."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lodestore import Report


class FallbackWarning(UserWarning):
    """Lodestore stood aside, and the code is stock Numba's."""


class Optimization(NamedTuple):
    """One run of the passes: over a function with its helpers inlined, or over a `prange` body."""

    name: str
    before: str
    after: str
    report: Report


def optimizations(dispatcher: Any) -> dict[tuple[Any, ...], list[Optimization]]:
    """What the passes did to each compiled signature of a jitted function.

    A list is empty if they did not run: the code has no loop, or came from the on-disk cache.
    """
    return {
        signature: list(getattr(result.library, "optimizations", ()))
        for signature, result in dispatcher.overloads.items()
    }

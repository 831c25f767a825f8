"""What `lodestore.numba` and `lodestore.numba_cuda` share: their reports, warnings and cache key."""

from __future__ import annotations

import functools
import hashlib
import traceback
import warnings
from pathlib import Path
from typing import Any, Final, NamedTuple

import lodestore
from lodestore.engine import InternalError, PassError, Report
from lodestore.pipeline import EXTENSIONS

_reported_faults: set[tuple[str, int | None]] = set()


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


@functools.cache
def is_tested(package: str, version: str, tested: str) -> bool:
    """Whether `version` is a release of the `tested` series, whose internals we know. Warns once if not."""
    if version.startswith(tested + "."):
        return True
    message = f"Lodestore is tested with {package} {tested}, not {version}; {package} compiles without it"
    warnings.warn(message, FallbackWarning, stacklevel=3)
    return False


def warn_once(name: str, error: Exception) -> None:
    """Report a fault of ours met while compiling `name`, once for each line that raises."""
    if isinstance(error, PassError):  # the user's own, and their pass may not be optional
        raise error
    if isinstance(error, InternalError) and isinstance(error.__cause__, Exception):
        error = error.__cause__
    origin = traceback.extract_tb(error.__traceback__)[-1]
    if (origin.filename, origin.lineno) not in _reported_faults:
        _reported_faults.add((origin.filename, origin.lineno))
        problem = f"{type(error).__name__} in {origin.name}: {error}"
        message = f"internal error in Lodestore, so Numba compiles {name} without it ({problem})"
        warnings.warn(message, FallbackWarning, stacklevel=1)


@functools.cache
def fingerprint() -> str:
    """For cache files: a digest of the sources, so that two checkouts of one version differ too."""
    digest = hashlib.sha256(lodestore.__version__.encode())
    for path in sorted(Path(lodestore.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


#: For a cache's `_enabled`. Nothing tells when a user's pass has changed, so its work is never cached.
UNLESS_EXTENDED: Final = property(
    lambda cache: vars(cache)["_enabled"] and not EXTENSIONS,
    lambda cache, enabled: vars(cache).update(_enabled=enabled),
)

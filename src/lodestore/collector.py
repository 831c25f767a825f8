"""Pausing the cyclic garbage collector, which would walk the growing IR over and over to find nothing."""

from __future__ import annotations

import gc
from _thread import allocate_lock  # `threading` is slow to import
from typing import Final


class _Pause:
    """A context manager that may be entered from several threads. The last to leave restores the state."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._depth = 0
        self._was_enabled = False

    def __enter__(self) -> None:
        with self._lock:
            if self._depth == 0:
                self._was_enabled = gc.isenabled()
                gc.disable()
            self._depth += 1

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0 and self._was_enabled:
                gc.enable()


PAUSED: Final = _Pause()

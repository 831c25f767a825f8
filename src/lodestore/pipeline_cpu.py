"""The default pipeline for processors with vector units."""

from __future__ import annotations

from typing import Final

CPU: Final = [
    "sroa",
    "form-selects",
    "early-cse",
    "version-loops",  # gives the passes below arrays that do not overlap, and plain subscripts
    "promote-scalars",  # turns sums kept in memory into values, which lanes can hold
    "early-cse",
    "dse",
    "forward-stores",
    "jam-loops",
]

"""The default pipeline for processors with vector units, and Numba's longer one."""

from __future__ import annotations

from typing import Final

CPU: Final = [
    "sroa",
    "form-selects",
    "early-cse",
    "version-loops",  # gives the passes below arrays that do not overlap, and plain subscripts
    "interchange-loops",
    "promote-scalars",  # turns sums kept in memory into values, which lanes can hold
    "split-loops",  # frees the interior of a range from its tests for the boundary
    "early-cse",
    "dse",
    "skew-loops",  # needs to see the loads that the next pass removes
    "forward-stores",
    "fuse-loops",  # before jamming, which leaves loops that are harder to follow
    "jam-loops",
    "slide-loads",  # works on the vectors that jamming has made
    # These two help LLVM's vectorizer with the innermost loops that are left to it.
    "separate-rows",
    "blend-stores",
]

#: The first few are for idioms that C does not have, so large C files need not pay for them.
NUMBA: Final = [
    "allow-allocation",
    "sroa",
    # An iterator over rows keeps its counter in memory, so LLVM could not rotate its loop.
    *("simplify-cfg", "rotate-loops", "simplify-cfg"),
    "form-selects",
    "drop-reference-counts",
    *("forward-temporaries", "simplify-cfg", "drop-reference-counts"),
    "version-array-expressions",
    "default",
    "stack-temporaries",  # last, as it hides that the arrays are new
]

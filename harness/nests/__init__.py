"""Generated Numba loop nests, compared bit for bit with stock Numba: `python -m harness.nests --help`."""

#: The passes whose rewrites a run counts, to show that it tests them.
COUNTED = ("interchange-loops", "jam-loops", "slide-loads", "skew-loops", "fuse-loops")
COUNTED += ("drop-reference-counts", "forward-temporaries", "stack-temporaries")

"""Generated Numba loop nests, compared bit for bit with stock Numba: `python -m harness.nests --help`."""

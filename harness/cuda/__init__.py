"""Checking `lodestore.numba_cuda` without a GPU: `python -m harness.cuda --help`."""

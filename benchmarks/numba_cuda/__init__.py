"""The benchmark of `lodestore.numba_cuda`: `python -m benchmarks.numba_cuda --help`."""

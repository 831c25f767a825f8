"""Loop kernels timed beside stock Numba and clang: `python -m benchmarks.cpu --help`."""

"""GPU kernels, counted and timed beside clang and nvcc."""

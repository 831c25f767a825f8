"""Arguments for the functions of kernels.c."""

import numpy as np

from benchmarks.cpu.suite import Suite, dominant

KERNELS = Suite()
f32 = np.float32


def _inputs(name, build, tiny, resident, huge):
    KERNELS.add(name, None, build, tiny, resident, huge)


_inputs(
    "gemm",
    lambda r, m, n, p: (m, n, p, 1.5, r.random((m, n)), r.random((m, p)), r.random((p, n))),
    (3, 3, 3),
    (181, 191, 199),
    (17, 3001, 3003),
)
_inputs(
    "bicg",
    lambda r, n, m: (n, m, r.random((n, m)), r.random(m), r.random(n), np.zeros(m), np.zeros(n)),
    (3, 3),
    (901, 997),
    (4001, 4003),
)
_inputs(
    "matvec",
    lambda r, n, m: (n, m, r.random((n, m), f32), r.random(m, f32), np.zeros(n, f32)),
    (3, 3),
    (901, 997),
    (5001, 5003),
)
_inputs(
    "fir",
    lambda r, n, k: (n, k, r.random(n, f32), r.random(k, f32), np.zeros(n, f32)),
    (5, 3),
    (60001, 51),
    (12000017, 15),
)
_inputs(
    "conv2d",
    lambda r, n, k: (n, k, r.random((n, n), f32), r.random((k, k), f32), np.zeros((n, n), f32)),
    (4, 3),
    (301, 5),
    (3501, 5),
)
_inputs("distances", lambda r, n, d: (n, d, r.random((n, d)), np.zeros((n, n))), (3, 3), (401, 21), (3501, 13))
_inputs(
    "column_moments",
    lambda r, n, m: (n, m, r.random((n, m)), np.zeros(m), np.zeros(m)),
    (3, 3),
    (1501, 251),
    (50021, 251),
)
_inputs("jacobi2d", lambda r, steps, n: (steps, n, r.random((n, n)), r.random((n, n))), (1, 4), (60, 151), (3, 2801))
_inputs("shortest_paths", lambda r, n: (n, r.integers(1, 1000, (n, n), np.int32)), (3,), (171,), (3001,))
_inputs("trisolv", lambda r, n: (n, dominant(r, n), r.random(n), np.zeros(n)), (3,), (1401,), (5001,))

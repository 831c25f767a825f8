"""Twenty Numba CUDA kernels, written as tutorials write them, each with small arguments to run it on."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import cuda, float32, float64, int32


def matmul(A, B, C):
    i, j = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        for k in range(A.shape[1]):
            C[i, j] += A[i, k] * B[k, j]


def matmul_shared(A, B, C):
    sA = cuda.shared.array((16, 16), float32)
    sB = cuda.shared.array((16, 16), float32)
    x, y = cuda.grid(2)
    tx = cuda.threadIdx.x
    ty = cuda.threadIdx.y
    acc = float32(0)
    for t in range(cuda.gridDim.x):
        sA[ty, tx] = A[y, tx + t * 16]
        sB[ty, tx] = B[ty + t * 16, x]
        cuda.syncthreads()
        for k in range(16):
            acc += sA[ty, k] * sB[k, tx]
        cuda.syncthreads()
    C[y, x] = acc


def stencil(u, out):
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = float32(0.25) * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


def nbody(pos, mass, acc):
    i = cuda.grid(1)
    if i < pos.shape[0]:
        for j in range(pos.shape[0]):
            dx = pos[j, 0] - pos[i, 0]
            dy = pos[j, 1] - pos[i, 1]
            dz = pos[j, 2] - pos[i, 2]
            r2 = dx * dx + dy * dy + dz * dz + float32(1e-6)
            f = mass[j] / (r2 * math.sqrt(r2))
            acc[i, 0] += f * dx
            acc[i, 1] += f * dy
            acc[i, 2] += f * dz


def pairwise(X, D):
    i, j = cuda.grid(2)
    if i < X.shape[0] and j < X.shape[0]:
        d = float32(0)
        for k in range(X.shape[1]):
            t = X[i, k] - X[j, k]
            d += t * t
        D[i, j] = math.sqrt(d)


def rowsum(A, out):
    i = cuda.grid(1)
    if i < A.shape[0]:
        out[i] = 0
        for j in range(A.shape[1]):
            out[i] += A[i, j]


def histogram(x, lo, hi, bins):
    n = bins.shape[0]
    for i in range(cuda.grid(1), x.shape[0], cuda.gridsize(1)):
        b = int((x[i] - lo) / (hi - lo) * float32(n))
        if 0 <= b < n:
            cuda.atomic.add(bins, b, 1)


def conv2d(img, w, out):
    j, i = cuda.grid(2)
    if i < out.shape[0] and j < out.shape[1]:
        s = float32(0)
        for a in range(w.shape[0]):
            for b in range(w.shape[1]):
                s += w[a, b] * img[i + a, j + b]
        out[i, j] = s


def spmv(row, col, val, x, y):
    r = cuda.grid(1)
    if r < y.shape[0]:
        for j in range(row[r], row[r + 1]):
            y[r] += val[j] * x[col[j]]


def saxpy(a, x, y):
    for i in range(cuda.grid(1), x.shape[0], cuda.gridsize(1)):
        y[i] += a * x[i]


def gemv_transposed(A, x, y):
    j = cuda.grid(1)
    if j < A.shape[1]:
        for i in range(A.shape[0]):
            y[j] += A[i, j] * x[i]


def fir(signal, taps, out):
    i = cuda.grid(1)
    if i < out.shape[0]:
        total = 0.0
        for k in range(taps.shape[0]):
            total += taps[k] * signal[i + k]
        out[i] = total


@cuda.jit(device=True)
def squared_distance(points, i, centres, c):
    total = float32(0)
    for k in range(points.shape[1]):
        t = points[i, k] - centres[c, k]
        total += t * t
    return total


def kmeans_assign(points, centres, labels):
    i = cuda.grid(1)
    if i >= points.shape[0]:
        return
    nearest = float32(math.inf)
    for c in range(centres.shape[0]):
        distance = squared_distance(points, i, centres, c)
        if distance < nearest:
            nearest = distance
            labels[i] = c


def batched_matmul(A, B, C):
    j, i, b = cuda.grid(3)
    if b < C.shape[0] and i < C.shape[1] and j < C.shape[2]:
        total = float32(0)
        for k in range(A.shape[2]):
            total += A[b, i, k] * B[b, k, j]
        C[b, i, j] = total


def min_plus(A, B, C):
    j, i = cuda.grid(2)
    if i < C.shape[0] and j < C.shape[1]:
        for k in range(A.shape[1]):
            C[i, j] = min(C[i, j], A[i, k] + B[k, j])


def cumulative_sum(A, out):
    j = cuda.grid(1)
    if j < A.shape[1]:
        out[0, j] = A[0, j]
        for i in range(1, A.shape[0]):
            out[i, j] = out[i - 1, j] + A[i, j]


def horner(coefficients, x, y):
    i = cuda.grid(1)
    if i < x.shape[0]:
        y[i] = 0
        for k in range(coefficients.shape[0] - 1, -1, -1):
            y[i] = y[i] * x[i] + coefficients[k]


def block_dot(x, y, partial):
    sums = cuda.shared.array(32, float32)
    t = cuda.threadIdx.x
    total = float32(0)
    for i in range(cuda.grid(1), x.shape[0], cuda.gridsize(1)):
        total += x[i] * y[i]
    sums[t] = total
    cuda.syncthreads()
    step = 16
    while step > 0:
        if t < step:
            sums[t] += sums[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        partial[cuda.blockIdx.x] = sums[0]


def embedding_bag(table, indices, out):
    d, b = cuda.grid(2)
    if b < out.shape[0] and d < out.shape[1]:
        for k in range(indices.shape[1]):
            out[b, d] += table[indices[b, k], d]


def column_moments(A, total, squares):
    j = cuda.grid(1)
    if j < A.shape[1]:
        for i in range(A.shape[0]):
            total[j] += A[i, j]
            squares[j] += A[i, j] * A[i, j]


class Case(NamedTuple):
    """`marker` is a SASS opcode that an iteration of the inner loop runs `per_iteration` times; empty if no loop.

    `make(random, n)` gives arguments of size `n`, a multiple of 16, and then the grid and the block.
    """

    function: Callable[..., None]
    signature: tuple[Any, ...]
    marker: str
    per_iteration: int
    make: Callable[[Any, int], tuple[list[Any], Any, Any]]


def _floats(random, *shapes, dtype=np.float32):
    return [random.uniform(0.5, 2, shape).astype(dtype) for shape in shapes]


def _indices(random, limit, shape):
    return random.integers(-limit, limit, shape, dtype=np.int32)


def _line(n, *arguments):
    return list(arguments), n // 16, 16


def _square(n, *arguments):
    return list(arguments), (n // 16, n // 16), (16, 16)


def _sparse(random, n):
    row = np.concatenate([[0], np.cumsum(random.integers(0, 16, n))]).astype(np.int32)
    return _line(n, row, _indices(random, n, row[-1]), *_floats(random, row[-1], n, n))


def _three_matrices(random, n):
    return _square(n, *_floats(random, (n, n), (n, n), (n, n)))


V, M, T, INDICES = float32[::1], float32[:, ::1], float32[:, :, ::1], int32[::1]
V64, ANY_LAYOUT = float64[::1], float32[:, :]

# fmt: off
TUTORIAL = [
    Case(matmul, (M, M, M), "FFMA", 1, _three_matrices),
    Case(matmul_shared, (M, M, M), "FFMA", 16, _three_matrices),
    Case(stencil, (M, M), "", 0, lambda r, n: _square(n, *_floats(r, (n, n), (n, n)))),
    Case(nbody, (M, V, M), "MUFU.RSQ", 1, lambda r, n: _line(n, *_floats(r, (n, 3), n, (n, 3)))),
    Case(pairwise, (M, M), "FFMA", 1, lambda r, n: _square(n, *_floats(r, (n, n), (n, n)))),
    Case(rowsum, (M, V), "FADD", 1, lambda r, n: _line(n, *_floats(r, (n, n), n))),
    Case(histogram, (V, float32, float32, INDICES), "F2I.S64", 1,
         lambda r, n: _line(n, *_floats(r, n * n), np.float32(0.75), np.float32(1.75), np.zeros(n, np.int32))),
    Case(conv2d, (M, M, M), "FFMA", 1, lambda r, n: _square(n, *_floats(r, (n + 2, n + 4), (3, 5), (n, n)))),
    Case(spmv, (INDICES, INDICES, V, V, V), "FFMA", 1, _sparse),
    Case(saxpy, (float32, V, V), "FFMA", 1, lambda r, n: _line(n, np.float32(1.5), *_floats(r, n * n, n * n))),
]
FURTHER = [
    Case(gemv_transposed, (M, V, V), "FFMA", 1, lambda r, n: _line(n, *_floats(r, (n, n), n, n))),
    Case(fir, (V64, V64, V64), "DFMA", 1, lambda r, n: _line(n, *_floats(r, 2 * n, n, n, dtype=np.float64))),
    Case(kmeans_assign, (M, M, INDICES), "FFMA", 1,
         lambda r, n: _line(n, *_floats(r, (n, n), (5, n)), np.zeros(n, np.int32))),
    Case(batched_matmul, (T, T, T), "FFMA", 1,
         lambda r, n: (_floats(r, (2, n, n), (2, n, n), (2, n, n)), (n // 16, n // 16, 2), (16, 16))),
    Case(min_plus, (M, M, M), "FADD", 1, _three_matrices),
    Case(cumulative_sum, (M, M), "FADD", 1, lambda r, n: _line(n, *_floats(r, (n, n), (n, n)))),
    Case(horner, (V, V, V), "FFMA", 1, lambda r, n: _line(n, *_floats(r, 33, n, n))),
    Case(block_dot, (V, V, V), "FFMA", 1, lambda r, n: (_floats(r, n * n, n * n, n // 8), n // 8, 32)),
    Case(embedding_bag, (M, int32[:, ::1], M), "FADD", 1,
         lambda r, n: _square(n, *_floats(r, (n, n)), _indices(r, n, (n, 9)), *_floats(r, (n, n)))),
    Case(column_moments, (ANY_LAYOUT, V, V), "FFMA", 1, lambda r, n: _line(n, *_floats(r, (n, n), n, n))),
]
# fmt: on
CASES = {case.function.__name__: case for case in TUTORIAL + FURTHER}

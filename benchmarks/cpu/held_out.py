"""Kernels of the same mix that only confirm a figure. Do not read them to tune a pass."""

import math

import numpy as np
from numba.extending import register_jitable

from benchmarks.cpu.suite import Suite, dominant

KERNELS = Suite()
kernel = KERNELS.kernel
f32 = np.float32


@kernel(lambda r, m, n, k: (r.random((m, k), f32), r.random((n, k), f32)), (3, 3, 3), (151, 173, 197), (15, 5003, 4001))
def matmul_transposed(A, B):
    C = np.empty((A.shape[0], B.shape[0]), np.float32)
    for i in range(A.shape[0]):
        for j in range(B.shape[0]):
            total = np.float32(0)
            for k in range(A.shape[1]):
                total += A[i, k] * B[j, k]
            C[i, j] = total
    return C


@kernel(
    lambda r, m, n, k: (
        r.integers(-9, 9, (m, k), np.int32),
        r.integers(-9, 9, (k, n), np.int32),
        np.zeros((m, n), np.int32),
    ),
    (3, 3, 3),
    (131, 157, 149),
    (9, 4001, 4003),
)
def matmul_int(A, B, C):
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            for k in range(A.shape[1]):
                C[i, j] += A[i, k] * B[k, j]


@kernel(lambda r, n: (1.1, 0.7, r.random((n, n)), r.random((n, n)), r.random(n)), (3,), (613,), (3001,))
def gesummv(alpha, beta, A, B, x):
    n = len(x)
    y = np.empty(n)
    for i in range(n):
        a = 0.0
        b = 0.0
        for j in range(n):
            a += A[i, j] * x[j]
            b += B[i, j] * x[j]
        y[i] = alpha * a + beta * b
    return y


@kernel(lambda r, m, n: (r.random((m, m)), r.random((m, n))), (3, 3), (171, 191), (29, 300007))
def trmm(A, B):
    m, n = B.shape
    for i in range(m):
        for j in range(n):
            for k in range(i + 1, m):
                B[i, j] += A[k, i] * B[k, j]
            B[i, j] *= 0.5


@kernel(lambda r, n: (dominant(r, n),), (3,), (293,), (2203,))
def cholesky(A):
    n = A.shape[0]
    L = np.zeros_like(A)
    for j in range(n):
        s = A[j, j]
        for k in range(j):
            s -= L[j, k] * L[j, k]
        L[j, j] = math.sqrt(s)
        for i in range(j + 1, n):
            s = A[i, j]
            for k in range(j):
                s -= L[i, k] * L[j, k]
            L[i, j] = s / L[j, j]
    return L


@kernel(lambda r, n, m: (dominant(r, n), r.random((n, m))), (3, 2), (211, 77), (31, 300007))
def back_substitute(U, B):
    n, m = B.shape
    for c in range(m):
        for i in range(n - 1, -1, -1):
            for j in range(i + 1, n):
                B[i, c] -= U[i, j] * B[j, c]
            B[i, c] /= U[i, i]


@kernel(lambda r, n, k: (r.random(n, f32), r.random(k, f32), np.zeros(n, f32)), (6, 3), (50021, 33), (12000017, 9))
def fir(x, taps, y):
    for n in range(len(taps) - 1, len(x)):
        acc = np.float32(0)
        for k in range(len(taps)):
            acc += taps[k] * x[n - k]
        y[n] = acc


@kernel(lambda r, n, lags: (r.normal(size=n), lags), (5, 2), (20011, 101), (12000017, 11))
def autocorrelation(x, lags):
    out = np.zeros(lags)
    for lag in range(lags):
        for i in range(len(x) - lag):
            out[lag] += x[i] * x[i + lag]
    return out


@kernel(
    lambda r, h, w, radius: (r.integers(0, 256, (h, w), np.uint8), radius), (4, 4, 1), (241, 323, 2), (6007, 7001, 1)
)
def box_blur(image, radius):
    h, w = image.shape
    out = np.zeros((h, w), np.uint8)
    area = (2 * radius + 1) ** 2
    for y in range(radius, h - radius):
        for x in range(radius, w - radius):
            total = 0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    total += image[y + dy, x + dx]
            out[y, x] = total // area
    return out


@kernel(lambda r, h, w: (r.random((h, w), f32), np.zeros((h, w), f32)), (4, 4), (487, 641), (4001, 4003))
def sobel(a, out):
    for i in range(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            gx = a[i - 1, j + 1] - a[i - 1, j - 1] + 2 * (a[i, j + 1] - a[i, j - 1])
            gx += a[i + 1, j + 1] - a[i + 1, j - 1]
            gy = a[i + 1, j - 1] - a[i - 1, j - 1] + 2 * (a[i + 1, j] - a[i - 1, j])
            gy += a[i + 1, j + 1] - a[i - 1, j + 1]
            out[i, j] = math.sqrt(gx * gx + gy * gy)


@kernel(
    lambda r, n, m, d: (r.random((n, d), f32), r.random((m, d), f32), np.zeros((n, m), f32)),
    (3, 2, 3),
    (301, 257, 37),
    (5003, 4001, 7),
)
def manhattan(X, Y, D):
    for i in range(X.shape[0]):
        for j in range(Y.shape[0]):
            for k in range(X.shape[1]):
                D[i, j] += abs(X[i, k] - Y[j, k])


@register_jitable
def _squared_distance(p, q):
    total = 0.0
    for k in range(len(p)):
        total += (p[k] - q[k]) ** 2
    return total


@kernel(lambda r, n, m, d: (r.random((n, d)), r.random((m, d))), (2, 3, 3), (307, 601, 17), (11, 800011, 17))
def nearest_distance(queries, points):
    out = np.empty(len(queries))
    for i in range(len(queries)):
        best = np.inf
        for j in range(len(points)):
            best = min(best, _squared_distance(queries[i], points[j]))
        out[i] = math.sqrt(best)
    return out


@kernel(lambda r, n, d: (r.random((n, d)),), (3, 3), (229, 61), (3511, 11))
def cosine_similarity(X):
    n, d = X.shape
    S = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            dot = a = b = 0.0
            for k in range(d):
                dot += X[i, k] * X[j, k]
                a += X[i, k] * X[i, k]
                b += X[j, k] * X[j, k]
            S[i, j] = dot / math.sqrt(a * b)
    return S


@kernel(lambda r, steps, n: (steps, r.random((n, n), f32), r.random((n, n), f32)), (1, 4), (40, 181), (3, 4001))
def wave2d(steps, u, previous):
    c = np.float32(0.2)
    n, m = u.shape
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                previous[i, j] = u[i, j] + u[i, j] - previous[i, j] + c * (around - np.float32(4) * u[i, j])
        u, previous = previous, u


@kernel(lambda r, n, m: (r.random((n, m)), r.random((n, m)) + 2.0), (3, 3), (419, 433), (3001, 3003))
def tridiagonal_sweeps(u, diagonal):
    n, m = u.shape
    for i in range(n):
        for j in range(1, m):
            u[i, j] = (u[i, j] + 0.3 * u[i, j - 1]) * (1.0 / diagonal[i, j])
        for j in range(m - 2, -1, -1):
            u[i, j] += 0.3 * u[i, j + 1]


@kernel(lambda r, n, m: (r.random(n), r.random(m)), (3, 3), (701, 811), (4001, 4003))
def time_warp(a, b):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost[-1, -1]


@kernel(
    lambda r, n, capacity: (r.integers(1, 50, n), r.integers(1, 99, n), capacity), (2, 4), (151, 4999), (151, 100003)
)
def knapsack(weights, values, capacity):
    best = np.zeros((len(weights) + 1, capacity + 1), np.int64)
    for i in range(len(weights)):
        for c in range(capacity + 1):
            if weights[i] <= c:
                best[i + 1, c] = max(best[i, c], best[i, c - weights[i]] + values[i])
            else:
                best[i + 1, c] = best[i, c]
    return best[-1, capacity]


@kernel(lambda r, steps, n: (r.random((n, n)), r.random((steps, n))), (2, 3), (401, 67), (5, 3511))
def viterbi(transition, emission):
    steps, n = emission.shape
    score = np.zeros((steps, n))
    for t in range(1, steps):
        for j in range(n):
            best = -np.inf
            for i in range(n):
                candidate = score[t - 1, i] + transition[i, j]
                if candidate > best:
                    best = candidate
            score[t, j] = best + emission[t, j]
    return score


@kernel(lambda r, n, m: (r.random((n, m)),), (3, 3), (1999, 203), (60013, 203))
def standardize(X):
    n, m = X.shape
    for j in range(m):
        mean = 0.0
        for i in range(n):
            mean += X[i, j]
        mean /= n
        variance = 0.0
        for i in range(n):
            variance += (X[i, j] - mean) ** 2
        scale = math.sqrt(variance / n) + 1e-9
        for i in range(n):
            X[i, j] = (X[i, j] - mean) / scale


@kernel(lambda r, n, m: (r.random((n, m), f32), np.zeros(m, f32), np.zeros(m, f32)), (3, 3), (3001, 311), (80021, 311))
def column_range(X, low, high):
    for j in range(X.shape[1]):
        low[j] = high[j] = X[0, j]
        for i in range(1, X.shape[0]):
            low[j] = min(low[j], X[i, j])
            high[j] = max(high[j], X[i, j])


@kernel(
    lambda r, n, m, groups: (r.random((n, m)), r.integers(0, groups, n), groups),
    (3, 3, 2),
    (20011, 23, 17),
    (600011, 23, 17),
)
def group_sums(X, labels, groups):
    sums = np.zeros((groups, X.shape[1]))
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            sums[labels[i], j] += X[i, j]
    return sums

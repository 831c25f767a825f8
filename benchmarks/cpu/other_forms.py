"""Other ways to write the tuning kernels' kinds of loop: in another order, with divisions, or as tables."""

import math

import numpy as np

from benchmarks.cpu.suite import Suite, dominant

KERNELS = Suite()
kernel = KERNELS.kernel


@kernel(lambda r, n: (r.random((n, n + 1)), r.random((n + 1, n + 2)), np.zeros((n, n + 2))), (3,), (181,), (1100,))
def product_ikj(A, B, C):
    for i in range(A.shape[0]):
        for k in range(A.shape[1]):
            for j in range(B.shape[1]):
                C[i, j] += A[i, k] * B[k, j]


@kernel(lambda r, n: (r.random((n, n + 1)), r.random(n + 1), np.zeros(n)), (3,), (401,), (3022,))
def matvec_by_columns(A, x, y):
    for k in range(A.shape[1]):
        for i in range(A.shape[0]):
            y[i] += A[i, k] * x[k]


@kernel(lambda r, n: (dominant(r, n), r.random((n, n // 2 + 1))), (3,), (191,), (800,))
def many_solves(L, B):
    n, m = B.shape
    for j in range(m):
        for i in range(n):
            s = B[i, j]
            for k in range(i):
                s -= L[i, k] * B[k, j]
            B[i, j] = s / L[i, i]


@kernel(lambda r, n: (r.random((n, n + 5)), r.random((n, n + 5)), np.zeros((n, n + 5))), (3,), (301,), (2500,))
def add_by_columns(A, B, C):
    for j in range(A.shape[1]):
        for i in range(A.shape[0]):
            C[i, j] = A[i, j] + 2.0 * B[i, j]


@kernel(lambda r, n: (r.random((n, n + 3)), np.zeros((n, n + 3))), (5,), (301,), (2501,))
def laplace_by_columns(u, out):
    n, m = u.shape
    for j in range(1, m - 1):
        for i in range(1, n - 1):
            out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]


@kernel(lambda r, n: (r.random((n, n)), r.random((n, n)) + 0.1, np.zeros((n, n))), (5,), (151,), (2501,))
def weighted_stencil(u, a, out):
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            out[i, j] = (
                a[i - 1, j] * u[i - 1, j]
                + a[i + 1, j] * u[i + 1, j]
                + a[i, j - 1] * u[i, j - 1]
                + a[i, j + 1] * u[i, j + 1]
            ) / (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


@kernel(lambda r, n: (r.random(n), r.random(n)), (5,), (20001,), (6000001,))
def path_length(x, y):
    s = 0.0
    for i in range(1, len(x)):
        s += math.sqrt((x[i] - x[i - 1]) ** 2 + (y[i] - y[i - 1]) ** 2)
    return s


@kernel(
    lambda r, n: (r.integers(0, 4, n).astype(np.int32), r.integers(0, 4, n + 7).astype(np.int32)), (5,), (601,), (3501,)
)
def common_subsequence(a, b):
    L = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            if a[i - 1] == b[j - 1]:
                L[i, j] = L[i - 1, j - 1] + 1
            else:
                L[i, j] = max(L[i - 1, j], L[i, j - 1])
    return L[-1, -1]


@kernel(
    lambda r, n: (r.integers(0, 4, n).astype(np.int32), r.integers(0, 4, n + 7).astype(np.int32)), (5,), (601,), (3501,)
)
def smith_waterman(a, b):
    H = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    best = 0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            s = 2 if a[i - 1] == b[j - 1] else -1
            H[i, j] = max(0, H[i - 1, j - 1] + s, H[i - 1, j] - 1, H[i, j - 1] - 1)
            if H[i, j] > best:
                best = H[i, j]
    return best


@kernel(lambda r, n: (r.integers(0, 256, (n, n + 3)).astype(np.int64),), (5,), (301,), (2501,))
def integral_image(img):
    h, w = img.shape
    S = np.zeros((h + 1, w + 1), np.int64)
    for i in range(h):
        for j in range(w):
            S[i + 1, j + 1] = img[i, j] + S[i, j + 1] + S[i + 1, j] - S[i, j]
    return S


@kernel(lambda r, n: (r.random((n, n + 5)),), (3,), (301,), (2500,))
def row_argmax(A):
    n, m = A.shape
    out = np.empty(n, np.int64)
    for i in range(n):
        b = 0
        for j in range(1, m):
            if A[i, j] > A[i, b]:
                b = j
        out[i] = b
    return out


@kernel(lambda r, n: (r.random(n), r.random(31)), (3,), (50001,), (6000001,))
def scattered_convolution(x, h):
    y = np.zeros(len(x) + len(h) - 1)
    for i in range(len(x)):
        for j in range(len(h)):
            y[i + j] += x[i] * h[j]
    return y


@kernel(lambda r, n: (r.random((n, n + 5), np.float32), np.zeros((n, n + 5), np.float32)), (3,), (201,), (2000,))
def softmax(A, out):
    n, m = A.shape
    for i in range(n):
        mx = A[i, 0]
        for j in range(1, m):
            if A[i, j] > mx:
                mx = A[i, j]
        s = 0.0
        for j in range(m):
            out[i, j] = math.exp(A[i, j] - mx)
            s += out[i, j]
        for j in range(m):
            out[i, j] /= s


@kernel(lambda r, n, d: (r.random((n, d)), r.random((n, d))), (3, 3), (201, 23), (1501, 23))
def distances_by_slices(X, Y):
    D = np.empty((len(X), len(Y)))
    for i in range(len(X)):
        for j in range(len(Y)):
            D[i, j] = np.sum((X[i] - Y[j]) ** 2)
    return D


@kernel(lambda r, n: (r.integers(1, 50, 40), n), (5,), (20001,), (500001,))
def subset_sum(weights, limit):
    seen = np.zeros(limit + 1, np.bool_)
    seen[0] = True
    for weight in weights:
        for total in range(limit, weight - 1, -1):
            if seen[total - weight]:
                seen[total] = True
    return seen

"""The 24 kernels that the passes were developed against."""

import math

import numpy as np

from benchmarks.cpu.suite import Suite, dominant

KERNELS = Suite()
kernel = KERNELS.kernel


def _csr(r, n):
    indptr = np.concatenate(([0], np.cumsum(r.integers(5, 40, n)))).astype(np.int32)
    rows = np.repeat(np.arange(n), np.diff(indptr))
    indices = ((rows + r.integers(-500, 500, rows.size)) % n).astype(np.int32)
    return indptr, indices, r.random(rows.size), r.random(n), np.zeros(n)


@kernel(
    lambda r, m, n, k: (1.5, 1.2, r.random((m, n)), r.random((m, k)), r.random((k, n))),
    (3, 3, 3),
    (180, 190, 200),
    (17, 3001, 3003),
)
def gemm(alpha, beta, C, A, B):
    for i in range(C.shape[0]):
        for j in range(C.shape[1]):
            C[i, j] *= beta
            for k in range(A.shape[1]):
                C[i, j] += alpha * A[i, k] * B[k, j]


@kernel(lambda r, m, n: (r.random((m, n)), r.random(n)), (3, 3), (900, 1000), (4001, 4003))
def atax(A, x):
    m, n = A.shape
    tmp = np.zeros(m)
    y = np.zeros(n)
    for i in range(m):
        for j in range(n):
            tmp[i] += A[i, j] * x[j]
        for j in range(n):
            y[j] += A[i, j] * tmp[i]
    return y


@kernel(
    lambda r, n, m: (r.random((n, m)), r.random(m), r.random(n), np.zeros(m), np.zeros(n)),
    (3, 3),
    (900, 1000),
    (4001, 4003),
)
def bicg(A, p, r, s, q):
    n, m = A.shape
    s[:] = 0.0
    for i in range(n):
        q[i] = 0.0
        for j in range(m):
            s[j] += r[i] * A[i, j]
            q[i] += A[i, j] * p[j]


@kernel(lambda r, n: (r.random(n), r.random(n), r.random(n), r.random(n), r.random((n, n))), (3,), (900,), (4001,))
def mvt(x1, x2, y1, y2, A):
    n = A.shape[0]
    for i in range(n):
        for j in range(n):
            x1[i] += A[i, j] * y1[j]
    for i in range(n):
        for j in range(n):
            x2[i] += A[j, i] * y2[j]


@kernel(lambda r, n, m: (1.5, 1.2, r.random((n, n)), r.random((n, m))), (3, 3), (220, 180), (3501, 21))
def syrk(alpha, beta, C, A):
    n, m = A.shape
    for i in range(n):
        for j in range(i + 1):
            C[i, j] *= beta
        for k in range(m):
            for j in range(i + 1):
                C[i, j] += alpha * A[i, k] * A[j, k]


@kernel(lambda r, n: (dominant(r, n), r.random(n)), (3,), (1400,), (5001,))
def trisolv(L, b):
    n = len(b)
    x = np.empty(n)
    for i in range(n):
        x[i] = b[i]
        for j in range(i):
            x[i] -= L[i, j] * x[j]
        x[i] /= L[i, i]
    return x


@kernel(lambda r, n: (dominant(r, n),), (3,), (250,), (2301,))
def lu(A):
    n = A.shape[0]
    for k in range(n):
        for i in range(k + 1, n):
            A[i, k] /= A[k, k]
            for j in range(k + 1, n):
                A[i, j] -= A[i, k] * A[k, j]


@kernel(lambda r, n, m: (r.random((n, m)),), (3, 3), (300, 150), (400001, 25))
def covariance(data):
    n, m = data.shape
    mean = np.zeros(m)
    for j in range(m):
        for i in range(n):
            mean[j] += data[i, j]
        mean[j] /= n
    cov = np.empty((m, m))
    for i in range(m):
        for j in range(i, m):
            s = 0.0
            for k in range(n):
                s += (data[k, i] - mean[i]) * (data[k, j] - mean[j])
            cov[i, j] = s / (n - 1)
            cov[j, i] = cov[i, j]
    return cov


@kernel(lambda r, steps, n: (steps, r.random(n), r.random(n)), (1, 5), (1000, 3000), (3, 8000001))
def jacobi1d(steps, A, B):
    n = len(A)
    for _ in range(steps):
        for i in range(1, n - 1):
            B[i] = 0.33333 * (A[i - 1] + A[i] + A[i + 1])
        for i in range(1, n - 1):
            A[i] = 0.33333 * (B[i - 1] + B[i] + B[i + 1])


@kernel(lambda r, steps, n: (steps, r.random((n, n)), r.random((n, n))), (1, 4), (60, 150), (3, 2801))
def jacobi2d(steps, A, B):
    n, m = A.shape
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                B[i, j] = 0.2 * (A[i, j] + A[i, j - 1] + A[i, j + 1] + A[i + 1, j] + A[i - 1, j])
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                A[i, j] = 0.2 * (B[i, j] + B[i, j - 1] + B[i, j + 1] + B[i + 1, j] + B[i - 1, j])


@kernel(lambda r, steps, n: (steps, 0.1, r.random((n, n, n))), (1, 4), (30, 42), (3, 201))
def heat3d(steps, c, u):
    nx, ny, nz = u.shape
    v = u.copy()
    for _ in range(steps):
        for i in range(1, nx - 1):
            for j in range(1, ny - 1):
                for k in range(1, nz - 1):
                    v[i, j, k] = u[i, j, k] + c * (
                        u[i + 1, j, k]
                        + u[i - 1, j, k]
                        + u[i, j + 1, k]
                        + u[i, j - 1, k]
                        + u[i, j, k + 1]
                        + u[i, j, k - 1]
                        - 6.0 * u[i, j, k]
                    )
        u, v = v, u
    return u


@kernel(
    lambda r, n, m, steps: (r.random((n, m)), r.random((n, m)), r.random((n, m)), r.random(steps)),
    (3, 3, 1),
    (120, 140, 80),
    (2301, 2303, 3),
)
def fdtd2d(ex, ey, hz, src):
    nx, ny = hz.shape
    for t in range(len(src)):
        for j in range(ny):
            ey[0, j] = src[t]
        for i in range(1, nx):
            for j in range(ny):
                ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
        for i in range(nx):
            for j in range(1, ny):
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])
        for i in range(nx - 1):
            for j in range(ny - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])


@kernel(lambda r, n: (r.random((n, n)) * (1 - np.eye(n)),), (3,), (170,), (2201,))
def floyd_warshall(D):
    n = D.shape[0]
    for k in range(n):
        for i in range(n):
            for j in range(n):
                D[i, j] = min(D[i, j], D[i, k] + D[k, j])


@kernel(lambda r, steps, n: (steps, r.random((n, n))), (1, 4), (20, 150), (2, 3501))
def seidel2d(steps, u):
    n, m = u.shape
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@kernel(_csr, (3,), (40000,), (500001,))
def spmv(indptr, indices, data, x, y):
    for i in range(len(indptr) - 1):
        s = 0.0
        for k in range(indptr[i], indptr[i + 1]):
            s += data[k] * x[indices[k]]
        y[i] = s


@kernel(lambda r, n: (r.random((n, 3)), r.random(n), np.zeros((n, 3)), 1e-3), (3,), (800,), (8001,))
def nbody(pos, mass, acc, eps):
    n = pos.shape[0]
    acc[:] = 0.0
    for i in range(n):
        for j in range(n):
            if i != j:
                dx = pos[j, 0] - pos[i, 0]
                dy = pos[j, 1] - pos[i, 1]
                dz = pos[j, 2] - pos[i, 2]
                r2 = dx * dx + dy * dy + dz * dz + eps
                f = mass[j] / (r2 * math.sqrt(r2))
                acc[i, 0] += f * dx
                acc[i, 1] += f * dy
                acc[i, 2] += f * dz


@kernel(lambda r, n, d: (r.random((n, d)),), (3, 3), (400, 20), (3501, 13))
def pairwise(X):
    n, d = X.shape
    D = np.empty((n, n))
    for i in range(n):
        for j in range(n):
            s = 0.0
            for k in range(d):
                t = X[i, k] - X[j, k]
                s += t * t
            D[i, j] = math.sqrt(s)
    return D


@kernel(lambda r, n, k: (r.random(n), r.random(k)), (5, 3), (60000, 51), (8000001, 15))
def conv1d(x, w):
    n = len(x) - len(w) + 1
    out = np.zeros(n)
    for i in range(n):
        for k in range(len(w)):
            out[i] += x[i + k] * w[k]
    return out


@kernel(
    lambda r, n, k: (r.random((n, n), np.float32), r.random((k, k), np.float32), np.zeros((n, n), np.float32)),
    (4, 3),
    (300, 5),
    (3501, 5),
)
def conv2d(img, w, out):
    h, wd = img.shape
    rh = w.shape[0] // 2
    rw = w.shape[1] // 2
    for i in range(rh, h - rh):
        for j in range(rw, wd - rw):
            s = 0.0
            for a in range(w.shape[0]):
                for b in range(w.shape[1]):
                    s += w[a, b] * img[i + a - rh, j + b - rw]
            out[i, j] = s


@kernel(lambda r, n: (r.random(n), np.zeros(n)), (4,), (600000,), (8000001,))
def cumsum(x, out):
    out[0] = x[0]
    for i in range(1, len(x)):
        out[i] = out[i - 1] + x[i]


@kernel(lambda r, n, bins: (r.normal(size=n), -4.0, 4.0, bins), (4, 3), (700000, 100), (16000001, 100))
def histogram(x, lo, hi, nbins):
    h = np.zeros(nbins, np.int64)
    scale = nbins / (hi - lo)
    for i in range(len(x)):
        b = int((x[i] - lo) * scale)
        if 0 <= b < nbins:
            h[b] += 1
    return h


@kernel(
    lambda r, n, k, d: (r.random((n, d)), r.random((k, d)), np.zeros(n, np.int64)),
    (3, 2, 3),
    (10000, 18, 12),
    (1000001, 7, 12),
)
def kmeans_assign(X, centers, labels):
    for i in range(X.shape[0]):
        best = np.inf
        for c in range(centers.shape[0]):
            d = 0.0
            for k in range(X.shape[1]):
                d += (X[i, k] - centers[c, k]) ** 2
            if d < best:
                best = d
                labels[i] = c


@kernel(
    lambda r, n, m: (r.integers(0, 4, n, np.uint8), r.integers(0, 4, m, np.uint8)), (3, 3), (800, 900), (5001, 5003)
)
def edit_distance(a, b):
    n, m = len(a), len(b)
    D = np.zeros((n + 1, m + 1), np.int32)
    for i in range(n + 1):
        D[i, 0] = i
    for j in range(m + 1):
        D[0, j] = j
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            D[i, j] = min(D[i - 1, j] + 1, D[i, j - 1] + 1, D[i - 1, j - 1] + cost)
    return D[n, m]


@kernel(
    lambda r, n: (np.array([0.2, 0.4, 0.2]), np.array([1.0, -0.4, 0.2]), r.normal(size=n)), (5,), (400000,), (8000001,)
)
def iir(b, a, x):
    y = np.zeros_like(x)
    for n in range(2, len(x)):
        y[n] = b[0] * x[n] + b[1] * x[n - 1] + b[2] * x[n - 2] - a[1] * y[n - 1] - a[2] * y[n - 2]
    return y

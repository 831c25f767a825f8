"""Kernels that each use a feature of numba-cuda, or tempt a wrong proof, with arguments to run them on."""

import math

import numpy as np
from numba import cuda, float32, int32

SAMPLES = {}


def sample(*arguments, grid=2, block=4):
    """An argument that is a function makes an array from a random generator."""

    def register(function):
        def make():
            random = np.random.default_rng(1)
            return [value(random) if callable(value) else value for value in arguments], grid, block

        SAMPLES[function.__name__] = function, make
        return function

    return register


def floats(*shape, dtype=np.float32):
    return lambda random: random.uniform(0.5, 2, shape).astype(dtype)


def integers(low, high, *shape, dtype=np.int32):
    return lambda random: random.integers(low, high, shape, dtype=dtype)


@sample(floats(24), floats(8))
def index_that_turns_negative(x, out):
    i = cuda.grid(1)
    for k in range(12):
        out[i] += x[i - k]


@sample(floats(24), floats(8), -7, 9, 3)
def range_from_arguments(x, out, start, stop, step):
    i = cuda.grid(1)
    for k in range(start + i, stop, step):
        out[i] += x[k]
    for k in range(stop, start - i, -step):
        out[i] += x[k]


@sample(floats(24), floats(8))
def counting_down_past_zero(x, out):
    i = cuda.grid(1)
    for k in range(i, -6, -1):
        out[i] += x[k]
    for k in range(x.shape[0] - 1, i, -5):
        out[i] += x[k]


@sample(floats(37), floats(37))
def grid_stride_with_neighbours(x, out):
    for i in range(cuda.grid(1), x.shape[0] - 1, cuda.gridsize(1)):
        out[i] = x[i - 1] + x[i + 1]


@sample(integers(-9, 9, 9), floats(10), floats(8))
def bounds_from_memory(row, x, out):
    r = cuda.grid(1)
    for j in range(row[r], row[r + 1]):
        out[r] += x[j]


@sample(floats(5, 7), floats(7, 5), 11)
def quotients_and_remainders(A, B, shift):
    for t in range(cuda.grid(1), A.size, cuda.gridsize(1)):
        i, j = t // A.shape[1], t % A.shape[1]
        B[j, i] = A[(i - shift) % A.shape[0], (j - 3) // 2]


@sample(floats(20), integers(0, 1, 8))
def loops_left_early(x, out):
    i = cuda.grid(1)
    k = i
    while k < x.shape[0]:
        k += 1
        if x[k - 1] < 1:
            continue
        for j in range(k):
            if x[j] > 1.9:
                break
            out[i] += 1
        if out[i] > 20:
            return


@sample(lambda random: floats(9, 16)(random)[::-1, ::2], lambda random: np.asfortranarray(floats(8, 9)(random)))
def other_layouts(A, F):
    j = cuda.grid(1)
    for i, value in enumerate(A[:, j]):
        F[j, -1 - i] += value


@cuda.jit(device=True)
def _ends(row):
    return row[0], row[-1]


@cuda.jit(device=True)
def _spread(A, i):
    if i >= A.shape[0]:
        return float32(0)
    first, last = _ends(A[i])
    return last - first


@sample(floats(6, 3), floats(8))
def nested_device_functions(A, out):
    i = cuda.grid(1)
    for k in range(3):
        out[i] += _spread(A, i + k)


@sample(floats(8, 6), floats(8))
def local_and_shared_arrays(A, out):
    mine = cuda.local.array(6, float32)
    ours = cuda.shared.array(4, float32)
    i, t = cuda.grid(1), cuda.threadIdx.x
    for k in range(6):
        mine[-1 - k] = A[i, k]
    ours[t] = mine[i % 6]
    cuda.syncthreads()
    out[i] = ours[t - 1]


@sample(floats(4), block=4, grid=1)
def exchange_through_global_memory(x):
    t = cuda.threadIdx.x
    for _ in range(3):
        neighbour = x[t - 1]
        cuda.syncthreads()
        x[t] += neighbour
        cuda.syncthreads()


@sample(integers(-4, 4, 30), integers(0, 1, 4), floats(1, dtype=np.float64))
def atomics(keys, counts, largest):
    for i in range(cuda.grid(1), keys.shape[0], cuda.gridsize(1)):
        cuda.atomic.add(counts, keys[i], 1)
        cuda.atomic.max(largest, 0, keys[i])


_WEIGHTS = np.array([0.3, 0.4, 0.7], np.float32)


@sample(floats(10), floats(8))
def constant_array(x, out):
    weights = cuda.const.array_like(_WEIGHTS)
    i = cuda.grid(1)
    for k in range(3):
        out[i] += weights[k] * x[i + k]


@sample(floats(8), floats(8), floats(8), int32(5))
def invariant_product(a, b, out, n):
    i = cuda.grid(1)
    for _ in range(n):
        out[i] += a[i] * b[i]


@sample(floats(8), floats(8), floats(8), floats(6))
def product_made_twice(a, b, t, out):
    i = cuda.grid(1)
    t[i] = a[i] * b[i]
    if i < out.shape[0]:
        out[i] += a[i] * b[i]


@sample(floats(8), floats(9), floats(8, 9))
def invariant_square_under_abs(a, b, out):
    i = cuda.grid(1)
    for j in range(b.shape[0]):
        x = a[i]
        out[i, j] = abs(x * x) + b[j]


@sample(floats(8), floats(9), floats(8))
def sum_of_two_products(a, x, out):
    i = cuda.grid(1)
    for k in range(x.shape[0]):
        out[i] += x[k] * x[k] - a[i] * a[i]


@sample(floats(8), floats(8), floats(8), floats(8))
def product_through_memory(a, t, other, out):
    i = cuda.grid(1)
    t[i] = a[i] * a[i]
    other[i] = 1
    out[i] = t[i] + a[i]


@sample(floats(9), floats(8))
def product_carried_round(x, out):
    i = cuda.grid(1)
    power = x[i]
    for k in range(x.shape[0]):
        out[i] += power
        power *= x[k]


@sample(floats(8, 5), floats(8, 5))
def softmax(A, out):
    i = cuda.grid(1)
    total = float32(0)
    for k in range(A.shape[1]):
        out[i, k] = math.exp(A[i, k])
        total += out[i, k]
    for k in range(A.shape[1]):
        out[i, k] /= total


@sample(lambda random: floats(8, 2)(random).view(np.complex64)[:, 0].copy(), integers(0, 1, 8))
def mandelbrot(points, steps):
    i = cuda.grid(1)
    z = points[i] * float32(0.125)
    for _ in range(6):
        z = z * z + points[i] * float32(0.25)
        if z.real * z.real + z.imag * z.imag > 4:
            break
        steps[i] += 1

"""Seeded Numba CUDA kernels, and arguments for them that may overlap.

Every array has `n` elements along each axis, and every subscript is in `[-n, n)`. A line holds at most one
floating-point operation, so that line information tells what became of each.
"""

from random import Random

import numpy as np

_HEADER = """\
def kernel(A, B, x, y, index, s):
    n = x.shape[0]
    i = cuda.grid(1)
    if i >= n:
        return
    total = s
"""
_RANGES = [
    "n", "n", "A.shape[1]", "i", "i, n", "1, n", "3", "n - 1, -1, -1", "n - 1, i, -2", "i, n, 2",
    "i, n, cuda.gridsize(1)", "abs(index[i] + 1) - 1",
]  # fmt: skip
_SUBSCRIPTS = ["{0}"] * 8 + ["{0} - 1", "-1 - {0}", "{0} - {1}", "n - 1 - {0}", "({0} + {1}) % n", "index[{0}]", "0"]
_FUNCTIONS = ["abs({})", "-{}", "math.sqrt(abs({}))", "math.sin({})", "min({}, s)", "halved({})"]


class _Writer:
    def __init__(self, seed):
        self.random = Random(seed)
        self.lines = []
        self.depth = 1

    def emit(self, text):
        self.lines.append("    " * self.depth + text)

    def element(self, counters, arrays="ABxy"):
        array = self.random.choice(arrays)
        subscripts = [
            self.random.choice(_SUBSCRIPTS).format(*self.random.choices(counters, k=2))
            for _ in range(1 + array.isupper())
        ]
        return f"{array}[{', '.join(subscripts)}]"

    def value(self, counters, size):
        choice = self.random.choice
        if size == 0:
            return choice([self.element(counters)] * 9 + ["s", "total", choice(["float32(0.3)", "float32(2)", "0.7"])])
        if self.random.random() < 0.12:
            text = choice(_FUNCTIONS).format(self.value(counters, size - 1))
        else:
            left = self.random.randrange(size)
            text = f"{self.value(counters, left)} {choice('+-***')} {self.value(counters, size - 1 - left)}"
        name = f"t{len(self.lines)}"
        self.emit(f"{name} = {text}")
        return name

    def block(self, header, counters, *first):
        self.emit(header)
        self.depth += 1
        for line in first:
            self.emit(line)
        for _ in range(self.random.choice([1, 1, 2])):
            self.statement(counters)
        self.depth -= 1

    def statement(self, counters):
        choice, roll = self.random.choice, self.random.random()
        if self.depth < 4 and roll < (0.9, 0.3, 0.1)[self.depth - 1]:
            self.loop(counters, f"k{len(self.lines)}")
        elif self.depth < 4 and roll > 0.9:
            self.block(f"if {self.element(counters)} > 0.5:", counters)
        elif len(counters) > 1 and roll > 0.85:
            self.emit(f"if {self.element(counters)} > 0.9: {choice(['break', 'continue', 'return'])}")
        else:
            target = choice(["total", "y[i]", self.element(counters, "By")])
            operator = choice(["+=", "+=", "+=", "-=", "="])
            self.emit(f"{target} {operator} {self.value(counters, choice([0, 1, 1, 1, 2, 3]))}")

    def loop(self, counters, name):
        roll, counters = self.random.random(), [*counters, name, name]
        if roll < 0.1:
            self.emit(f"{name} = -1")
            self.block(f"while {name} < n - 1:", counters, f"{name} += 1")
        elif roll < 0.2:
            self.emit(f"for {name} in range(index[i], index[i - 1]): total += x[{name}]")
        else:
            self.block(f"for {name} in range({self.random.choice(_RANGES)}):", counters)


def generate(seed):
    """The source of `kernel`, which needs the names `cuda`, `math` and `float32`."""
    writer = _Writer(seed)
    writer.statement(["i"])
    if writer.random.random() < 0.3:
        writer.statement(["i"])
    writer.emit("y[i] += total")
    helper = "@cuda.jit(device=True, lineinfo=True)\ndef halved(value):\n    return value * float32(0.5)\n"
    return helper + _HEADER + "\n".join(writer.lines) + "\n"


def arguments(seed, case):
    """The arguments, and the memory that the float arrays are views of. They lie apart in the first case."""
    random, is_strided = np.random.default_rng([seed, case]), seed % 3 == 0
    n = int(random.integers(3, 7))
    memory = random.uniform(-1, 1, 400).astype(np.float32)
    starts = random.integers(0, random.choice([2, 30, 300]), 4) if case else [0, 100, 200, 300]
    A, B, x, y = (memory[start:] for start in starts)
    A = A[: 2 * n * n].reshape(n, 2 * n)[::-1, ::2] if is_strided else A[: n * n].reshape(n, n)
    index = random.integers(-n * (case % 2), n, n, dtype=np.int32)
    return [A, B[: n * n].reshape(n, n), x[:n], y[:n], index, np.float32(0.6)], memory

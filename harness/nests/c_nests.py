"""Generated C nests, run before and after the passes. They compile ten times as fast as Numba's.

Arrays are flat, with a row length that is an argument, so rows can overlap each other as well as other arrays.
"""

import collections
import ctypes
import random
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import lodestore
from harness.nests import COUNTED

_CLANG = ["clang-22", "-march=native", "-fPIC", "-ffp-contract=off", "-fno-math-errno", "-w"]
_TYPES = {"double": np.float64, "float": np.float32, "unsigned": np.uint32, "unsigned char": np.uint8}
_TYPES |= {"long": np.int64, "int": np.int32, "short": np.int16}
_LARGEST = 37


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.type = self.pick({"double": 5, "float": 3, "unsigned": 2, "unsigned char": 1})
        self.is_float = self.type in ("double", "float")
        self.depth = self.pick({2: 5, 3: 4})
        self.wildness = self.pick({0.02: 3, 0.1: 2, 0.3: 1})
        self.leaves = self.random.random() < 0.25
        self.indices, self.variables, self.stored = [], [], []

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def wild(self):
        return self.random.random() < self.wildness

    def subscript(self, index):
        if self.wild():
            other = self.random.choice(self.indices)
            return self.random.choice(
                [f"{index} + {other}", f"n - {index}", f"2 * {index}", f"{index} / 2", "shift", other]
            )
        return index + self.pick({"": 10, " + 1": 1, " - 1": 0 if self.leaves else 1})

    def element(self, array, indices):
        chosen = self.random.sample(indices, min(self.pick({1: 1, 2: 3}), len(indices)))
        return array, [self.subscript(index) for index in chosen]

    def spell(self, array, subscripts):
        return f"{array}[{') * w + ('.join(subscripts).join('()')}]"

    def leaf(self):
        kind = self.pick(
            {"input": 8, "echo": 1.5 * bool(self.stored), "variable": 2 * bool(self.variables), "index": 0.5}
        )
        if kind == "echo":
            array, subscripts = self.random.choice(self.stored)
            return self.spell(array, [one + self.pick({"": 4, " - 1": 2, " + 1": 1}) for one in subscripts])
        if kind == "input":
            return self.spell(*self.element(self.random.choice("AB" if self.wild() else "CD"), self.indices))
        return self.random.choice(self.variables) if kind == "variable" else f"(T){self.random.choice(self.indices)}"

    def expression(self):
        a, b = self.leaf(), self.leaf()
        forms = {a: 2, f"{a} * {b}": 5, f"{a} - {b}": 2, f"({self.condition()} ? {a} : {b})": 1}
        return self.pick(forms | {f"__builtin_sqrt(__builtin_fabs({a}))": 0.5 * self.is_float})

    def condition(self):
        a, b = self.random.choice(self.indices), self.random.choice([*self.indices, "shift", "m - 3"])
        simple = self.pick({f"{a} != {b}": 1, f"{a} > {b}": 1, f"{self.leaf()} < {self.leaf()}": 2})
        return f"({simple} {self.random.choice(['&&', '||'])} {a} % 3)" if self.random.random() < 0.2 else simple

    def store(self, value=None):
        indices = self.indices[:-1] if len(self.indices) > 1 and self.random.random() < 0.25 else self.indices
        target = self.element(self.pick({"A": 3, "B": 1}), indices[-2:])
        target = self.random.choice(self.stored) if self.stored and self.random.random() < 0.3 else target
        self.stored.append(target)
        return f"{self.spell(*target)} {self.pick({'=': 1, '+=': 1})} {value or self.expression()};"

    def guarded(self, statement):
        """`statement()`, sometimes under a condition or beside an early return."""
        kind = self.pick({"plain": 12, "if": 2, "else": 1, "leave": 5 * self.leaves})
        if kind == "leave":
            test = f"__builtin_expect({self.random.choice([*self.variables, self.leaf()])} == 0, 0)"
            parts = [f"if ({test}) return total;", statement()]
            return " ".join(self.random.sample(parts, 2))
        if kind == "plain":
            return statement()
        return f"if ({self.condition()}) {{ {statement()} }}" + (f" else {{ {statement()} }}" if kind == "else" else "")

    def loop(self, body):
        index, bound = "ijk"[len(self.indices)], self.random.choice("nm")
        heads = {f"0; @ < {bound}; @++": 12, f"1; @ < {bound}; @++": 3, f"{bound} - 1; @ >= 0; @--": 1.5}
        for outer in self.indices[-1:]:
            heads |= {
                f"0; @ < {outer}; @++": 2,
                f"{outer} + 1; @ < {bound}; @++": 1.5,
                f"0; @ < {bound} - {outer}; @++": 1,
            }
        head = self.pick(heads | {f"0; @ < {bound}; @ += 2": 0.5}).replace("@", index)
        self.indices.append(index)
        variables, stored = len(self.variables), len(self.stored)
        text = f"for ({self.pick({'int': 1, 'long': 1})} {index} = {head}) {{\n{body()}\n}}"
        self.indices.pop()
        del self.variables[variables:], self.stored[stored:]
        return text

    def accumulate(self, name):
        if len(self.indices) < self.depth and self.random.random() < 0.5:
            return self.loop(lambda: self.accumulate(name))
        text = self.guarded(lambda: f"{name} {self.pick({'+=': 5, f'= {name} * 3 -': 1})} {self.expression()};")
        return text + (self.guarded(lambda: self.store(name)) if self.random.random() < 0.2 else "")

    def reduction(self):
        name = f"s{len(self.indices)}"
        text = f"T {name} = {self.pick({'1': 3, self.leaf(): 1})};\n"
        text += self.guarded(lambda: self.loop(lambda: self.accumulate(name))) + "\n"
        self.variables.append(name)
        text += self.guarded(lambda: self.store(name))
        self.variables.pop()
        return "{ " + text + self.pick({"": 6, f"total += {name};": 1, f"total = {name};": 0.3}) + " }"

    def body(self):
        if len(self.indices) == self.depth:
            return self.guarded(self.store) + (self.guarded(self.store) if self.wild() else "")
        parts = [self.guarded(self.store)] if self.random.random() < 0.25 else []
        for _ in range(self.pick({1: 8, 2: 1})):
            parts.append(self.pick({self.reduction: 1, lambda: self.loop(self.body): 1})())
        return "\n".join(parts + ([self.guarded(self.store)] if self.random.random() < 0.15 else []))

    def function(self, name):
        head = f"T {name}(T *A, T *B, T *C, T *D, int n, int m, int w, int shift, long size) {{ T total = 0;"
        return "\n".join([f"#define T {self.type}", head, self.loop(self.body), "return total; }", "#undef T", ""])


def _stating_sizes(text):
    """With the size of each array stated. Written in C, that would not survive clang's optimizer."""
    call = '  call void @llvm.assume(i1 true) [ "dereferenceable"(ptr %{}, i64 %size) ]\n'
    calls = [call.format(array) for array in "ABCD"]
    declaration = "" if "@llvm.assume" in text else "declare void @llvm.assume(i1)\n"
    return re.sub(r"^entry:\n", lambda label: label[0] + "".join(calls), text, flags=re.M) + declaration


def _arguments(seed, dtype, longer):
    """An arena, where the four arrays start in it, and the scalars. `longer` is added to the extent `m`."""
    # Elements from an array's start to the farthest that a subscript reaches, in either direction.
    reach = (2 * _LARGEST + longer + 4) * (_LARGEST + longer + 8)
    rng, generator = random.Random(seed), np.random.default_rng(seed)
    n, m = (rng.choice([rng.randint(0, 9), rng.randint(0, _LARGEST), rng.randint(16, _LARGEST)]) for _ in range(2))
    m += longer
    w = rng.choice([*[max(n, m) + 3] * 4, n + longer * 3 // 4, m, m - 1, 1, rng.randint(0, _LARGEST)])
    starts = [(2 * array + 1) * reach for array in range(4)]
    if rng.random() < 0.2:
        starts[rng.randrange(4)] = starts[rng.randrange(2)] + rng.choice([0, 1, -1, 3, w, n * w])
    arena = generator.integers(1, 200, 9 * reach).astype(dtype)
    if arena.dtype.kind == "f":
        arena = arena / dtype(97) - 1
    for start in starts * rng.choice([0, 1, 4]):
        arena[start + rng.randint(0, rng.choice([n, n * max(w, 1)]))] = 0
    return arena, starts, (n, m, w, rng.randint(0, 3))


def _run(function, arena, starts, scalars):
    arena = arena.copy()
    function.restype = np.ctypeslib.as_ctypes_type(arena.dtype)
    pointers = [ctypes.c_void_p(arena.ctypes.data + start * arena.itemsize) for start in starts]
    arena[0] = function(*pointers, *scalars, ctypes.c_long(arena.nbytes // 9))
    return (np.where(np.isnan(arena), np.nan, arena) if arena.dtype.kind == "f" else arena).tobytes()


def _library(text, level, path):
    subprocess.run([*_CLANG, level, "-shared", "-xir", "-", "-o", path], input=text, text=True, check=True)
    return ctypes.CDLL(path)


def check(seeds, case_count, make_writer=Writer, longer=0):
    """Messages for the kernels that differ, and counts of what was tried."""
    writers = {f"kernel{seed}": make_writer(seed) for seed in seeds}
    sources = {name: writer.function(name) for name, writer in writers.items()}
    command = [*_CLANG, "-O1", "-fno-discard-value-names", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    before = subprocess.run(command, input="".join(sources.values()), text=True, capture_output=True, check=True).stdout
    module = lodestore.parse(_stating_sizes(before))
    report = lodestore.optimize(module)
    counts = collections.Counter(kernels=len(sources))
    counts.update(
        reason for _, reason in {(one.function, one.reason) for one in report.applied if one.pass_name in COUNTED}
    )
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        stock = _library(before, "-O0", Path(folder, "before.so"))
        optimized = _library(str(module), "-O1", Path(folder, "after.so"))
        for seed, (name, writer) in zip(seeds, writers.items(), strict=True):
            for case in range(case_count):
                arguments = _arguments(seed * 1000 + case, _TYPES[writer.type], longer)
                counts["cases"] += 1
                if _run(stock[name], *arguments) != _run(optimized[name], *arguments):
                    failures.append(f"// seed {seed}\n{sources[name]}FAILED case {case}: {arguments[1:]}\n")
                    break
    return failures, counts

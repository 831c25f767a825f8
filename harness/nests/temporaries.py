"""Write random Numba kernels that make slices and temporary arrays in a loop.

Most make an array and read it at once, as people's do. The rest first change its operands, or keep it for the next
iteration, in a list or for the caller, which must stop a pass. Temporaries are indexed only within their length.
"""

import random

from harness.nests.programs import SCALARS, Array, Program

_OPERANDS = ["A[i]", "A[i]", "B[i]", "B[0]", "x", "own[: len(x)]"]
_ODD_OPERANDS = ["A[i, :m]", "B[i, :m]", "x[:m]", "A[:, i]", "B[i, ::-1]", "x[:1]"]
_FORMULAS = ["{0} * 2", "{0} * {1}", "({0} - {1}) ** 2", "np.abs({0} - {1})", "{0} + alpha", "{0} * {1} - {2}"]
_OTHER_ARRAYS = ["np.zeros(3, x.dtype)", "np.full(i + 1, alpha)", "np.ones(i * 20, x.dtype)[:n]", "{0}.copy()", "{0}"]
#: In all of these, `@` is the temporary.
_READS = [
    "total += np.sum(@)",
    "out[i] = @.sum()",
    "out[i] += np.sum(@ * @)",
    "for k in range(len(@)):\n total += @[k] * x[k]",
    "for k in range(len(@)):\n out[k] += @[k]",
    "for k in range(1, len(@)):\n total += @[k] - @[k - 1]",
    "for value in @[::-1]:\n total = total * 0.5 + value",
    "if len(@) > 0:\n total += @[0] - @[-1]",
    "if len(@) > 1:\n total += @[int(@[0] > 0)]",
    "total += np.max(@)",
    "total += dot(@, x, len(@)) if len(@) else 0",
    "B[i, : len(@)] = @",
]
_DISTURBANCES = [
    "A[i, 0] = total",
    "x[i] += 1",
    "out[i] = 1",
    "B[i] = alpha",
    "@[:1] = 3",
    "@ += @",
    "if total > 9:\n continue",
    "if i == m:\n break",
    "total += 1 / x[i]",
    "own[i] = total",
    "own[0] += 1",
    "own = np.full(extent, alpha)",
    "A, B = B, A",
    "total += last.sum()\nlast = @.copy()",
    "total += last.sum()\nlast = np.ascontiguousarray(@)[1:]",
    "kept.append(np.ascontiguousarray(@))",
    "kept[0] = np.ascontiguousarray(@)",
    "if i == m + 1:\n return total, np.ascontiguousarray(@)",
]


def _indented(lines):
    return [f" {line}" for text in lines for line in text.split("\n")]


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = self.random.choices(["float64", "float32", "int32"], [5, 2, 2])[0]
        self.names = []

    def chance(self, probability):
        return self.random.random() < probability

    def array(self):
        operands = _OPERANDS if self.chance(0.7) else _OPERANDS + _ODD_OPERANDS
        formula = self.random.choice(_FORMULAS if self.chance(0.8) else _OTHER_ARRAYS)
        return formula.format(*self.random.choices(operands + self.names * 3, k=3))

    def life(self):
        """The statements that make and use one array."""
        name = f"t{len(self.names)}"
        uses = self.random.choices(_DISTURBANCES, k=self.random.choice([0, 0, 1, 1, 2]))
        uses += self.random.choices(_READS if self.chance(0.6) else _READS[:4], k=self.random.choice([1, 1, 2]))
        if self.chance(0.2):
            self.random.shuffle(uses)
        # What is kept must have the type of `x`, and arithmetic widens integers.
        uses = [use for use in uses if self.dtype == "float64" or not ("last" in use or "ascontiguous" in use)]
        lines = [f"{name} = {self.array()}", *[use.replace("@", name) for use in uses]]
        self.names.append(name)
        return lines

    def program(self):
        body = [line for _ in range(self.random.choice([1, 1, 1, 2])) for line in self.life()]
        if self.chance(0.1):
            body = ["try:", *_indented(body), "except Exception:", " total += 1"]
        if self.chance(0.25):
            body = ["for j in range(m):", *_indented([line.replace("B[i]", "B[j]") for line in body])]
        lines = ["total, last, own = 0.0, x[:1].copy(), np.full(extent, alpha)"]
        has_list = any("kept" in line for line in body)
        lines += ["kept = [last]"] if has_list else []
        lines += ["for i in range(n):", *_indented(body)]
        lines += ["for each in kept:", " total += each.sum()"] if has_list else []
        lines += ["return total, last"]
        source = [f"def kernel(A, B, x, out, order, {', '.join(SCALARS)}):", *_indented(lines), ""]
        layout = self.random.choice("CCCA")
        arrays = [Array(name, self.dtype, 2, layout) for name in "AB"]
        arrays += [Array("x", self.dtype, 1, "C"), Array("out", self.dtype, 1, layout)]
        return Program("\n".join(source), arrays, self.dtype, {}, 2)


def generate(seed):
    return _Writer(seed).program()

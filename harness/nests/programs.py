"""Write a random loop kernel.

Most choices are the ones people make (subscripts that are loop indices, reductions, one output), since
a nest that no pass touches tests nothing. The rest are the ones that must stop a pass.

No subscript is larger in magnitude than `index_bound(extent)`, where `extent` bounds every dimension and
integer argument. That lets `cases` surround each array with enough memory for any access.
"""

import random
from typing import NamedTuple

ELEMENT_TYPES = {"float64": 10, "float32": 5, "int32": 3, "int16": 1, "uint8": 1}
INDICES = "ijkl"
SCALARS = ("n", "m", "shift", "alpha", "extent")

PRELUDE = """\
import math

import numpy as np
from numba.extending import register_jitable


@register_jitable
def mix(a, b):
    return a + b if a < b else a - b


@register_jitable
def dot(a, b, count):
    total = a[0] - a[0]
    for k in range(count):
        total += a[k] * b[k]
    return total

"""


def index_bound(extent):
    return 3 * extent + 8


class Array(NamedTuple):
    name: str
    dtype: str
    rank: int
    layout: str  # Numba's: C, F or A for any strides


class Program(NamedTuple):
    source: str
    arrays: list[Array]  # the first parameters; then come `order`, an array of indices, and SCALARS
    dtype: str
    options: dict
    depth: int


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = self.pick(ELEMENT_TYPES)
        self.is_float = self.dtype.startswith("float")
        self.depth = self.pick({1: 1, 2: 7, 3: 6, 4: 1})
        self.wildness = self.pick({0.0: 4, 0.03: 4, 0.12: 2, 0.35: 1})
        self.arrays = [self.array(name) for name in "ABCD"[: self.pick({1: 1, 2: 3, 3: 4, 4: 2})]]
        self.fresh = [Array("T", self.dtype, min(2, self.rank()), "C")] if self.chance(0.25) else []
        everything = self.fresh + self.arrays
        self.outputs = everything[: self.pick({1: 3, 2: 2})]
        self.inputs = everything[len(self.outputs) :] or everything
        self.lines = []
        self.indent = 1
        self.indices = []  # of the enclosing loops
        self.variables = []  # scalars in scope
        self.stored = []  # (array, subscripts) of the stores in scope, for later accesses to echo

    def chance(self, probability):
        return self.random.random() < probability

    def wild(self, scale=1.0):
        return self.chance(self.wildness * scale)

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def rank(self):
        return min(self.depth + 1, self.pick({1: 4, 2: 7, 3: 1}))

    def array(self, name):
        dtype = self.pick({"float64": 1, "float32": 1, "int32": 1}) if self.is_float and self.wild() else self.dtype
        if name in "AB" and dtype == "int32":
            dtype = self.dtype  # a possible output: storing a large float into an integer is undefined
        rank = self.rank()
        return Array(name, dtype, rank, self.pick({"C": 7, "A": 2, "F": int(rank > 1)}))

    def emit(self, line):
        self.lines.append("    " * self.indent + line)

    def bound(self):
        array = self.random.choice(self.arrays)
        return self.pick({"n": 2, "m": 2, f"{array.name}.shape[{self.random.randrange(array.rank)}]": 4})

    def range(self):
        stop = self.bound()
        forms = {stop: 14, f"1, {stop}": 4, f"1, {stop} - 1": 2, f"{stop} - 1, -1, -1": 1}
        if self.indices:
            outer = self.random.choice(self.indices)
            forms |= {outer: 1, f"{outer} + 1": 1, f"{outer} + 1, {stop}": 1, f"{outer}, {stop}": 1, "3": 0.5}
        if self.wild():
            forms = {f"shift, {stop}": 3, f"0, {stop}, 2": 2, f"{stop}, -2, -3": 1, f"-2, {stop}": 1}
            if self.indices:
                forms[f"order[{outer}], order[{outer} + 1]"] = 1
        return self.pick(forms)

    def subscript(self, index):
        if self.wild():
            other = self.random.choice(self.indices or ["n"])
            forms = [f"{index} + shift", f"{index} - {other}", f"n - 1 - {index}", f"2 * {index}", f"-{index}"]
            return self.random.choice([*forms, f"order[{index}]", f"{index} // 2", "shift", "-1", "0"])
        forms = {index: 16, f"{index} - 1": 1, f"{index} + 1": 1}
        if len(self.indices) > 1:
            forms[f"{index} + {self.random.choice(self.indices)}"] = 1
        return self.pick(forms)

    def subscripts(self, rank, indices):
        chosen = sorted(self.random.sample(indices, min(rank, len(indices))))
        if self.chance(0.25):
            self.random.shuffle(chosen)
        while len(chosen) < rank:
            chosen.insert(self.random.randint(0, len(chosen)), self.random.choice([*indices, "0", "1"]))
        result = [self.subscript(index) for index in chosen]
        if rank == 1 and len(indices) > 1 and self.wild(0.5):
            return [f"{indices[-2]} * 2 + {indices[-1]}"]  # rows that overlap each other
        return result

    def load(self):
        if self.stored and self.chance(0.12 + self.wildness):
            array, subscripts = self.random.choice(self.stored)
            distances = {"": 4, " - 1": 2, " + 1": 1, " - 2": 0.3}
            subscripts = [subscript + self.pick(distances) for subscript in subscripts]
        else:
            array = self.random.choice(self.outputs if self.wild(1.5) else self.inputs)
            subscripts = self.subscripts(array.rank, self.indices)
        return f"{array.name}[{', '.join(subscripts)}]"

    def leaf(self):
        if self.variables and self.chance(0.2):
            return self.random.choice(self.variables)
        if self.chance(0.15):
            return self.random.choice(["alpha", "0.3" if self.is_float else "3", *self.indices[-1:]])
        return self.load()

    def expression(self, size=None):
        size = self.pick({1: 2, 2: 5, 3: 3, 4: 1}) if size is None else size
        if size == 1:
            return self.leaf()
        split = self.random.randint(1, size - 1)
        a, b = self.expression(split), self.expression(size - split)
        forms = {f"({a} + {b})": 5, f"({a} - {b})": 3, f"min({a}, {b})": 0.7, f"max({a}, {b})": 0.7}
        forms |= {f"abs({a} - {b})": 0.5, f"mix({a}, {b})": 0.3, f"({a} if {self.condition()} else {b})": 0.4}
        if self.is_float:
            forms |= {f"({a} * {b})": 6, f"({a} / {b})": 0.8, f"math.sqrt(abs({a}) + {b})": 0.4}
            forms |= {f"({a} - {b}) ** 2": 0.4, f"(math.exp(-abs({a})) + {b})": 0.2, f"(math.tanh({a}) * {b})": 0.1}
        else:
            # Numba's signed arithmetic must not overflow, and its unsigned turns to float beside signed.
            a, b = f"np.int16({a})", f"np.int16({b})"
            forms |= {f"({a} * {b})": 5, f"({a} ^ {b})": 1, f"({a} // {b})": 0.5, f"({a} % {b})": 0.3}
        form = self.pick(forms)
        return form if self.is_float or self.dtype != "uint8" else f"np.int64({form})"

    def condition(self):
        if self.indices and self.chance(0.4):
            index, other = self.random.choice(self.indices), self.random.choice([*self.indices, "m", "shift"])
            return self.random.choice([f"{index} != {other}", f"{index} < {other}", f"{index} % 3 == 0"])
        return f"{self.load()} {self.random.choice('<>')} {self.leaf()}"

    def store(self, value=None):
        array = self.random.choice(self.outputs)
        if self.stored and self.chance(0.4):
            array, subscripts = self.random.choice(self.stored)
        else:
            # Leaving out the innermost index makes a reduction in memory.
            reduces = len(self.indices) > array.rank and self.chance(0.6)
            subscripts = self.subscripts(array.rank, self.indices[:-1] if reduces else self.indices)
        self.stored.append((array, subscripts))
        operator = self.pick({"=": 4, "+=": 5, "-=": 1})
        self.emit(f"{array.name}[{', '.join(subscripts)}] {operator} {value or self.expression()}")

    def block(self, header, body):
        self.emit(header)
        self.indent += 1
        variables, stored = len(self.variables), len(self.stored)
        body()
        del self.variables[variables:], self.stored[stored:]
        self.indent -= 1

    def loop(self, body):
        index = INDICES[len(self.indices)]
        header = f"for {index} in range({self.range()}):"
        self.indices.append(index)
        self.block(header, body)
        self.indices.pop()

    def new_variable(self, value):
        name = f"s{len(self.lines)}"
        self.emit(f"{name} = {value}")
        return name

    def accumulate(self, name):
        if len(self.indices) < self.depth and self.chance(0.6):
            self.loop(lambda: self.accumulate(name))
            return
        value = self.expression()
        forms = {f"{name} += {value}": 10, f"{name} = max({name}, {value})": 1}
        forms |= {f"if {self.condition()}: {name} -= {value}": 1.5}
        if self.is_float:
            forms[f"{name} = {name} * alpha + {value}"] = 1
        self.emit(self.pick(forms))
        if self.chance(0.15):
            self.store(name if self.chance(0.5) else None)
        if self.wild(0.5):
            self.leave()

    def reduction(self):
        zero = f"np.{self.dtype}(0)" if self.is_float else "0"
        name = self.new_variable(self.load() if self.is_float and self.chance(0.25) else zero)
        self.loop(lambda: self.accumulate(name))
        self.variables.append(name)
        self.store(self.pick({name: 4, f"{name} + {self.leaf()}": 2, f"{name} / {self.leaf()}": 3 * self.is_float}))
        if self.chance(0.15):  # carried from one iteration of the loops around to the next
            self.emit(self.pick({f"total += {name}": 2, f"total = max(total, {name})": 1}))

    def recurrence(self):
        """An element from its neighbours, as in a relaxation or a table of subproblems."""
        array = self.random.choice(self.outputs)
        subscripts = (self.indices * 3)[: array.rank] if len(self.indices) < array.rank else self.indices[-array.rank :]
        self.stored.append((array, subscripts))
        distances = {"": 5, " - 1": 4, " + 1": 1}
        near = [f"{array.name}[{', '.join(one + self.pick(distances) for one in subscripts)}]" for _ in range(2)]
        value = f"{self.pick({'max': 1, 'mix': 1})}({near[0]}, {near[1]}) - {self.leaf()}"
        self.emit(f"{array.name}[{', '.join(subscripts)}] = {value if self.is_float else f'np.int16({value})'}")

    def leave(self):
        action = self.pick({"raise ValueError('stop')": 3, "break": 2, "continue": 2, self.result(): 1})
        rare = self.pick({f"{self.load()} == 0": 2, f"{self.random.choice(self.indices)} == m - 2": 2})
        self.emit(f"if {rare if self.chance(0.7) else self.condition()}: {action}")

    def conditional(self):
        self.block(f"if {self.condition()}:", self.statement)
        if self.chance(0.3):
            self.block("else:", self.store)

    def helper_call(self):
        rows = [a.name + ("" if a.rank == 1 else f"[{self.indices[-1]}]") for a in self.arrays if a.rank < 3]
        rows += [f"{a.name}[:, {self.indices[0]}]" for a in self.arrays if a.rank == 2]
        self.store(f"dot({self.random.choice(rows)}, {self.random.choice(rows)}, m)" if rows else None)

    def statement(self):
        if len(self.indices) < self.depth:
            kinds = {lambda: self.loop(self.body): 10, self.conditional: 0.8}
            kinds |= {self.reduction: 9, self.helper_call: 0.4 * self.is_float}
        else:
            kinds = {self.store: 10, self.conditional: 1.2, self.recurrence: 2.5}
        self.pick(kinds)()

    def extra(self):
        if self.wild(1.5):
            self.leave()
        elif self.chance(0.2):
            self.variables.append(self.new_variable(self.expression()))
        elif self.wild():
            self.emit(f"total += {self.expression()}")
        else:
            self.store()

    def body(self):
        if self.chance(0.25):
            self.extra()
        self.statement()
        if self.chance(0.1):
            self.statement()
        if self.chance(0.2):
            self.extra()
        twins = [b.name for b in self.arrays[1:2] if b[1:] == self.arrays[0][1:]]
        if twins and len(self.indices) == 1 and self.chance(0.15):
            self.emit(f"A, {twins[0]} = {twins[0]}, A")

    def result(self):
        return "return " + ", ".join(["total", *(array.name for array in self.fresh)])

    def program(self):
        self.emit("total = 0.0" if self.is_float else "total = 0")
        for array in self.fresh:
            # Negative subscripts wrap, so every access lands inside.
            self.emit(f"T = np.ones(({'3 * extent + 8, ' * array.rank}), np.{array.dtype})")
        for _ in range(self.pick({1: 7, 2: 1})):
            self.loop(self.body)
        self.emit(self.result())
        parameters = ", ".join([*(array.name for array in self.arrays), "order", *SCALARS])
        source = "\n".join([f"def kernel({parameters}):", *self.lines, ""])
        options = {"boundscheck": self.chance(0.06), "error_model": self.pick({"python": 4, "numpy": 1})}
        return Program(source, self.arrays, self.dtype, options, self.depth)


def generate(seed):
    return _Writer(seed).program()

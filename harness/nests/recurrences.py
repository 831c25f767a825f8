"""Write a random two-dimensional recurrence, in Numba or in C.

Neighbours, directions, branches and carried values are random, and so are the margins, which may be too narrow for the
neighbours. Some integers grow past 32 bits on the way. None overflows 64, where the result would be undefined.
"""

import random

from harness.nests.programs import Array, Program

#: Columns for `c_nests.check` to add, since short rows are left to the original loop.
LONGER = 110
_ROWS = ("current", "previous")
_C_TYPES = {
    "int32": "int",
    "int64": "long",
    "float32": "float",
    "float64": "double",
    "int16": "short",
    "uint8": "unsigned char",
}


class _Writer:
    """The subclasses supply the syntax."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = self.pick({"int32": 6, "int64": 3, "float32": 2, "float64": 3, "int16": 0.7, "uint8": 0.7})
        self.is_float = self.dtype.startswith("float")
        self.wildness = self.pick({0.0: 5, 0.05: 3, 0.2: 1})
        self.is_one_row = self.chance(0.3)
        self.is_swapped = self.is_one_row and self.chance(0.6)
        self.tables = "AB"[: self.pick({1: 4, 2: 1})]
        self.down, self.right = (self.pick({1: 4, -1: 1}) for _ in range(2))
        self.variables = self.random.sample(["left", "diagonal"], self.pick({0: 5, 1: 2, 2: 1}))
        self.total = self.pick({"": 4, "max": 1, "min": 0.5, "sum": 1, "rows": 0.5, "record": 2})
        self.large = self.pick({0: 2, 1 << 23: 1, 1 << 25: 1, (1 << 30) - 40: 1, (1 << 31) - 3: 3})

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def chance(self, probability):
        return self.random.random() < probability

    def wild(self):
        return self.chance(self.wildness)

    def at(self, array, up=0, back=0, row="i", column="j"):
        subscripts = [f"{row} + {-up * self.down}", f"{column} + {-back * self.right}"]
        is_flat = array == "D" or (array == "A" and self.is_one_row)
        name = _ROWS[up % 2] if array == "A" and self.is_swapped else array
        return self.element(name, subscripts[is_flat:])

    def neighbour(self):
        if self.wild():
            others = [self.at("A", row="j", column="i"), self.at("A", column="3"), self.at("A", row="3")]
            return self.random.choice([*others, self.at("A", self.random.randint(-3, 3), self.random.randint(-5, 5))])
        places = {(1, 0): 5, (0, 1): 4, (1, 1): 5, (1, -1): 1, (0, 0): 1, (0, -1): 1, (-1, 0): 1, (-1, 1): 0.5}
        places |= {(2, 2): 0.5, (2, -1): 0.2, (0, 2): 0.5, (1, -2): 0.2, (-1, 3): 0.2, (0, 3): 0.2, (-1, -1): 0.3}
        element = self.at(self.random.choice(self.tables), *self.pick(places))
        return self.random.choice(self.variables) if self.variables and self.chance(0.3) else element

    def given(self):
        """What does not depend on the tables."""
        shared, own = self.at("D", back=self.pick({0: 3, 1: 1, -1: 1})), self.at("D", column="i")
        looked_up = self.element("D", [f"({self.integer(self.random.choice([shared, self.at('A', 1)]))} & 7)"])
        forms = {"1": 3, "shift": 2, "alpha": 1, shared: 2, own: 1, self.at("C", back=self.pick({0: 3, 1: 1})): 2}
        forms |= {self.choice(f"{own} < {shared}", "2", "-1"): 3, self.at("C", row="j", column="i"): 0.3, "j": 0.3}
        return self.pick(forms | {"i": 0.2, looked_up: 0.3, str(self.large): 0.5 * bool(self.large)})

    def term(self, neighbour=None):
        neighbour = neighbour or self.neighbour()
        return self.pick({neighbour: 2, f"{neighbour} + {self.given()}": 3, f"{neighbour} - {self.given()}": 1})

    def value(self, array):
        terms = [self.term(self.at(array, 0, 1)), self.term(self.at(array, 1, 0))][self.chance(0.15) :]
        terms += [self.term() for _ in range(self.pick({0: 2, 1: 4, 2: 1}))]
        self.random.shuffle(terms)
        result = terms.pop()
        for term in terms:
            forms = {f"min({result}, {term})": 3, f"max({result}, {term})": 3}
            forms[self.choice(self.condition(), result, term)] = 1
            if self.is_float:
                forms[f"({result} + {term}) * 0.5"] = 3
            elif self.dtype != "int64":
                forms |= {f"({result} - ({term}))": 1, f"(({result}) ^ ({term}))": 0.3, f"({result} + 3 * {term})": 0.3}
                forms[f"abs({result} - ({term}))"] = 0.5
            result = self.pick(forms)
        return f"max({result}, 0)" if self.chance(0.1) else result

    def condition(self):
        forms = {f"{self.at('D', column='i')} < {self.at('D')}": 3, f"{self.term()} >= {self.term()}": 2}
        return self.pick(forms | {"i < j": 0.3, f"{self.at('C')} > 0": 1, "shift > 0": 0.3})

    def assignment(self, array):
        def store():
            return [self.set(self.at(array), self.value(array))]

        kind = self.pick({"plain": 6, "else": 3, "chain": 1, "again": 1, "sometimes": 3 * self.wildness})
        if kind == "plain":
            return store()
        if kind in ("again", "sometimes"):
            return [*(store() if kind == "again" else []), *self.branch(self.condition(), store(), [])]
        other = store() if kind == "else" else self.branch(self.condition(), store(), store())
        return self.branch(self.condition(), store(), other)

    def cell(self):
        lines = [self.set("above", self.at("A", self.is_swapped or not self.is_one_row))]
        for array in self.random.sample(self.tables, len(self.tables)):
            lines += self.assignment(array)
        lines += [self.set(name, self.at("A") if name == "left" else "above") for name in self.variables]
        if self.total in ("max", "min", "sum"):
            form = "total + {}" if self.total == "sum" else self.total + "(total, {})"
            update = [self.set("total", form.format(self.at("A")))]
            lines += self.branch(self.condition(), update, []) if self.chance(0.3) else update
        if self.total == "record":
            test = f"{self.at('A')} {self.pick({'>': 3, '<': 3, '>=': 1})} total"
            values = {"total": self.neighbour() if self.wild() else self.at("A"), "place": self.pick({"j": 2, "i": 1})}
            updates = [self.set(*each) for each in values.items()][: self.pick({1: 1, 2: 3})]
            lines += self.branch(self.pick({test: 3, f"({test}) == 0": 1}), updates, [])
        return lines + ([self.set(self.at(self.random.choice("BC"), 1, 1), "total")] if self.wild() else [])

    def end(self, edge, inwards):
        """A statement at one end of a row, on the column just outside the loop or, wildly, on one inside."""
        column = f"{edge} + {inwards * self.random.randint(0, 5) * self.wild()}"
        element = self.at("A", self.pick({0: 5, 1: 1, -1: 0.5}), column=column)
        forms = {
            self.set(element, f"i + {self.random.choice([0, self.large])}"): 2,
            self.set(self.at("C", column="0"), element): 1,
        }
        lines = [self.pick(forms)]
        return self.random.choice([[], [], [], lines, lines, self.branch("i > 9", lines, [])])

    def nest(self):
        margin = self.pick({3: 5, 1: 2, 0: 0.5})
        edges = [(f"{margin - 1}", 1), (f"m - {margin}", -1)][:: self.right]
        row = [self.set(name, self.at("A", name != "left", column=edges[0][0])) for name in self.variables]
        row += self.end(*edges[0])
        row += self.loop("j", margin, f"m - {margin}", self.right, self.cell())
        row += self.end(*edges[1])
        if self.total == "rows":
            row.append(self.set("total", f"max(total - 1, {self.random.choice([*self.variables, 'above'])})"))
        row += self.swap() if self.is_swapped else []
        starts = [self.set(name, self.at("A", row="0", column="0")) for name in ("total", "above")]
        for place in ("1", "n - 1", "(n >> 1)") if self.large else ():
            for sign in (1, -1):
                element = self.at(self.pick({"A": 3, "C": 1}), row=place, column=f"(m >> 1) + {4 * sign}")
                starts += self.branch("shift > 0", [self.set(element, sign * self.large)], [])
        lines = [*starts, self.set("place", 0), *self.loop("i", 2, "n - 1", self.down, row)]
        if self.is_swapped:
            first = [
                self.set(self.element(name, ["j"]), self.element("A", [f"j + {name == 'current':d}"])) for name in _ROWS
            ]
            last = [self.set(self.element("A", ["j"]), " - ".join(self.element(name, ["j"]) for name in _ROWS))]
            lines = [*self.allocate(), *self.loop("j", 0, "m", 1, first), *lines, *self.loop("j", 0, "m", 1, last)]
        return [*lines, self.set(self.element("D", ["0"]), "place")]


class _NumbaWriter(_Writer):
    def element(self, array, subscripts):
        return f"{array}[{', '.join(subscripts)}]"

    def allocate(self):
        return [f"{name} = np.zeros(3 * extent + 20, A.dtype)" for name in _ROWS]

    def swap(self):
        return ["current, previous = previous, current"]

    def integer(self, value):
        return f"int({value} > 0)" if self.is_float else value

    def choice(self, condition, first, second):
        return f"({first} if {condition} else {second})"

    def set(self, target, value):
        return f"{target} = {value}"

    def branch(self, condition, first, second):
        return [f"if {condition}:", *_indented(first), *(["else:", *_indented(second)] if second else [])]

    def loop(self, index, start, end, step, body):
        bounds = f"{start}, {end}" if step > 0 else f"{end} - 1, {start - 1}, -1"
        return [f"for {index} in range({bounds}):", *_indented(body)]


class CWriter(_Writer):
    """For `c_nests.check`. Integers are computed in 64 bits, as in Numba."""

    def __init__(self, seed):
        super().__init__(seed)
        self.type = _C_TYPES[self.dtype]

    def element(self, array, subscripts):
        return f"(W){array}[({') * w + ('.join(subscripts)})]"

    def allocate(self):
        return ["T one[400] = {0}, other[400] = {0}, *current = one + 20, *previous = other + 20;"]

    def swap(self):
        return ["T *spare = current; current = previous; previous = spare;"]

    def integer(self, value):
        return f"({value} > 0)" if self.is_float else value

    def choice(self, condition, first, second):
        return f"({condition} ? {first} : {second})"

    def set(self, target, value):
        return f"{target.removeprefix('(W)')} = {value};"

    def branch(self, condition, first, second):
        return [f"if ({condition}) {{", *_indented(first), "} else {", *_indented(second), "}"]

    def loop(self, index, start, end, step, body):
        head = f"{start}; @ < {end}; @++" if step > 0 else f"{end} - 1; @ >= {start}; @--"
        return [f"for ({self.pick({'int': 1, 'long': 1})} @ = {head}) {{".replace("@", index), *_indented(body), "}"]

    def function(self, name):
        macros = {
            "T": self.type,
            "W": self.type if self.is_float else "long",
            "min(a, b)": "({ W x_ = (a), y_ = (b); y_ < x_ ? y_ : x_; })",
            "max(a, b)": "({ W x_ = (a), y_ = (b); y_ > x_ ? y_ : x_; })",
            "abs(a)": "__builtin_labs(a)",
        }
        lines = [f"#undef {macro.split('(')[0]}\n#define {macro} {text}" for macro, text in macros.items()]
        lines.append(f"T {name}(T *A, T *B, T *C, T *D, int n, int m, int w, int shift, long size) {{")
        lines.append(f"long place; W total, alpha = shift - 2; {self.pick({'T': 1, 'W': 1})} above, left, diagonal;")
        return "\n".join([*lines, *self.nest(), "return total; }", ""])


def _indented(lines):
    return ["    " + line for line in lines]


def generate(seed):
    writer = _NumbaWriter(seed)
    given = writer.pick({writer.dtype: 3, "uint8": 1, "int32": 1})
    layout = writer.pick({"C": 5, "A": 1})
    arrays = [
        Array("A", writer.dtype, 1 if writer.is_one_row else 2, layout),
        Array("B", writer.dtype, 2, "C"),
        Array("C", writer.dtype, 2, "C"),
        Array("D", given, 1, "C"),
    ]
    lines = ["def kernel(A, B, C, D, order, n, m, shift, alpha, extent):", *_indented([*writer.nest(), "return total"])]
    # The depth of a single loop, for its long rows.
    return Program("\n".join([*lines, ""]), arrays, writer.dtype, {}, 1)

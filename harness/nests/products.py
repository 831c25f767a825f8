"""Write random matrix products and their relatives, in Python and in C, and single loops with much arithmetic.

These are what gets interchanged, distributed and tiled. The loops come in any order, with other work before and
after them, and now and then something that must stop a pass: a triangle, an operand that is also written, an exit.
"""

import random
import re

from harness.nests.programs import SCALARS, Array, Program

_C_TYPES = {"float64": "double", "float32": "float", "int32": "unsigned"}


class Writer:
    """A statement is a line of Python, or `(header, statements)`: a condition, or `(index, start, stop, step)`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = self.random.choices(list(_C_TYPES), [6, 3, 1])[0]
        self.type = _C_TYPES[self.dtype]
        self.is_float = self.dtype != "int32"
        self.wildness = self.random.choice([0, 0, 0.04, 0.15])
        shapes = {self.perfect: 4, self.summed: 4, self.nearest: 1, self.by_columns: 1, self.single: 3}
        self.depth = 3
        self.statements = self.random.choices(list(shapes), list(shapes.values()))[0]()
        if self.chance(0.15):
            self.statements = [(("t", 0, 2, 1), self.statements)]

    def chance(self, probability):
        return self.random.random() < probability

    def wild(self):
        return self.chance(self.wildness)

    def loop(self, index, statements, outer=""):
        start, stop = self.random.choice([0, 0, 0, 1]), self.random.choice("nnm")
        if outer and self.wild():
            start, stop = self.random.choice([(outer, stop), (0, f"{outer} + 1"), (outer, f"{outer} + 4")])
        return (index, start, stop, self.random.choice([-1, 2]) if self.wild() else 1), statements

    def element(self, array, first, second, turns=0.0):
        subscripts = [second, first] if self.chance(turns) else [first, second]
        if self.wild():
            subscripts[self.random.randrange(2)] += self.random.choice([" + 1", " - 1", " + shift", f" + {first}"])
        return f"{self.random.choice('AB') if self.wild() else array}[{', '.join(subscripts)}]"

    def term(self):
        left, right = self.element("C", "i", "k", 0.15), self.element(self.random.choice("DDC"), "k", "j", 0.3)
        forms = [f"{left} * {right}"] * 3 + [f"3 * {left} * {right}", f"({left} - {right}) * ({left} - {right})"]
        forms += [f"{left} * ({right} - D[0, j]) + {self.element('C', 'j', 'k')}"]
        form = self.random.choice(forms + [f"{left} / {right}"] * (self.is_float and self.wild()))
        return form if self.is_float else f"({form} & 255)"

    def sometimes(self, statement):
        conditions = ["i != j", "shift > 0", "C[i, 0] > D[0, j]", "j > 2"]
        return (self.random.choice(conditions), [statement]) if self.chance(0.05 + self.wildness) else statement

    def beside(self):
        """Other work in the loop of rows."""
        norm = ["r = 0", self.loop("k", ["r += C[i, k]"]), self.random.choice(["B[i, 0] += r", "total += r"])]
        scale = [self.loop("j", [f"{self.element('A', 'i', 'j')} *= 3"])]
        choices = [scale, norm, ["r = B[i, 0]", "B[i, 0] = C[i, 1]"], ["r = C[i, 2]"], ["total += A[i, 1]"]]
        return self.random.choice(choices) if self.chance(0.45) else []

    def perfect(self):
        outer, middle, inner = self.random.choice(["ikj", "ikj", "kij", "kji", "jki", "ijk", "jik"])
        operator = "=" if self.wild() else "+="
        body = [self.sometimes(f"{self.element('A', 'i', 'j')} {operator} {self.term()}")]
        body += [f"{self.element('B', 'i', 'j')} -= {self.term()}"] if self.chance(0.15) else []
        nest = [self.loop(middle, [self.loop(inner, body, self.random.choice([outer, middle]))], outer)]
        return [self.loop(outer, [*self.beside(), *nest, *self.beside()] if outer == "i" else nest)]

    def sums(self):
        loops = [self.loop("k", [self.sometimes(f"s += {self.term()}")], self.random.choice("ij"))]
        return [self.random.choice(["s = 0", "s = 0", "s = A[i, j]"]), *loops, *loops * self.chance(0.1)]

    def summed(self):
        result = self.random.choice(["s", "s", "s * r", "s + r"])
        store = self.sometimes(f"{self.element('A', 'i', 'j', 0.1)} {self.random.choice(['=', '+='])} {result}")
        columns = self.loop("j", [*self.sums(), store], "i")
        columns = ("shift < 2", [columns]) if self.chance(0.1) else columns
        return [self.loop("i", ["r = 1", *self.beside(), columns, *self.beside()])]

    def nearest(self):
        search = self.loop("j", [*self.sums(), ("s < r", ["r = s", *["A[0, i] = j"] * self.chance(0.5)])], "i")
        return [self.loop("i", ["r = 99", search, self.random.choice(["B[0, i] = r", "total += r"])])]

    def by_columns(self):
        self.depth = 2
        near = self.element(self.random.choice("CCA"), f"i + {self.random.randint(0, 1)}", "j + 1")
        value = f"{self.element('C', 'i', 'j')} + {near}"
        store = self.random.choice([f"{self.element('A', 'i', 'j')} = {value}", "A[0, i] += C[i, j] * D[0, j]"])
        return [self.loop("j", [self.loop("i", [self.sometimes(store)], "j")])]

    def single(self):
        self.depth = 2

        def heavy():
            a, b, c = (self.element(self.random.choice("CCDA"), "i", self.random.choice(["j", "j + 1"])) for _ in "abc")
            forms = [f"{a} / {b}", f"({a} - {b}) / ({c} + 2)", f"sqrt({a} * {a} + {b} * {b})", f"{a} / ({b} + total)"]
            return self.random.choice(forms) if self.is_float else f"(({a} + {b}) & 255)"

        def statement():
            target = self.element(self.random.choice("AB"), "i", "j + 1")
            forms = [f"{target} = {heavy()}", f"{target} += {heavy()}", f"total += {heavy()}", f"{target} = total"]
            forms += [f"{target} = A[i, j] + {heavy()}", f"A[i, j // 2] += {heavy()}", f"{target} = C[i, j]"]
            forms += [(f"{heavy()} > total", [f"total = {heavy()}"]), (f"{target} == 0", ["return total"])]
            return self.sometimes(self.random.choice([*forms, ("total > 9", ["return total"])]))

        columns = self.loop("j", [statement() for _ in range(self.random.randint(1, 4))])
        return ["i = shift", columns] if self.chance(0.5) else [self.loop("i", [columns])]

    def _python(self, statements, indent):
        for statement in statements:
            if isinstance(statement, str):
                yield indent + re.sub(r"^(\w+ = )(\d+)$", rf"\1np.{self.dtype}(\2)", statement)
                continue
            header, inside = statement
            if isinstance(header, str):
                yield f"{indent}if {header}:"
            else:
                index, start, stop, step = header
                bounds = f"{start}, {stop}, {step}" if step > 0 else f"{stop} - 1, {start} - 1, -1"
                yield f"{indent}for {index} in range({bounds}):"
            yield from self._python(inside, indent + " ")

    def program(self):
        lines = [
            f"def kernel(A, B, C, D, order, {', '.join(SCALARS)}):",
            *self._python(["total = 0", *self.statements], " "),
        ]
        source = "\n".join([*lines, " return total", ""]).replace("sqrt", "math.sqrt")
        arrays = [Array(name, self.dtype, 2, self.random.choice("CCCCCCCCAF")) for name in "ABCD"]
        return Program(source, arrays, self.dtype, {"error_model": self.random.choice(["python", "numpy"])}, self.depth)

    def _c(self, statements, counter):
        for statement in statements:
            if isinstance(statement, str):
                yield statement + ";"
                continue
            header, inside = statement
            if isinstance(header, str):
                yield f"if ({header}) {{"
            else:
                index, start, stop, step = header
                bounds = f"{start}; {index} < {stop}" if step > 0 else f"{stop} - 1; {index} >= {start}"
                yield f"for ({counter} {index} = {bounds}; {index} += {step}) {{"
            yield from [*self._c(inside, counter), "}"]

    def function(self, name):
        """With the parameters that `c_nests` passes."""
        head = f"T {name}(T *A, T *B, T *C, T *D, int n, int m, int w, int shift, long size) {{ T r, s, total = 0;"
        body = "\n".join(self._c(self.statements, self.random.choice(["int", "long"])))
        body = re.sub(r"\[([^,]*), ([^\]]*)\]", r"[(\1) * w + (\2)]", body).replace("//", "/")
        text = f"{head} int i;\n{body.replace('sqrt', '__builtin_sqrt')}\nreturn total; }}\n"
        return re.sub(r"\bT\b", self.type, text)


def generate(seed):
    return Writer(seed).program()

"""Write random stencils, in Python and in C: a few sweeps over the same arrays, often in a time loop.

Each sweep has its own margins and neighbours. Most read other arrays than they write, as people's do; the rest work
in place, run backwards, skip rows or walk down columns, which must stop a pass or change what it tests.
"""

import random
from typing import NamedTuple
from unittest import mock

from harness.nests.programs import SCALARS, Array, Program
from lodestore.rewrite import turns

_C_TYPES = {"float64": "double", "float32": "float", "int32": "unsigned", "uint8": "unsigned char"}
_NAMES = "ABCD"


def short_turns():
    """While this is in force, fused sweeps take turns even on the small arrays of a test."""
    return mock.patch.multiple(turns, TURN_BYTES=64, CACHED_BYTES=256)


class Element(NamedTuple):
    array: str
    subscripts: list[str]


class Sweep(NamedTuple):
    #: Outermost first: the index, the margins at both ends, and the step.
    loops: list[tuple[str, int, int, int]]
    #: Each is a target, and a format with the elements that fill it.
    statements: list[tuple[Element, str, list[Element]]]


class Writer:
    def __init__(self, seed, ranks=(1, 2, 2)):
        self.random = random.Random(seed)
        self.dtype = self.random.choices(list(_C_TYPES), [6, 3, 1, 1])[0]
        self.type = _C_TYPES[self.dtype]
        self.indices = "ijk"[: self.random.choice(ranks)]
        self.names = _NAMES[: self.random.choice([2, 2, 3, 4])]
        self.wildness = self.random.choice([0, 0, 0.03, 0.15])
        self.steps = self.random.choice([None, "2 + shift"])
        self.sweeps = [self.sweep(number) for number in range(self.random.choice([1, 2, 2, 2, 3, 4]))]

    def wild(self):
        return self.random.random() < self.wildness

    def element(self, array, offsets):
        subscripts = [f"{index} + {offset}" for index, offset in zip(self.indices, offsets, strict=True)]
        if self.wild():
            subscripts[0] = self.random.choice(["1", "shift", "2 * i", "n - i", "i + shift", self.indices[-1]])
        return Element(array, subscripts[::-1] if self.wild() else subscripts)

    def statement(self, target, radius):
        others = [name for name in self.names if name != target or self.wild()]
        source, centre, elements = self.random.choice(others), [0] * len(self.indices), []
        for _ in range(self.random.choice([1, 2, 3, 4, 5, 5, 7, 9])):
            offsets = [self.random.randint(-radius, radius) * (self.random.random() < 0.4) for _ in centre]
            offsets[-1] = self.random.randint(-radius, radius)
            elements.append(self.element(source if self.random.random() < 0.9 else self.random.choice(others), offsets))
        elements += [self.element(target, centre)] if self.random.random() < 0.3 else []
        form = "{}" + "".join(self.random.choice([" + {}", " + {}", " - {}", " - 2 * {}"]) for _ in elements[1:])
        scale = self.random.choice(["0.3 * ", "0.25 * ", ""]) if "float" in self.dtype else ""
        place = [self.random.randint(-radius, radius) if self.wild() else 0 for _ in centre]
        return self.element(target, place), f"{scale}({form})", elements

    def sweep(self, number):
        radius = self.random.choice([0, 1, 1, 1, 1, 2, 2, 4])
        loops = []
        for index in self.indices:
            low, high = (0 if self.wild() else radius + (self.random.random() < 0.2) for _ in range(2))
            loops.append((index, low, high, self.random.choice([-1, 2]) if self.wild() else 1))
        targets = [self.names[(number + 1) % len(self.names)]]
        targets += [self.random.choice(self.names)] if self.random.random() < 0.15 else []
        return Sweep(loops[::-1] if self.wild() else loops, [self.statement(one, radius) for one in targets])

    def _statements(self, sweep, spell):
        return [
            f"{spell(target)} = {form.format(*map(spell, elements))}" for target, form, elements in sweep.statements
        ]

    def program(self):
        def spell(element):
            return f"{element.array}[{', '.join(element.subscripts)}]"

        lines = [f"def kernel({', '.join([*self.names, 'order', *SCALARS])}):"]
        lines += [f" for t in range({self.steps}):"] if self.steps else []
        for sweep in self.sweeps:
            for depth, (index, low, high, step) in enumerate(sweep.loops):
                end = f"A.shape[{self.indices.index(index)}] - {high}"
                bounds = f"{low}, {end}, {step}" if step > 0 else f"{end} - 1, {low - 1}, -1"
                lines.append(f"{' ' * (depth + 2)}for {index} in range({bounds}):")
            lines += [" " * (len(sweep.loops) + 2) + text for text in self._statements(sweep, spell)]
        if self.steps and self.random.random() < 0.2:
            lines.append("  A, B = B, A")
        arrays = [Array(name, self.dtype, len(self.indices), "C") for name in self.names]
        source = "\n".join([*lines, f"{' ' if self.steps else '  '}return 0", ""])
        return Program(source, arrays, self.dtype, {}, len(self.indices))

    def function(self, name):
        """With the parameters that `c_nests` passes."""

        def spell(element):
            return f"{element.array}[({') * w + ('.join(element.subscripts)})]"

        lines = [f"{self.type} {name}({', '.join(f'{self.type} *{one}' for one in _NAMES)}, int n, int m, int w,"]
        lines.append(f"int shift, long size) {{ for (int t = 0; t < {self.steps or 1}; t++) {{")
        counter = self.random.choice(["int", "long"])
        for sweep in self.sweeps:
            for index, low, high, step in sweep.loops:
                end = f"{'m' if index == self.indices[-1] else 'n'} - {high}"
                bounds = f"{low}; {index} < {end}" if step > 0 else f"{end} - 1; {index} >= {low}"
                lines.append(f"for ({counter} {index} = {bounds}; {index} += {step})")
            lines.append(f"{{ {'; '.join(self._statements(sweep, spell))}; }}")
        return "\n".join([*lines, "} return 0; }", ""])


def generate(seed):
    return Writer(seed, ranks=(1, 2, 2, 2, 3)).program()

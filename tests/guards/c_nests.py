"""Seeded C loop nests and CUDA kernels over arrays that lie close together, run before and after some passes.

The interpreter stops at a false alias scope or a false `!invariant.load`, so a guard that is wrong by one element
fails even where the results agree.
"""

import collections
import random

import numpy as np

import lodestore
from harness.machine.interpreter import Interpreter, difference
from harness.machine.values import Fault
from tests.support import optimized, run_tool

PARAMETERS = "unsigned *a, unsigned *b, unsigned *c, unsigned char *d, {0} n, {0} m, {0} s, {0} o"
PRELUDE = """
#define WRAP(i, n) ((i) < 0 ? (i) + (n) : (i))
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define R(name) __nvvm_read_ptx_sreg_##name()
"""
CUDA = "-x cuda -nocudainc -nocudalib --cuda-device-only --offload-arch=sm_90"
CPU = ["-x c --target=x86_64-linux -mavx2", "-x c --target=i386-linux -msse2", "-x c --target=aarch64-linux -fwrapv"]
CLEAN_UP = [
    "-passes=sroa,instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate),simplifycfg",
    "-O1",
    "-O2 -vectorize-loops=false -vectorize-slp=false",
]
PASSES = "form-selects,early-cse,version-kernels,version-loops,promote-scalars,split-loops,separate-rows,early-cse"
#: The blocks through which the faster copies are entered.
COPIES = ("guarded", "interior", "piece.end", "rows.apart")


class _Writer:
    def __init__(self, seed, is_kernel):
        self.random = random.Random(seed)
        self.is_kernel = is_kernel
        self.type = self.pick("int", "int", "long")
        self.loops = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def index(self, names):
        x, y = self.pick(*names[-2:], *names, "0"), self.pick(*names, "1", "o")
        return self.pick(
            *[x, x, x, y, f"{x} * m + {y}", f"{y} * m + {x}", f"{x} * s + {y}", f"{x} + {y}", f"{x} - {y}"],
            *[f"{x} + 1", f"{x} - 1", f"2 * {x} + o", f"n - {x}", f"-{x} * s", f"{x} / 2", f"{x} * {y}"],
            *[
                f"WRAP({x} + o, n)",
                f"WRAP({x} + {y} - 1, m)",
                f"WRAP({x} * m - {y}, n)",
                f"WRAP({x}, n) * m + WRAP({y} - 1, m)",
                f"MIN({x} + 1, m)",
                f"MAX({x} - o, 0)",
            ],
            *[f"(d[{x}] & 3)", f"(signed char)({x} * 50) / 16", f"(int)(unsigned)({x} + o)", f"({x} & 3)"],
            *[f"({x} + {y}) % (m | 1)", f"MIN(MAX({x} + {y} - 1, 0), n - 1)", f"({x} ? {x} - 1 : n)"],
        )

    def place(self, names, arrays="abc"):
        return f"{self.pick(*arrays)}[{self.index(names)}]"

    def loop(self, names):
        self.loops += 1
        i, outer = f"i{self.loops}", self.pick(*names[-1:], "1")
        low = self.pick("0", "0", "0", "1", outer, f"{outer} + 1", "o")
        high = self.pick("n", "n", "m", "m", "n - 1", outer, "3", f"MIN({outer} + 2, m)", "n + o")
        head = self.pick(
            *[f"{i} = {low}; {i} < {high}; {i}++"] * 4,
            f"{i} = {low}; {i} <= {high}; {i} += {self.pick('2', '3', '(s & 3) + 1')}",
            f"{i} = 0; d[{i}] & 3; {i}++",  # has no count, so guards go inside it
            f"{i} = {high} - 1; {i} >= {low}; {i}--",
        )
        return f"for ({self.pick(self.type, self.type, 'long')} {head}) {{\n{self.body([*names, i])}}}\n"

    def body(self, names):
        return "".join(self.statement(names) for _ in range(self.pick(1, 1, 2, 3)))

    def statement(self, names):
        roll = self.random.random()
        if self.loops < 4 and len(names) < 3 and roll < 0.45:
            return self.loop(names)
        if len(names) > 1 and not self.is_kernel and roll < 0.6:
            return self.row_update(names[-1], names[-2], self.pick(*names[:-1], "0", f"{names[-2]} - 1"))
        reads = "ab" if self.is_kernel else "abc"
        value = f"{self.place(names, reads)} {self.pick('+ 1', '* 3', '^ ' + self.place(names, reads))}"
        target = self.place(self.pick(names, names[:-1]), "c" if self.is_kernel else "aac")
        if self.random.random() < 0.1:
            target = f"d[{self.index(names)}]"
        line = f"{target} {self.pick('+=', '+=', '=')} {value};\n"
        x = self.pick(*names)
        test = self.pick(
            f"{x} < m",
            f"{x} != {names[0]}",
            f"{x} >= o",
            f"{self.place(names, reads)} & 1",
            "s > 1",
            f"{x} > 0 && {x} != n - 1",
            f"{x} + {names[-1]} >= 2 && {x} - o < m",
        )
        if roll > 0.93:
            return f"if ({self.place(names, reads)} % 11 == 0) {self.pick('return', 'return', 'goto end')};\n{line}"
        if roll > 0.89:
            return f"if (__builtin_expect(!({test}), 0)) return;\n{line}"
        return f"if ({test}) {line}" if roll > 0.75 else line

    def row_update(self, j, i, k):
        """As in elimination and shortest paths."""
        shift = self.pick("", "", " + 1", " - 1", " + o")
        return f"a[{i} * m + {j}] += {self.pick(f'a[{i} * m + {k}]', '3')} * a[{k} * m + {j}{shift}];\n"

    def function(self, name):
        head = f"void {name}({PARAMETERS.format(self.type)}) {{\n{{\n"
        if not self.is_kernel:
            return f"{head}{self.loop([])}{self.pick('', '', self.loop([]))}}}\nend: c[1]++;\n}}\n"
        start = f"int t = {self.pick('R(ctaid_x) * R(ntid_x) + R(tid_x)', 'R(tid_x)', 'R(ctaid_x) + 2 * R(tid_y)')};\n"
        start += self.pick("if (t >= n) return;\n", "if (t < 1 || t >= m) return;\n", "")
        return f'extern "C" __attribute__((global)) {head}{start}{self.loop(["t"])}{self.body(["t"])}}}\nend:;\n}}\n'


def _arguments(generator):
    words = np.random.default_rng(generator.getrandbits(32)).integers(0, 1 << 32, 1024, np.uint32)
    spread = generator.choice([2, 8, 24, 250])
    starts = [512 + generator.randint(-spread, spread) for _ in range(4)]
    sizes = [generator.choice([0, 1, 2, 2, 3, 3, 4, 5, 9]) for _ in range(2)]
    if generator.random() < 0.3:
        sizes[1] = sizes[0]
    others = [generator.choice([-2, -1, 0, 0, 1, 1, 2, 4]) for _ in range(2)]
    return [*[words[start:] for start in starts[:3]], words.view(np.uint8)[4 * starts[3] + 1 :], *sizes, *others]


def check(seed, is_kernel, functions=8, cases=12):
    """Counts of what was rewritten and run. Raises AssertionError, with the source, at the first difference."""
    sources = [_Writer(seed * 1000 + number, is_kernel).function(f"f{number}") for number in range(functions)]
    flags = f"{CUDA if is_kernel else CPU[seed // 3 % 3]} -O2 -Xclang -disable-llvm-passes -w -S -emit-llvm -o - -"
    raw = run_tool("clang-22", *flags.split(), stdin=PRELUDE + "".join(sources))
    before = run_tool("opt-22", "-S", *CLEAN_UP[seed % 3].split(), stdin=raw)
    after, report = optimized(before, PASSES)
    counts = collections.Counter(remark.reason for remark in report.remarks if remark.applied)
    machines = [Interpreter(lodestore.parse(text)) for text in (before, after)]
    launch = [(2, 1, 1), (2, 2, 1)] if is_kernel else []
    generator = random.Random(seed)
    for number, source in enumerate(sources):
        for _ in range(cases):
            arguments, runs = _arguments(generator), []
            try:
                for machine in machines:
                    runs.append(machine.run(machine.module.function(f"f{number}"), arguments, *launch))
                problem = difference(*runs)
            except Fault as fault:
                problem = str(fault) if runs else None
            assert problem is None, f"seed {seed}, f{number}, {arguments[4:]}: {problem}\n{source}"
            if len(runs) == 2:
                counts["runs"] += 1
                counts.update(
                    {f"ran {block.name}" for block, n in runs[1].blocks.items() if n and block.name in COPIES}
                )
    return counts

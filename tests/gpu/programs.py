"""Seeded CUDA programs that pass pointers of every space around: through calls, tables, structs and integers.

`python -m tests.gpu.programs FIRST COUNT` checks more of them than the tests do.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import lodestore
from benchmarks.gpu import builds
from harness.gpu import Fault, Unsupported, launch
from tests.support import optimized

_HEAD = f"""#include "{builds.KERNELS / "prelude.h"}"
struct Pair {{ int *a; int n; int *b; }};
struct Box {{ Pair pair; int *table[2]; Pair *link; }};
union Bits {{ int *pointer; uptr word; unsigned half[2]; }};
struct Base {{ virtual __device__ int *get(int *p) {{ return p; }} }};
struct Holder : Base {{ int *held; __device__ int *get(int *) override {{ return held; }} }};
extern __shared__ int dynamic[];
__shared__ int s0[96], s1[96], *shared_table[4];
__shared__ Pair shared_pair;
__device__ int d0[96], *device_table[2];
__constant__ int c0[96] = {{3, 1, 4, 1, 5, 9, 2, 6}};
DEV_ void copy_bytes(void *to, const void *from, int n) {{ while (n--) ((char *)to)[n] = ((const char *)from)[n]; }}
DEV_ int *by_halves(int *p) {{ Bits a{{p}}, b; b.half[0] = a.half[0]; b.half[1] = a.half[1]; return b.pointer; }}
"""
_PARAMETERS = "int *p0, int *p1, Pair v, Pair &r, int **pp, unsigned &h, int depth"
_OPTIONS = ("-O3", "-O1", "-O2 -fno-unroll-loops -g", "-O3 -Xclang -disable-llvm-passes")


class _Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        #: Constant memory takes part only in programs that write through no pointer.
        self.writes = self.random.random() < 0.75
        self.rarity = self.pick([0, 0.05, 0.3])
        self.callees: list[tuple[str, str]] = []
        self.sources: list[str] = []
        self.places: list[str] = []
        self.pairs: list[str] = []

    def some(self, choices: list[str], least: int = 1) -> list[str]:
        return self.random.sample(choices, self.random.randint(least, min(len(choices), least + 2)))

    def bit(self) -> str:
        return f"(h >> {self.random.randrange(12)} & 1)"

    def place(self) -> str:
        return self.pick(self.places).replace("?", self.pick(["0", "1", self.bit()]))

    def call(self, result: str, depth: int) -> str:
        names = [name for name, gives in self.callees if gives == result]
        if not names:
            return ""
        callee = self.pick(names)
        if self.random.random() < 0.1 + self.rarity:
            callee = f"({self.bit()} ? {callee} : {self.pick(names)})"
        pointers = f"{self.pointer(depth + 1)}, {self.pointer(depth + 1)}"
        return f"{callee}({pointers}, {self.pick(self.pairs)}, {self.pick(self.pairs)}, &{self.place()}, h, depth - 1)"

    def pointer(self, depth: int = 0) -> str:
        if depth > 1 or self.random.random() < 0.55:
            return self.place() if self.random.random() < 0.7 else self.pick(self.sources)
        p, q = self.pointer(depth + 1), self.pointer(depth + 1)
        if self.random.random() < self.rarity:
            return self.pick(
                [
                    f"by_halves({p})",
                    f"(int *)((uptr){p} ^ (uptr){q} ^ (uptr){q})",
                    f"(int *)((uptr){p} + ((uptr){q} - (uptr){p}))",
                    f"(int *)((uptr){p} / 4 * 4)",
                    f"(int *)(((uptr){p} | 1) - 1)",
                    f"__atomic_exchange_n(&shared_table[{self.bit()}], {p}, __ATOMIC_RELAXED)",
                    f"(holder.held = {p}, ({self.bit()} ? &base : &holder)->get({q}))",
                    f"({{ int *maybe = {self.bit()} ? nullptr : {p}; maybe ? maybe : {q}; }})",
                ]
            )
        forms = [f"({self.bit()} ? {p} : {q})", f"({p} + {self.bit()})", f"(int *)(((uptr){p} + 3) & ~(uptr)3)"]
        return self.pick([*forms, *[self.call("int *", depth) or p] * 2])

    def use(self, pointer: str, index: str) -> str:
        forms = [f"h = h * 31 + {pointer}[{index}];", f"h += ((volatile int *){pointer})[{index}];"]
        if self.writes:
            forms += [f"{pointer}[{index}] ^= h & 255;", f"__builtin_memmove({pointer} + 1, {self.place()}, 12);"]
        return self.pick(forms)

    def statement(self, depth: int = 0) -> str:
        pair, other = self.pick(self.pairs), self.pick(self.pairs)
        kind = self.random.randrange(12 if depth < 2 else 9)
        if kind < 3:
            return f"{{ int *t = {self.pointer()}; {self.place()} = t; }}"
        if kind < 6:
            return f"{{ int *t = {self.pointer()}; {self.use('t', 'h & 3')} }}"
        if kind == 6:
            if self.random.random() < self.rarity:
                return f"copy_bytes(&{pair}, &{other}, sizeof(Pair));"
            return f"{pair} = {self.pick([other, self.call('Pair', 1) or other])};"
        if kind == 7:
            return f"h += {self.place()} == {self.pointer(1)};"
        if kind == 8:
            return f"{self.call('int *', 0)};"
        body = " ".join(self.statement(depth + 1) for _ in range(self.random.randrange(3)))
        if kind == 9:
            return f"if {self.bit()} {{ {body} }} else {{ {self.statement(depth + 1)} }}"
        step = self.pick(["i++", "i++, w++"])
        loop = f"for (int i = 0, n = h & 3; i < n; {step}) {{ {self.use('w', 'i')} {body} }}"
        return f"{{ int *w = {self.pointer()}; {loop} }}"

    def body(self, most: int) -> str:
        return "\n  ".join(self.statement() for _ in range(self.random.randint(1, most)))

    def function(self, name: str, everywhere: list[str]) -> str:
        result = self.pick(["int *", "int *", "Pair"])
        self.sources = ["p0", "p1", *self.some([*everywhere, "p0", "p1"])]
        self.places = ["p0", "p1", *self.some(["v.a", "v.b", "r.a", "r.b", "pp[0]", "shared_table[?]"])]
        self.pairs = ["v", "r"]
        if self.random.random() < 0.3:
            self.callees.append((name, result))
        body = self.body(4)
        value, plain = (self.pointer(), "p0") if result == "int *" else (f"{{{self.pointer()}, 1, p1}}", "v")
        self.callees.append((name, result))
        linkage = self.pick(["static NOINLINE", "static NOINLINE", "NOINLINE", "inline NOINLINE", "static __device__"])
        start = f"Base base; Holder holder;\n  if (depth < 0) return {plain};"
        return f"{linkage} {result} {name}({_PARAMETERS}) {{\n  {start}\n  {body}\n  return {value};\n}}\n"

    def program(self) -> str:
        everywhere = self.some(["s0", "s1", "dynamic", "d0", *["((int *)c0)"] * (2 * (not self.writes))])
        functions = [self.function(f"f{number}", everywhere) for number in range(self.random.randrange(4))]
        self.sources = [*everywhere, *self.some(["g0", "g1", "l0", "l1", "given.a", "((int *)word)"])]
        self.pairs = ["pair", *self.some(["box.pair", "(*box.link)", "shared_pair", "given", "pairs[0]"])]
        tables = ["table[?]", "box.table[?]", "shared_table[?]", "device_table[?]", "host_table[?]", "bits.pointer"]
        self.places = ["p0", "p1", *self.some(tables), *[f"{pair}.{self.pick('ab')}" for pair in self.pairs]]
        first = [self.pick(self.sources) for _ in range(16)]
        final = " ".join(self.use(self.place(), "0") for _ in range(4))
        return f"""{_HEAD}{"".join(functions)}
KERNEL k(int *g0, int *g1, int **host_table, Pair *pairs, Pair given, uptr word, int *out, unsigned h, int depth) {{
  int l0[96], l1[96];
  for (int i = 0; i < 24 * depth; i++) l0[i] = i, l1[i] = 2 * i, s0[i] = 3 * i, s1[i] = 5 * i, dynamic[i] = 7 * i;
  int *p0 = {first[0]}, *p1 = {first[1]}, *table[2];
  table[0] = {first[2]}; table[1] = {first[3]};
  shared_table[0] = {first[4]}; shared_table[1] = {first[5]}; device_table[0] = device_table[1] = g1;
  Pair pair; pair.a = {first[6]}; pair.n = 0; pair.b = {first[7]};
  shared_pair.a = {first[8]}; shared_pair.n = 0; shared_pair.b = {first[9]};
  Box box; box.pair = pair; box.table[0] = {first[10]}; box.table[1] = {first[11]};
  box.link = {self.pick(["&pair", "&shared_pair", "pairs"])};
  Bits bits; bits.word = (uptr){first[12]};
  Base base; Holder holder;
  {self.body(10)}
  {final}
  *out = h;
}}
"""


def _results(module: lodestore.ir.Module, start: int) -> list[bytes]:
    """The arrays alone: tables in memory hold addresses, which may differ."""
    g = [np.arange(96, dtype=np.int32) * step for step in range(11, 21)]
    launch(module, [g[0], g[1], g[2:4], [g[4], 0, g[5]], [g[6], 0, g[7]], g[8], g[9], start, 2], shared_bytes=384)
    return [array.tobytes() for array in g]


def check(seed: int) -> Counter[str]:
    """Compare one program's runs before and after, and after LLVM's `-O3` too. Counts runs and rewrites."""
    target = list(builds.CPUS)[seed // len(_OPTIONS) % 2]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "program.cu")
        source.write_text(_Writer(seed).program())
        before = builds.front_end(source, target, options=_OPTIONS[seed % len(_OPTIONS)] + " -w")
    after, report = optimized(before)
    original, ours = lodestore.parse(before), lodestore.parse(after)
    final = lodestore.parse(builds.run("opt-22", "-O3", "-S", stdin=after).stdout)
    counts = Counter(report.rewrites)
    for start in (0x5A3, 0xC6E, 0x1B9):
        try:
            expected = _results(original, start)
        except (Fault, Unsupported):
            continue
        counts["runs"] += 1
        assert _results(ours, start) == expected, "the results differ"
        assert _results(final, start) == expected, "the results differ after LLVM"
    return counts


if __name__ == "__main__":
    total: Counter[str] = Counter()
    for number in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        try:
            total += check(number)
        except Exception as error:
            print(f"seed {number}: {type(error).__name__}: {str(error)[:400]}", flush=True)
    print(dict(total))

"""One generated kernel under numba-cuda and under Lodestore: the results, and what is fused in the machine code."""

import linecache
import math
import re
from collections import Counter

import numpy as np
from numba import cuda, float32
from numba.cuda.codegen import run_nvdisasm

from harness.cuda import programs
from harness.cuda.driver import stand_in
from lodestore import numba_cuda

_LINE_OR_SUM = re.compile(r'//## File "[^"]*", line (\d+)|\b([FD](?:FMA|ADD))\b')


def define(source, cuda=cuda, float32=float32):
    path = f"/generated/kernel{len(linecache.cache)}.py"
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    names = {"__name__": "generated", "cuda": cuda, "math": math, "float32": float32}
    exec(compile(source, path, "exec"), names)
    return names["kernel"]


def sums(library):
    """The source lines that add in the SASS, each with the opcodes that do it."""
    found, line = {}, 0
    for number, opcode in _LINE_OR_SUM.findall(run_nvdisasm(library.get_cubin(), ["-c", "-g"])):
        if number:
            line = int(number)
        else:
            found.setdefault(line, set()).add(opcode)
    return found


def check(seed, cases=6, lto=False):
    """Counts of what happened, and what went wrong if anything did."""
    source = programs.generate(seed)
    dispatchers = [each.jit(define(source), lineinfo=True, lto=lto) for each in (cuda, numba_cuda)]
    counts = Counter(kernels=1)
    with stand_in() as driver:
        for case in range(cases):
            results = []
            for dispatcher in dispatchers:
                arguments, memory = programs.arguments(seed, case)
                dispatcher[2, 2](*arguments)
                results.append(np.where(np.isnan(memory), np.nan, memory).tobytes())
            if results[0] != results[1]:
                return counts, f"other results in case {case}"
        (stock,), (ours,) = (dispatcher.overloads.values() for dispatcher in dispatchers)
        counts["no-alias launches"] = sum(bool(getattr(each, "disjointness", None)) for each in driver.launched)
        counts["left to stock"] = ours.no_alias_library.llvm_strs == ours._stock.llvm_strs
        counts["with a no-alias build"] = ours.no_alias_library is not ours.library
        wanted = sums(stock.library)
        for library in dict.fromkeys([ours.no_alias_library, ours.library]):
            found = sums(library)
            for line in sorted(wanted.keys() & found.keys()):
                if wanted[line] != found[line]:
                    return counts, f"line {line} is {sorted(found[line])}, not {sorted(wanted[line])}"
    return counts, None

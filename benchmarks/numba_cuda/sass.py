"""Counting the instructions in the inner loops of assembled kernels."""

import re

from numba.cuda.codegen import run_nvdisasm
from numba.cuda.cudadrv import driver

_LABEL_OR_INSTRUCTION = re.compile(r"^(\.L_\w+):|^\s+/\*[0-9a-f]+\*/\s+(?:@!?\w+ )?([^;]*);", re.MULTILINE)


def disassemble(cubin):
    return run_nvdisasm(cubin, ["-c"])


def assemble(code, cc):
    """The SASS for PTX, or for LTO IR."""
    is_lto = isinstance(code, bytes)
    linker = driver._Linker(max_registers=None, cc=cc, lto=is_lto)
    if is_lto:
        linker.add_ltoir(code)
    else:
        linker.add_ptx(code.encode())
    return disassemble(linker.complete())


def loops(sass):
    """The instructions from each backward branch's target to that branch, and whether no loop lies within."""
    instructions, labels, spans = [], {}, []
    for label, instruction in _LABEL_OR_INSTRUCTION.findall(sass):
        if label:
            labels[label] = len(instructions)
            continue
        instructions.append(instruction)
        target = re.match(r"BRA.*`\((\S+)\)", instruction)
        if target and target[1] in labels:
            spans.append((labels[target[1]], len(instructions)))
    return [
        (instructions[start:end], not any(start <= low and high < end for low, high in spans)) for start, end in spans
    ]


def per_iteration(sass, marker, count):
    """Instructions for one iteration, in the shortest of the innermost loops that run `marker`.

    A loop's unroll factor is the number of its markers over `count`. The shortest loop is the steady
    state: the others are remainders, and fallbacks behind a guard.
    """
    costs = []
    for body, is_innermost in loops(sass):
        markers = sum(instruction.startswith(marker) for instruction in body)
        if is_innermost and markers >= count:
            costs.append(len(body) * count / markers)
    return min(costs)

"""Static counts in final assembly."""

import re
from dataclasses import dataclass

_SPACES = {"global", "shared", "local", "const", "param"}
_PTX_ACCESS = re.compile(r"^\s*(?:@!?%\w+\s+)?((?:ld|ldu|st|atom|red)\.[\w.:]+)\s", re.MULTILINE)
_PTX_LABEL = re.compile(r"^(\$\w+):", re.MULTILINE)
_PTX_BRANCH = re.compile(r"\bbra(?:\.uni)?\s+(\$\w+);")


@dataclass(frozen=True)
class Counts:
    generic: int
    #: Accesses to the stack, and its bytes summed over the functions.
    local: int
    stack: int
    read_only: int = 0
    spills: int = 0


def _accesses(ptx: str) -> list[list[str]]:
    return [re.split(r"\.|::", opcode) for opcode in _PTX_ACCESS.findall(ptx)]


def count_ptx(ptx: str, ptxas_report: str = "") -> Counts:
    accesses = _accesses(ptx)
    return Counts(
        generic=sum(_SPACES.isdisjoint(parts) for parts in accesses),
        local=sum("local" in parts for parts in accesses),
        stack=sum(map(int, re.findall(r"__local_depot\d+\[(\d+)\]", ptx))),
        read_only=sum("nc" in parts for parts in accesses),
        spills=sum(map(int, re.findall(r"(\d+) bytes spill stores", ptxas_report))),
    )


def count_amdgpu(assembly: str) -> Counts:
    return Counts(
        generic=len(re.findall(r"^\s*flat_(?:load|store|atomic)", assembly, re.MULTILINE)),
        local=len(re.findall(r"^\s*(?:scratch|buffer)_(?:load|store)", assembly, re.MULTILINE)),
        stack=sum(map(int, re.findall(r"\.private_segment_fixed_size: (\d+)", assembly))),
        spills=sum(map(int, re.findall(r"\.vgpr_spill_count: (\d+)", assembly))),
    )

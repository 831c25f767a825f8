"""Static counts in final assembly."""

import re
from dataclasses import astuple, dataclass

_SPACES = {"global", "shared", "local", "const", "param"}
_PTX_ACCESS = re.compile(r"^\s*(?:@!?%\w+\s+)?((?:ld|ldu|st|atom|red)\.[\w.:]+)\s", re.MULTILINE)
_PTX_FUNCTION = re.compile(r"^[. \w]*\.(entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)[^;{]*\{(.*?)^\}", re.M | re.S)
_SPILLS = re.compile(r"Function properties for (\S+)\n.* (\d+) bytes spill stores")


@dataclass(frozen=True)
class Counts:
    generic: int = 0
    #: Accesses to the stack. Its bytes, and those of spills, are summed over the functions.
    local: int = 0
    stack: int = 0
    read_only: int = 0
    spills: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def worse_than(self, other: "Counts") -> list[str]:
        names = [name for name in ("generic", "stack", "spills") if getattr(self, name) > getattr(other, name)]
        return [f"{name} {getattr(other, name)} -> {getattr(self, name)}" for name in names]


def count_ptx(ptx: str, ptxas_report: str = "") -> Counts:
    return _count(ptx, sum(int(size) for _, size in _SPILLS.findall(ptxas_report)))


def _count(ptx: str, spills: int) -> Counts:
    accesses = [re.split(r"\.|::", opcode) for opcode in _PTX_ACCESS.findall(ptx)]
    return Counts(
        generic=sum(_SPACES.isdisjoint(parts) for parts in accesses),
        local=sum("local" in parts for parts in accesses),
        stack=sum(map(int, re.findall(r"__local_depot\d+\[(\d+)\]", ptx))),
        read_only=sum("nc" in parts for parts in accesses),
        spills=spills,
    )


def count_kernels(ptx: str, ptxas_report: str) -> dict[str, Counts]:
    """For each kernel, with the functions that it calls."""
    functions = _PTX_FUNCTION.findall(ptx)
    bodies = {name: body for _, name, body in functions}
    spills = {name: int(size) for name, size in _SPILLS.findall(ptxas_report)}
    counts = {}
    for kernel in [name for kind, name, _ in functions if kind == "entry"]:
        reached = [kernel]
        for name in reached:
            reached += [word for word in set(re.findall(r"[\w$]+", bodies[name])) - set(reached) if word in bodies]
        counts[kernel] = sum((_count(bodies[name], spills.get(name, 0)) for name in reached), Counts())
    return counts


def count_amdgpu(assembly: str) -> Counts:
    return Counts(
        generic=len(re.findall(r"^\s*flat_(?:load|store|atomic)", assembly, re.MULTILINE)),
        local=len(re.findall(r"^\s*(?:scratch|buffer)_(?:load|store)", assembly, re.MULTILINE)),
        stack=sum(map(int, re.findall(r"\.private_segment_fixed_size: (\d+)", assembly))),
        spills=sum(map(int, re.findall(r"\.vgpr_spill_count: (\d+)", assembly))),
    )

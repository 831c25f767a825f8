"""Keeping the fused multiply-adds that libNVVM makes of Numba's own IR, since each one changes the rounding.

Both versions are compiled with every operation's line in the original IR as its debug location, so that the PTX
says what became of each. A sum that only the original fuses, or fuses with its other product, is given an
explicit `llvm.fmuladd`, one that the original leaves alone an explicit rounding, and the comparison is made again.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from cuda.core import Linker, LinkerOptions, ObjectCode

from lodestore.ir import DOUBLE, FLOAT, Builder, Instruction, Module, Type, Value, const_float
from lodestore.rewrite.cleanup import erase_unused

#: Compiles IR to PTX, as far as the kernel's own route takes it.
Compiler = Callable[[str], str]

_ROUNDED_SUMS: Final[dict[Type, str]] = {FLOAT: "llvm.nvvm.add.rn.f", DOUBLE: "llvm.nvvm.add.rn.d"}
_TAGGED_OPCODES: Final = ("fadd", "fsub", "fmul", "fdiv", "call")
_TAGGED: Final = re.compile(r'\s+(?:%(?:"[^"]*"|\S+) = )?(?:tail )?(?:fadd|fsub|fmul|fdiv|call) ')
_DEBUG_INFO: Final = re.compile(
    r",? !dbg ![0-9]+|^(?:!llvm\.dbg\.cu|!llvm\.module\.flags| +call .*@\"?llvm\.dbg\.).*", re.M
)
_NODE_NUMBER: Final = re.compile(r"^!([0-9]+) = ", re.M)
_PTX_LOCATION: Final = re.compile(r"^\t\.(?:loc|file)\s.*\n", re.M)
_PTX_LINE: Final = re.compile(
    r"^\s*(?:\.loc\s+\d+ (\d+)|\$L__BB\w+:|(?:@\S+ )?bra\b"
    r"|(fma|mad|add|sub|mul|neg|abs|mov)((?:\.\w+)*?)\.([fb]\d\d)\s+(%\w+), ([^;]*);)",
    re.M,
)


class Outcome(NamedTuple):
    """What a sum became. `products` are the tags of the separate multiplications that it adds."""

    is_fused: bool
    products: tuple[int, ...]
    #: Those of them in the sum's own block, where ptxas looks for one to fuse.
    beside: tuple[int, ...]


_UNFUSED: Final = Outcome(False, (), ())


def linked_ptx(ltoir: bytes, architecture: str) -> str:
    """What the link-time optimizer makes of a kernel."""
    options = LinkerOptions(arch=architecture, link_time_optimization=True, ptx=True)
    return str(Linker(ObjectCode.from_ltoir(ltoir), options=options).link("ptx").code.decode())


def tagged(text: str, tags: Iterator[int] | None = None) -> str:
    """`text` with `tags`, or else their own line numbers, as the debug locations of its arithmetic and calls."""
    unit = max(map(int, _NODE_NUMBER.findall(text)), default=0) + 1
    file, signature = unit + 1, unit + 2
    nodes = [
        f"distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, emissionKind: DebugDirectivesOnly)",
        '!DIFile(filename: "ir", directory: "")',
        "!DISubroutineType(types: !{null})",
    ]
    lines = _DEBUG_INFO.sub("", text).split("\n")
    scope = 0
    for index, line in enumerate(lines):
        if line.startswith("define "):
            scope = unit + len(nodes)
            fields = f'name: "f{scope}", file: !{file}, type: !{signature}, isDefinition: true, unit: !{unit}'
            nodes.append(f"distinct !DISubprogram({fields})")
            lines[index] = f"{line.rstrip().removesuffix('{')} !dbg !{scope}" + " {" * line.rstrip().endswith("{")
        elif _TAGGED.match(line):
            lines[index] = f"{line}, !dbg !{unit + len(nodes)}"
            nodes.append(f"!DILocation(line: {index + 1 if tags is None else next(tags)}, scope: !{scope})")
    nodes.append('!{i32 2, !"Debug Info Version", i32 3}')
    lines += [f"!{number} = {node}" for number, node in enumerate(nodes, unit)]
    lines += [f"!llvm.dbg.cu = !{{!{unit}}}", f"!llvm.module.flags = !{{!{unit + len(nodes) - 1}}}", ""]
    return "\n".join(lines)


def outcomes(ptx: str) -> dict[int, Counter[Outcome]]:
    """For each tag, what the copies of its sum became. ptxas may still fuse a sum with one of its `products`."""
    found: dict[int, Counter[Outcome]] = {}
    products: dict[str, tuple[int, int]] = {}
    tag = block = 0
    for line, opcode, modifiers, type, result, rest in _PTX_LINE.findall(ptx):
        operands = rest.split(", ")
        if line:
            tag = int(line)
        elif not opcode:
            block += 1
        elif opcode in ("neg", "abs", "mov"):
            if operands[0] in products:
                products[result] = products[operands[0]]
        elif opcode == "mul":
            if ".rn" not in modifiers:
                products[result] = tag, block
        elif type[0] == "f":
            is_fused = opcode in ("fma", "mad")
            addends = operands[2:] if is_fused else [] if ".rn" in modifiers else operands
            added = sorted(products[register] for register in addends if register in products)
            beside = tuple(product for product, home in added if home == block)
            found.setdefault(tag, Counter())[Outcome(is_fused, tuple(product for product, _ in added), beside)] += 1
    return found


def match_original(module: Module, original: str, to_ptx: Compiler) -> Instruction | str:
    """Have `module` fused as `original` is, and return its PTX; or else an instruction that would round otherwise."""
    sums = [inst for inst in _arithmetic(module) if inst.opcode in ("fadd", "fsub")]
    for total in sums:
        first, second = (_product_in(operand) for operand in total.operands)
        if first is not None and second is not None and first is not second and first.line == second.line:
            return total  # two calls of one function: the tags cannot tell which was fused
    wanted = outcomes(to_ptx(tagged(original)))
    differing, ptx = _differences(module, wanted, to_ptx)
    pinned = [total for total in sums if total.line in differing and _pin(total, wanted.get(total.line, Counter()))]
    if pinned:
        differing, ptx = _differences(module, wanted, to_ptx)
    if not differing:
        return _PTX_LOCATION.sub("", ptx).strip("\0").strip()
    instructions = _arithmetic(module) or module.definitions[0].instructions()
    return next((inst for inst in instructions if inst.line in differing), instructions[0])


def _arithmetic(module: Module) -> list[Instruction]:
    return [inst for f in module.definitions for inst in f.instructions() if inst.opcode in _TAGGED_OPCODES]


def _differences(module: Module, wanted: dict[int, Counter[Outcome]], to_ptx: Compiler) -> tuple[set[int], str]:
    instructions = _arithmetic(module)
    calls = {inst.line for inst in instructions if inst.opcode == "call"}
    ptx = to_ptx(tagged(str(module), (inst.line for inst in instructions)))
    found = outcomes(ptx)
    differing = set()
    for tag in wanted.keys() | found.keys():
        first, second = wanted.get(tag, Counter()), found.get(tag, Counter())
        # Where copies of a sum differ, how often a loop is unrolled decides which iterations are fused.
        is_mixed = tag not in calls and len({outcome.is_fused for outcome in first}) > 1
        if first != second if is_mixed else first.keys() != second.keys():
            differing.add(tag)
    return differing, ptx


def _product_in(value: Value) -> Instruction | None:
    return value if isinstance(value, Instruction) and value.opcode == "fmul" else None


def _pin(total: Instruction, wanted: Counter[Outcome]) -> bool:
    """Fuse `total` with the one product that the original does not leave apart, or keep it from being fused."""
    if len(wanted) != 1 or total.type not in _ROUNDED_SUMS:
        return False
    (outcome,) = wanted
    builder = Builder(total)
    if outcome == _UNFUSED:
        name, overloads, operands, subtracted = _ROUNDED_SUMS[total.type], [], list(total.operands), 1
    else:
        candidates = [
            (side, product)
            for side, product in enumerate(map(_product_in, total.operands))
            if product is not None and product.line not in outcome.products
        ]
        if not outcome.is_fused or len(candidates) != 1:
            return False
        ((side, product),) = candidates
        name, overloads, operands = "llvm.fmuladd", [total.type], [*product.operands, total.operands[1 - side]]
        subtracted = 0 if side else 2
    if total.opcode == "fsub":
        operands[subtracted] = builder.binary("fsub", const_float(total.type, -0.0), operands[subtracted])
    total.replace_all_uses_with(builder.intrinsic(name, overloads, total.type, operands, total.name))
    erase_unused([total])
    return True

"""How an address moves from one iteration, or one thread, to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from lodestore.analysis.expressions import WRAP, Atom, Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import Recurrences
from lodestore.ir import Access, Call, Instruction, Value
from lodestore.report.model import Stride

_THREAD_NUMBERS: Final = ("llvm.nvvm.read.ptx.sreg.tid.x", "llvm.amdgcn.workitem.id.x")
_IRREGULAR: Final = "irregular"
_UNNAMED: Final = "known only at run time"


def address_of(access: Access, recurrences: Recurrences) -> Expr | None:
    """The address as the programmer thinks of it, with no index wrapping round."""
    if not recurrences.bits(access.pointer):
        return None
    address = recurrences.of(access.pointer, access.inst)
    return address.rewrite(lambda atom: atom.operands[0] if atom.kind == WRAP else None)


def loop_stride(address: Expr | None, loop: Loop, name: Callable[[Value], str]) -> Stride:
    parts = None if address is None else address.split(loop)
    return Stride(None, _IRREGULAR) if parts is None else _stride(parts[1], name)


def thread_stride(address: Expr | None, name: Callable[[Value], str]) -> Stride | None:
    """None unless the address is a sum that has the thread's number in it: another term might depend on that too."""
    threads = [] if address is None else [atom for atom in address.atoms if _is_thread_number(atom)]
    if address is None or len(threads) != 1:
        return None
    if any(_may_differ_between_threads(atom) for atom in address.leaves):
        return None
    step = address.substitute({threads[0]: threads[0].expr + 1}) - address
    stride = _stride(step, name)
    return None if threads[0] in step.leaves or stride.text == _UNNAMED else stride


def _is_thread_number(atom: Atom) -> bool:
    return isinstance(atom.value, Call) and atom.value.callee.name in _THREAD_NUMBERS


def _may_differ_between_threads(atom: Atom) -> bool:
    return isinstance(atom.value, Instruction) and atom.value.opcode in ("phi", "select")


def _stride(step: Expr, name: Callable[[Value], str]) -> Stride:
    if step.constant is not None:
        return Stride(step.constant, f"{step.constant} byte{'s' * (abs(step.constant) != 1)}")
    terms: list[str] = []
    for atoms, factor in step.terms.items():
        names = sorted(name(atom.value) if atom.value is not None else "" for atom in atoms)
        if not all(names):
            return Stride(None, _UNNAMED)
        terms.append("*".join(names if factor == 1 and names else [str(factor), *names]))
    text = " + ".join(sorted(terms, reverse=True)).replace("+ -", "- ")
    return Stride(None, f"{text} bytes" if len(terms) == 1 else f"({text}) bytes")

"""The phrases that the terminal, the page and the notebook share."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from lodestore.report import reasons
from lodestore.report.model import AccessEntry, NestEntry, Note, Quote

if TYPE_CHECKING:
    from lodestore.report.explanation import Explanation


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def where(quote: Quote) -> str:
    if quote.source is not None:
        return f"{os.path.basename(quote.source.file)}:{quote.source.line}"
    return f"IR line {quote.ir_line}" if quote.ir_line else "new code"


def overview(explanation: Explanation) -> list[str]:
    if not explanation.passes and not explanation.sources.shows_ir:
        return ["no pass ran on it: it has no loop, or is not compiled with optimization"]
    counts = explanation.summary()
    sizes = f"{counted(counts['accesses'], 'access')} in {counted(counts['functions'], 'function')}"
    lines = [
        f"{sizes}, {counts['in_loops']:,} in loops: {counts['removed']:,} removed, {counts['improved']:,} improved"
    ]
    if counts["left"]:
        lines.append(", ".join(f"{count:,} {outcome}" for outcome, count in counts["left"].items()))
    return lines


def facts(access: AccessEntry) -> str:
    """`float, generic -> global, depth 2, stride 4 bytes`."""
    parts = [access.type]
    if access.spaces_after and access.spaces_after != [access.space]:
        parts.append(f"{access.space} -> {' and '.join(access.spaces_after)}")
    elif access.space != "default":
        parts.append(access.space)
    parts += ["on the stack"] * access.on_stack + ["read-only"] * access.read_only_after
    parts += [f"loop depth {access.depth}"] * (access.depth > 0)
    if access.stride is not None:
        parts.append("same address each iteration" if access.stride.bytes == 0 else _stride(access.stride.text))
    if access.thread_stride is not None:
        parts.append(f"{access.thread_stride.text} between threads")
    return ", ".join(parts + ["removed"] * (not access.spaces_after))


def _stride(text: str) -> str:
    return "irregular stride" if text == "irregular" else f"stride {text}"


def nest_title(nest: NestEntry) -> str:
    return "loop" if nest.depth == 1 else f"loop nest, {nest.depth} deep"


def untouched_nest(explanation: Explanation) -> str:
    if not any(reasons.vocabulary(name).on_loops for name in explanation.passes):
        return "unchanged, as none of the passes that ran works on loops"
    return "unchanged, as the loop passes found nothing to gain"


def grouped(accesses: list[AccessEntry]) -> list[tuple[AccessEntry, int]]:
    """Unrolling and inlining make copies of one place in the source. Those that fared alike are counted as one."""
    groups: dict[object, tuple[AccessEntry, int]] = {}
    for access in accesses:
        quote = access.instruction
        key = (quote.source or id(access), quote.about, facts(access), *map(_gist, access.notes))
        first, count = groups.get(key, (access, 0))
        groups[key] = first, count + 1
    return list(groups.values())


def by_line(groups: list[tuple[AccessEntry, int]]) -> list[list[list[tuple[AccessEntry, int]]]]:
    """For each line, in order of importance: its accesses, with those together of which the same is said."""
    lines: dict[object, dict[object, list[tuple[AccessEntry, int]]]] = {}
    for access, count in groups:
        source = access.instruction.source
        line = lines.setdefault((source.file, source.line) if source else access.instruction.ir_line, {})
        line.setdefault(tuple(map(_gist, access.notes)), []).append((access, count))
    return [list(line.values()) for line in lines.values()]


def _gist(note: Note) -> object:
    blocker = note.blocker
    return note.message, blocker and (blocker.about, blocker.source or blocker.ir_line)

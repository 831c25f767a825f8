"""Join the modules of a kernel and its device functions, so that the passes can see through the calls.

LLVM's linker would turn typed pointers into opaque ones, which libNVVM refuses. This one reads only what
llvmlite prints: quoted names, and one item to a line except for function bodies.
"""

from __future__ import annotations

import re
from typing import Final, NamedTuple

_ITEM: Final = re.compile(r"^define .*?^}|^[^\n;][^\n]*", re.MULTILINE | re.DOTALL)
_SYMBOL: Final = re.compile(r'@"[^"]*"')
_SYMBOL_OR_NODE: Final = re.compile(r'@?"[^"]*"|!([0-9]+)')
_NUMBERED_NODE: Final = re.compile(r"^!([0-9]+) = ", re.MULTILINE)
_NAMED_NODE: Final = re.compile(r"(![a-z][\w.]*) = !\{(.*)\}")
_LOCAL_SYMBOL: Final = re.compile(
    r'^(?:define (?:internal|private) [^@]*(@"[^"]*")|(@"[^"]*") = (?:internal|private) )', re.MULTILINE
)
_SIGNATURE_NOISE: Final = re.compile(
    r'%"[^"]*"(?=[,)])|\b(?:define|declare|linkonce_odr|weak_odr|noalias|nocapture)\b| '
)
# Every module has the same version and flags.
_STATED_ONCE: Final = ("!nvvmir.version", "!llvm.module.flags")


class _Item(NamedTuple):
    text: str
    #: What must agree for two items of one name to be merged.
    type: str
    is_declaration: bool


def link(sources: list[str]) -> tuple[str, list[str]]:
    """The first module with the others linked in, and those that disagree with it about a symbol's type."""
    first, *others = dict.fromkeys(sources)
    if not others:
        return first, []
    items, named = _split(first)
    nodes = _node_count(first)
    apart: list[str] = []
    for number, source in enumerate(sorted(others)):  # numba-cuda keeps them in a set
        new_items, new_named = _split(_relabel(source, f"_linked{number}", nodes))
        if any(key in items and items[key].type != item.type for key, item in new_items.items()):
            apart.append(source)
            continue
        nodes += _node_count(source)
        for key, item in new_items.items():
            if key not in items or (items[key].is_declaration and not item.is_declaration):
                items[key] = item
        for name, operands in new_named.items():
            if name not in named or name not in _STATED_ONCE:
                named.setdefault(name, []).extend(operands)
    texts = [item.text for item in items.values()]
    texts += [f"{name} = !{{{','.join(operands)}}}" for name, operands in named.items()]
    # A type must be defined before an instruction needs its size.
    texts.sort(key=lambda text: not text.startswith(("target", "%")))
    linked = "\n".join(texts) + "\n"
    # What a module left apart calls must outlive inlining.
    return (linked.replace("define linkonce_odr ", "define weak_odr ") if apart else linked), apart


def _node_count(source: str) -> int:
    return max(map(int, _NUMBERED_NODE.findall(source)), default=-1) + 1


def _relabel(source: str, suffix: str, first_node: int) -> str:
    """Move the module's metadata numbers and local symbols out of the way of other modules'."""
    local = {function or variable for function, variable in _LOCAL_SYMBOL.findall(source)}

    def relabeled(found: re.Match[str]) -> str:
        if found[1]:
            return f"!{int(found[1]) + first_node}"
        return f'{found[0][:-1]}{suffix}"' if found[0] in local else found[0]

    return _SYMBOL_OR_NODE.sub(relabeled, source)


def _split(source: str) -> tuple[dict[str, _Item], dict[str, list[str]]]:
    """The items by name, and the operands of each named metadata node."""
    items: dict[str, _Item] = {}
    named: dict[str, list[str]] = {}
    for text in _ITEM.findall(source):
        if found := _NAMED_NODE.fullmatch(text):
            named[found[1]] = [found[2]]
        elif text.startswith(("define ", "declare ")) and (symbol := _SYMBOL.search(text)):
            header = text.partition("\n")[0].rpartition(")")[0] + ")"
            items[symbol[0]] = _Item(text, _SIGNATURE_NOISE.sub("", header), text.startswith("declare "))
        else:
            items[text.partition(" = ")[0]] = _Item(text, text, False)
    return items, named

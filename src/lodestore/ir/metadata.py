"""Metadata. A node is known by its spelling (`!7`, or inline as `!{}`), and is parsed only when asked for."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Collection
from typing import TYPE_CHECKING, Final

from lodestore.ir.errors import UsageError
from lodestore.ir.names import unquote

if TYPE_CHECKING:
    from lodestore.ir.instruction import Instruction

EMPTY: Final = "!{}"
_DEFINITION: Final = re.compile(r"^(![0-9]+) = ([^\r\n]*)", re.MULTILINE)
_PUNCTUATION: Final = re.compile(r'"[^"]*"|[,()\[\]{}<>]')
_REFERENCE: Final = re.compile(r'"[^"]*"|;.*|(![0-9]+)')
_MENTION: Final = re.compile(r"![0-9]++(?! =)")


def _rank_at(lines: str, start: int) -> str:
    """The number of the node that is defined at `start`, in a form that sorts as numbers do."""
    return lines[start : lines.index(" ", start)].rjust(12)


class MetadataTable:
    """A module's numbered and named nodes."""

    __slots__ = ("_definitions", "_interned", "_next", "_unread", "added", "defined", "derived", "named", "sealed")

    def __init__(self) -> None:
        #: Each numbered node, mapped to itself so that all mentions can share one string.
        self.defined: dict[str, str] = {}
        #: The operands of each named node, such as `nvvm.annotations`. For reading only.
        self.named: dict[str, list[str]] = {}
        #: The nodes that are not in the module's text, in order.
        self.added: list[str] = []
        #: What analyses have worked out from the nodes, each under its own key.
        self.derived: dict[str, object] = {}
        #: Set in a worker process, which can hand back no new node and no new global.
        self.sealed = False
        self._definitions: dict[str, str] = {}
        self._unread: list[str] = []
        self._interned: dict[str, str] = {}
        self._next = -1

    def define(self, node: str, definition: str) -> None:
        self.defined[node] = node
        self._definitions[node] = definition

    def define_lines(self, nodes: list[str], lines: str) -> None:
        """Take many definitions, one to a line, without reading them."""
        self.defined.update(zip(nodes, nodes, strict=True))
        self._unread.append(lines)

    def definition(self, node: str) -> str:
        """The text that `node` stands for, such as `distinct !{!1, i32 2}`."""
        if self._unread and node not in self._definitions and node in self.defined:
            self._look_up(node)
        while self._unread and node not in self._definitions and node in self.defined:
            self._definitions.update(_DEFINITION.findall(self._unread.pop()))
        return self._definitions.get(node, node)

    def _look_up(self, node: str) -> None:
        """Find one definition by bisection, which works where the nodes are in order, as LLVM writes them."""
        wanted = _rank_at(node + " ", 0)
        lines = self._unread[bisect_right(self._unread, wanted, key=lambda run: _rank_at(run, 0)) - 1]
        low, high = 0, len(lines)
        while low < high:
            start = lines.rfind("\n", 0, (low + high) // 2) + 1
            end = lines.index("\n", start)
            rank = _rank_at(lines, start)
            if rank == wanted:
                self._definitions.update(_DEFINITION.findall(lines, start, end))
                return
            low, high = (end + 1, high) if rank < wanted else (low, start)

    def kind(self, node: str) -> str:
        """`DILocation`, `DISubprogram` and so on; empty for a tuple or a string."""
        text = self.definition(node).removeprefix("distinct ")
        return text[1 : text.find("(")] if text.startswith("!") and text[1:2].isalpha() else ""

    def is_distinct(self, node: str) -> bool:
        return self.definition(node).startswith("distinct ")

    def operands(self, node: str) -> list[str]:
        """The items between the node's brackets, as spelled: `!3`, `i32 1`, `!"kernel"`, `line: 7`."""
        text = self.definition(node)
        items: list[str] = []
        depth = start = 0
        for found in _PUNCTUATION.finditer(text):
            mark = found[0]
            if mark in "([{<":
                depth += 1
                if depth == 1:
                    start = found.end()
            elif mark in ",)]}>":
                if depth == 1 and (item := text[start : found.start()].strip()):
                    items.append(item)
                    start = found.end()
                if mark != ",":
                    depth -= 1
        return items

    def fields(self, node: str) -> dict[str, str]:
        """The `name: value` items of a debug-information node, with strings unquoted."""
        pairs = [item.partition(":") for item in self.operands(node)]
        return {name.strip(): unquote(value.strip()) for name, _, value in pairs}

    def has_flag(self, name: str) -> bool:
        """Whether `llvm.module.flags` gives `name` a value other than zero."""
        key = "flag " + name
        if key not in self.derived:
            flags = [self.operands(node) for node in self.named.get("llvm.module.flags", [])]
            self.derived[key] = any(flag[1:2] == [f'!"{name}"'] and not flag[-1].endswith(" 0") for flag in flags)
        return bool(self.derived[key])

    def references(self, node: str) -> list[str]:
        """The numbered nodes that `node` mentions."""
        return [found for found in _REFERENCE.findall(self.definition(node)) if found]

    def is_complete(self, texts: list[str]) -> bool:
        """A quick yes to whether all that `texts`, which hold every definition, mention is defined.

        If n nodes are defined and no number in sight is n or more, then each number below n is one of them.
        """
        limit = str(len(self.defined))
        width = len(limit)
        larger = [f"{limit[:at]}[^0-{limit[at]}][0-9]{{{width - at - 1}}}" for at in range(width)]
        stranger = re.compile(f"!(?:0[0-9]|(?=[0-9]{{{width}}})(?:[0-9]{{{width + 1}}}|{limit}|{'|'.join(larger)}))")
        return not any(stranger.search(text) for text in texts)

    def first_undefined(self, text: str) -> re.Match[str] | None:
        """The first mention in `text` of a numbered node that does not exist."""
        # The quick pattern looks into strings and comments too, so the exact one has the last word.
        if all(map(self.defined.__contains__, _MENTION.findall(text))):
            return None
        return next((found for found in _REFERENCE.finditer(text) if found[1] and found[1] not in self.defined), None)

    def check_open(self) -> None:
        if self.sealed:
            raise UsageError("only function bodies can change here")

    def reserve(self) -> str:
        """A new node, to be given its text by `define`: the way to make one that refers to itself."""
        self.check_open()
        if self._next < 0:
            self._next = max([int(node[1:]) for node in self.defined], default=-1) + 1
        node = f"!{self._next}"
        self._next += 1
        self.added.append(node)
        self.define(node, EMPTY)
        return node

    def add(self, definition: str) -> str:
        """The node for `definition`; a new one each time if that is `distinct`."""
        node = self._interned.get(definition)
        if node is None:
            node = self.reserve()
            self.define(node, definition)
            if not definition.startswith("distinct "):
                self._interned[definition] = node
        return node

    def add_distinct(self, operands: list[str]) -> str:
        """A new node whose first operand is itself, as loops and alias scopes have."""
        node = self.reserve()
        self.define(node, "distinct !{" + ", ".join([node, *operands]) + "}")
        return node


def substitute_nodes(text: str, replacements: dict[str, str]) -> str:
    """`text` with the numbered nodes in it replaced."""
    return _REFERENCE.sub(lambda found: replacements.get(found[0], found[0]), text)


class Attachments:
    """`inst.metadata`: a mapping from kinds (`tbaa`, `dbg`, `invariant.load`) to nodes."""

    __slots__ = ("_inst",)

    def __init__(self, inst: Instruction) -> None:
        self._inst = inst

    def get(self, kind: str) -> str | None:
        if kind == "dbg":
            return self._inst.location or None
        return self._inst.attached.get(kind)

    def items(self) -> list[tuple[str, str]]:
        items = list(self._inst.attached.items())
        return [("dbg", self._inst.location), *items] if self._inst.location else items

    def __contains__(self, kind: str) -> bool:
        return self.get(kind) is not None

    def __getitem__(self, kind: str) -> str:
        node = self.get(kind)
        if node is None:
            raise KeyError(kind)
        return node

    def __setitem__(self, kind: str, node: str) -> None:
        inst = self._inst
        if not node[1:2].isdigit() and inst.parent is not None and inst.parent.parent is not None:
            node = inst.function.module.metadata.add(node)
        if kind == "dbg":
            inst.location = node
        else:
            inst.attached = {**inst.attached, kind: node}
        inst.touch()

    def __delitem__(self, kind: str) -> None:
        self.discard(kind)

    def discard(self, *kinds: str) -> None:
        if "dbg" in kinds and self._inst.location:
            self._inst.location = ""
            self._inst.touch()
        self.keep_only([kind for kind in self._inst.attached if kind not in kinds])

    def keep_only(self, kinds: Collection[str]) -> None:
        """Drop every attachment but the debug location and `kinds`."""
        inst = self._inst
        kept = {kind: node for kind, node in inst.attached.items() if kind in kinds}
        if len(kept) != len(inst.attached):
            inst.attached = kept
            inst.touch()

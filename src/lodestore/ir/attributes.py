"""Immutable sets of attributes, for functions, parameters, results and call sites."""

from __future__ import annotations

import re
from typing import Final

from lodestore.ir import effects as fx
from lodestore.ir.types import Type

_ARGUMENT_MEMORY: Final = fx.READS_ARGUMENTS | fx.WRITES_ARGUMENTS
_HIDDEN_MEMORY: Final = fx.READS_HIDDEN | fx.WRITES_HIDDEN
_OTHER_MEMORY: Final = fx.READS | fx.WRITES
_READING: Final = fx.READS | fx.READS_HIDDEN | fx.READS_ARGUMENTS
_WRITING: Final = fx.WRITES | fx.WRITES_HIDDEN | fx.WRITES_ARGUMENTS
_RULED_OUT_BY: Final = {
    "readnone": _READING | _WRITING,
    "readonly": _WRITING,
    "writeonly": _READING,
    "argmemonly": _OTHER_MEMORY | _HIDDEN_MEMORY,
    "inaccessiblememonly": _OTHER_MEMORY | _ARGUMENT_MEMORY,
    "inaccessiblemem_or_argmemonly": _OTHER_MEMORY,
    "nosync": fx.SYNCHRONIZES,
    "nounwind": fx.MAY_THROW,
    "willreturn": fx.MAY_NOT_RETURN,
}
_MEMORY_MODES: Final = {"none": 0, "read": _READING, "write": _WRITING}
_ASSIGNED: Final = re.compile(r"^(align|alignstack)=(\d+)$")


class Attributes:
    """`entries` maps each name (a string attribute's with its quotes) to the attribute's whole spelling.

    `text` is the set as it is written, which may refer to groups (`#0`); `entries` has those expanded.
    """

    __slots__ = ("entries", "permitted", "text", "types")

    def __init__(self, text: str, entries: dict[str, str], types: dict[str, Type]) -> None:
        self.text: Final = text
        self.entries: Final = entries
        #: The types in attributes such as `byval(T)`.
        self.types: Final = types
        #: The effects that these leave to a call, when read as function attributes.
        self.permitted: Final = _permitted(entries)

    def __str__(self) -> str:
        return self.text

    def __contains__(self, name: str) -> bool:
        return name in self.entries

    def has(self, name: str) -> bool:
        return name in self.entries

    def argument(self, name: str) -> str | None:
        """What follows the name: `8` of `align 8`, `none` of `captures(none)`, `v` of `"k"="v"`."""
        spelled = self.entries.get(name)
        if spelled is None:
            return None
        rest = spelled[len(name) :].lstrip(" =")
        return rest[1:-1] if rest.startswith(("(", '"')) else rest

    def number(self, name: str) -> int:
        """The number in an attribute such as `align` or `dereferenceable`; 0 if there is none."""
        argument = self.argument(name)
        return int(argument) if argument is not None and argument.isdecimal() else 0

    def adding(self, spelled: str) -> Attributes:
        """These and one more, such as `noalias` or `align 8`, which replaces any of its name."""
        name = re.split(r"[ (=]", spelled, maxsplit=1)[0]
        rest = self.without(name)
        return Attributes(f"{rest.text} {spelled}".lstrip(), {**rest.entries, name: spelled}, rest.types)

    def without(self, *names: str) -> Attributes:
        entries = {name: spelled for name, spelled in self.entries.items() if name not in names}
        if len(entries) == len(self.entries):
            return self
        types = {name: type for name, type in self.types.items() if name in entries}
        # Outside a group, `alignstack=8` is spelled `alignstack(8)`.
        text = " ".join([_ASSIGNED.sub(r"\1(\2)", spelled) for spelled in entries.values()])
        return Attributes(text, entries, types)


def _permitted(entries: dict[str, str]) -> int:
    permitted = fx.EVERYTHING_PERMITTED
    for name in entries:
        permitted &= ~_RULED_OUT_BY.get(name, 0)
    memory = entries.get("memory")
    if memory is not None:
        permitted &= ~(_READING | _WRITING) | _permitted_memory(memory[len("memory(") : -1])
    return permitted


def _permitted_memory(clauses: str) -> int:
    permitted = 0
    for clause in clauses.split(","):
        location, _, mode = clause.replace(" ", "").rpartition(":")
        allowed = _MEMORY_MODES.get(mode, _READING | _WRITING)
        if not location:
            permitted = allowed
        elif location == "argmem":
            permitted = permitted & ~_ARGUMENT_MEMORY | allowed & _ARGUMENT_MEMORY
        elif location == "inaccessiblemem":
            permitted = permitted & ~_HIDDEN_MEMORY | allowed & _HIDDEN_MEMORY
        else:
            permitted |= allowed & (_HIDDEN_MEMORY if location.startswith("target_mem") else _OTHER_MEMORY)
    return permitted


NO_ATTRIBUTES: Final = Attributes("", {}, {})

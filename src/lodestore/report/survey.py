"""The accesses and loop nests of the input, before anything is said about them.

Everything is known by the line of input IR that it came from, which copies and replacements keep.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Final

from lodestore.analysis.addresses import ANY_OBJECT, Addresses
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context
from lodestore.ir import Access, Alloca, Function, GlobalVariable, Instruction, Load, Module, Value
from lodestore.pipeline import optimize
from lodestore.report import strides
from lodestore.report.model import AccessEntry, FunctionEntry, NestEntry, Quote
from lodestore.report.sources import Sources
from lodestore.targets import Target

# Unoptimized code keeps counters and pointers in stack slots. These bring them out, and leave each loop in place.
_REVEALING: Final = ("sroa", "fold-constants")
# What a front end's own optimizer would have done, where the passes that ran had to do it themselves.
_REVEALING_IF_RUN: Final = ("fold-ranges", "simplify-cfg", "rotate-loops", "drop-wraparound")
_ATTACHMENTS: Final = re.compile(r"(?:, align \d+)?(?:, ![\w.]+ !\S+)*$")


def kind_of(access: Access) -> str:
    return ("update" if access.reads else "store") if access.writes else "load" if access.reads else "prefetch"


def shorten(ir: str) -> str:
    """An instruction without its alignment and metadata."""
    return _ATTACHMENTS.sub("", ir, count=1)


class Survey:
    """`module` is a private copy of the input, which this spoils. `ran` names the passes that changed the real one."""

    def __init__(self, module: Module, target: Target, ran: Iterable[str], sources: Sources) -> None:
        self._module = module
        self._target = target
        self._sources = sources
        self.functions: dict[str, FunctionEntry] = {}
        #: By line, the instruction as the input has it, and the function that it is in.
        self._input: dict[int, tuple[Instruction, str, str]] = {}
        self._accesses: dict[int, dict[tuple[str, str], AccessEntry]] = {}
        self._nests: dict[int, dict[str, NestEntry]] = {}
        #: By the line of a stack slot, the accesses to it.
        self.slots: dict[int, list[AccessEntry]] = {}
        self._list_input()
        ran = list(ran)
        first = [*(["inline"] if "inline" in ran else []), *_REVEALING]
        second = ["early-cse", *[name for name in _REVEALING_IF_RUN if name in ran]]
        # Numba's arrays have no names until the slots are gone, and repeated loads need theirs before they go too.
        for names in [first + second] if sources.shows_ir else [first, second]:
            optimize(module, names, target, remarks=False)
            for function in module.definitions:
                self._look_closer(function)

    def _list_input(self) -> None:
        for function in self._module.definitions:
            name, place = self._sources.of_function(function)
            self.functions[function.name] = FunctionEntry(function.name, name, function.line, place)
            cx = Context(self._module, self._target, remarks=False)
            loops, addresses = cx.loops(function), Addresses(cx.layout)
            self._list_nests(function, loops.outermost)
            for inst in function.instructions():
                accesses = inst.accesses
                # Only what may be quoted is spelled now: the rest would double the time.
                is_quotable = accesses or inst.opcode in ("alloca", "call", "invoke", "fence", "phi", "select")
                self._input[inst.line] = inst, function.name, shorten(str(inst)) if is_quotable else ""
                for access in accesses:
                    entry = self._enter(access, addresses, loops.depth(inst.block))
                    slot = addresses.of(access.pointer).anchor.base
                    if isinstance(slot, Alloca):
                        self.slots.setdefault(slot.line, []).append(entry)

    def _look_closer(self, function: Function) -> None:
        """Counters are now values, and inlined code is where it runs."""
        cx = Context(self._module, self._target, remarks=False)
        loops = cx.loops(function)
        addresses, recurrences = Addresses(cx.layout), find_recurrences(function, cx)
        name = functools.partial(self._sources.name, module=self._module)
        self._list_nests(function, loops.outermost)
        seen: dict[int, int] = {}
        for inst in function.instructions():
            loop = loops.loop_of(inst.block)
            depth = 0 if loop is None else loop.depth
            for access in inst.accesses if inst.line in self._accesses else []:
                known = self._accesses[inst.line].get((function.name, kind_of(access)))
                if known is not None and seen.get(id(known), -1) >= depth:
                    continue
                address = strides.address_of(access, recurrences) if loop or self._target.is_gpu else None
                entry = self._enter(access, addresses, depth, None if address is None else address.origin)
                seen[id(entry)] = depth
                entry.stride = None if loop is None else strides.loop_stride(address, loop, name)
                entry.thread_stride = strides.thread_stride(address, name)

    def _enter(self, access: Access, addresses: Addresses, depth: int, origin: Value | None = None) -> AccessEntry:
        """The entry for `access`, made or brought up to date."""
        inst, kind = access.inst, kind_of(access)
        objects = addresses.objects(addresses.of(access.pointer).anchor)
        if origin is not None and any(getattr(each, "opcode", "") == "inttoptr" for each in objects):
            objects = addresses.objects(addresses.of(origin).anchor)
        place = self._sources.place(self._module, inst.location)
        names = " or ".join(dict.fromkeys(filter(None, [self._name(each, addresses) for each in objects[:3]])))
        name, spelled = self._sources.access(names, kind, access.type is not None and access.type.space >= 0, place)
        quote = Quote(self._input[inst.line][2], inst.line, place, f"{kind} of {spelled}" if spelled else kind)
        entries = self._accesses.setdefault(inst.line, {})
        entry = entries.get((inst.function.name, kind))
        if entry is None:
            size = "bytes" if access.size is None else f"{access.size} bytes"
            type = size if access.type is None else str(access.type)
            entry = AccessEntry(kind, quote, name, self._target.space_name(access.space), type, depth)
            entry.on_stack = bool(objects) and all(isinstance(each, Alloca) for each in objects)
            entries[inst.function.name, kind] = entry
            self.functions[inst.function.name].accesses.append(entry)
        elif not entry.on_stack:  # a slot that has been split has lost its name
            entry.instruction, entry.object = quote, name
        entry.depth = depth
        if not self._sources.shows_ir:  # Numba's pointers are all generic, and NVIDIA's compiler resolves them
            homes = {each.type.space for each in objects if isinstance(each, GlobalVariable)} - {0}
            entry.space = self._target.space_name(homes.pop()) if len(homes) == 1 else "default"
        return entry

    def _name(self, value: Value, addresses: Addresses) -> str:
        if value is ANY_OBJECT:
            return ""
        name = self._sources.name(value, self._module)
        if (isinstance(value, Load) and name.startswith("%")) or name.isdigit() or not name:
            holder = addresses.of(value.accesses[0].pointer).anchor.base if isinstance(value, Load) else None
            held_in = "" if holder is None else self._sources.name(holder, self._module)
            return f"a pointer in {held_in}" if held_in and not held_in.startswith("%") else ""
        return name

    def _list_nests(self, function: Function, outermost: list[Loop]) -> None:
        for loop in outermost:
            instructions = loop.instructions()
            lines = [inst.line for inst in instructions if inst.line]
            known = (self._nests.get(line, {}).get(function.name) for line in [loop.header.terminator.line, *lines])
            nest = next(filter(None, known), None)
            if nest is None:
                nest = NestEntry(self._header(loop, instructions), 0)
                self.functions[function.name].nests.append(nest)
            nest.depth = _deepest(loop)
            for line in lines:
                self._nests.setdefault(line, {}).setdefault(function.name, nest)

    def _header(self, loop: Loop, instructions: list[Instruction]) -> Quote:
        """A latch's branch has the line of the `for`, where the header often has that of the body."""
        candidates = [*[latch.terminator for latch in loop.latches], *instructions]
        places = filter(None, (self._sources.place(self._module, inst.location) for inst in candidates))
        place = self._sources.loop_start(places)
        header = loop.header
        return Quote(f"{header.name}:", header.line or header.terminator.line, place)

    def owner(self, function: str, line: int) -> FunctionEntry | None:
        """The function of the input that `function` is, or is a copy of."""
        return self.functions.get(function) or self.functions.get(self._input[line][1] if line in self._input else "")

    def accesses(self, function: str, line: int, kind: str = "") -> list[AccessEntry]:
        """The entries for what came from `line` and is now in `function`."""
        entries = {key: entry for key, entry in self._accesses.get(line, {}).items() if kind in ("", key[1])}
        return [entry for key, entry in entries.items() if key[0] == function] or list(entries.values())

    def nest(self, function: str, line: int) -> NestEntry | None:
        nests = self._nests.get(line, {})
        return nests.get(function) or next(iter(nests.values()), None)

    def spelling(self, inst: Instruction, line: int) -> str:
        """How the input spells `inst`; empty if that is not known."""
        original, _, text = self._input.get(line, (None, "", ""))
        return text if original is not None and original.opcode == inst.opcode else ""


def _deepest(loop: Loop) -> int:
    depth, level = 0, [loop]
    while level:
        depth, level = depth + 1, [child for each in level for child in each.children]
    return depth

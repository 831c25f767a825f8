"""What an explanation holds. The JSON form has exactly these fields."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    """A line of source code. `text` is empty if the file cannot be read."""

    file: str
    line: int
    column: int
    text: str


@dataclass(frozen=True)
class Quote:
    """An instruction. `ir_line` is in the input IR, or 0; `about` says what it is: `load of A`."""

    ir: str
    ir_line: int
    source: Place | None
    about: str = ""


@dataclass(frozen=True)
class Note:
    """A remark in words. `outcome` is `done`, or says what stayed as it was: `stayed generic`."""

    pass_name: str
    applied: bool
    outcome: str
    reason: str
    message: str
    advice: str
    at: Quote
    blocker: Quote | None


@dataclass
class Stride:
    """How far the address moves in one step: `bytes` if that is a number, and always in words."""

    bytes: int | None
    text: str


@dataclass
class AccessEntry:
    #: `load`, `store`, `update` or `prefetch`.
    kind: str
    instruction: Quote
    #: The variable, argument or array that is accessed, as far as it can be told.
    object: str
    space: str
    type: str
    #: How many loops are around it.
    depth: int
    #: Per iteration of the innermost loop, and on a GPU from one thread to the next.
    stride: Stride | None = None
    thread_stride: Stride | None = None
    #: Whether it is to a slot of the stack frame.
    on_stack: bool = False
    #: The spaces of its copies in the output; empty if it is gone.
    spaces_after: list[str] = field(default_factory=list)
    #: Whether any copy is marked as reading memory that does not change.
    read_only_after: bool = False
    notes: list[Note] = field(default_factory=list)


@dataclass
class NestEntry:
    """An outermost loop and those in it."""

    header: Quote
    depth: int
    notes: list[Note] = field(default_factory=list)


@dataclass
class FunctionEntry:
    name: str
    #: The name in the source, where debug information gives it.
    source_name: str
    ir_line: int
    source: Place | None
    accesses: list[AccessEntry] = field(default_factory=list)
    nests: list[NestEntry] = field(default_factory=list)
    #: Remarks about neither an access nor a loop.
    notes: list[Note] = field(default_factory=list)
    #: For each pass, its rewrites that only tidied up: arithmetic, branches and dead code.
    tidied: dict[str, int] = field(default_factory=dict)

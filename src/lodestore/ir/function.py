"""Functions and their arguments."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, Final, TypeVar, overload

from lodestore.ir.attributes import NO_ATTRIBUTES, Attributes
from lodestore.ir.block import Block
from lodestore.ir.constants import undef
from lodestore.ir.errors import UsageError
from lodestore.ir.globals import GlobalValue
from lodestore.ir.instruction import Instruction
from lodestore.ir.intrinsic_table import Intrinsic, find_intrinsic
from lodestore.ir.types import FunctionType, Type, function_type
from lodestore.ir.values import Value, local_ref

if TYPE_CHECKING:
    from lodestore.ir.dominators import DominatorTree
    from lodestore.ir.module import Module

_I = TypeVar("_I", bound=Instruction)


class Argument(Value):
    __slots__ = ("_attributes", "function", "index")

    def __init__(self, function: Function, index: int, type: Type) -> None:
        super().__init__(type, "", [])
        self.function: Final = function
        self.index: Final = index
        self._attributes = NO_ATTRIBUTES

    @property
    def attributes(self) -> Attributes:
        return self._attributes

    @attributes.setter
    def attributes(self, attributes: Attributes) -> None:
        self._attributes = attributes
        self.touch()

    def touch(self) -> None:
        self.function.touch()


class Function(GlobalValue):
    """A definition, or a declaration if it has no blocks. Call `touch` after changing its header."""

    __slots__ = (
        "_blocks",
        "arguments",
        "attributes",
        "body",
        "body_line",
        "convention",
        "edge_version",
        "first_dominators",
        "intrinsic",
        "qualifiers",
        "result_attributes",
        "signature",
        "unread",
        "version",
    )

    def __init__(self, module: Module, ref: str, type: Type, signature: FunctionType, keywords: list[str]) -> None:
        super().__init__(module, ref, type, signature, keywords)
        self.signature = signature
        #: The calling convention, such as `ptx_kernel`; empty for C's.
        self.convention = ""
        self.result_attributes = NO_ATTRIBUTES
        self.attributes = NO_ATTRIBUTES
        #: `unnamed_addr` and `addrspace(N)`, which follow the parameters.
        self.qualifiers: list[str] = []
        self._blocks: list[Block] = []
        #: While the body is only text, what will read it.
        self.unread: Callable[[Function], None] | None = None
        #: The table's row, if this is an intrinsic that has one.
        self.intrinsic: Final[Intrinsic | None] = find_intrinsic(ref)
        #: These count every change, and the changes to blocks and edges, so analyses know when they are stale.
        self.version = 0
        self.edge_version = 0
        #: The tree that checking a lazily read body took, until an edge changes.
        self.first_dominators: DominatorTree | None = None
        # The input after the opening brace, and the line on which it starts.
        self.body = ""
        self.body_line = 0
        self.arguments: list[Argument] = []
        for index, parameter in enumerate(signature.parameters):
            self.arguments.append(Argument(self, index, parameter))

    def touch(self) -> None:
        self.source = ""
        self.version += 1

    def set_parameters(self, types: list[Type], result: Type | None = None) -> None:
        """Give it new arguments. Uses of the old ones, and all that names the function, are the caller's to mend."""
        self.value_type = self.signature = function_type(
            result or self.signature.result, types, self.signature.variadic
        )
        self.type = self.module.pointer_to(self.signature, self.type.space)
        self.arguments = [Argument(self, index, type) for index, type in enumerate(types)]
        self.touch()

    def note_edges_changed(self) -> None:
        self.version += 1
        self.edge_version += 1
        self.first_dominators = None

    @property
    def blocks(self) -> list[Block]:
        """For reading; change it through the methods here."""
        if self.unread is not None:
            self.read_body()
        return self._blocks

    def read_body(self) -> None:
        read, self.unread = self.unread, None
        if read is not None:
            read(self)

    def forget_blocks(self) -> None:
        """Throw the body's objects away. Undoing their cycles frees them now, with no help from the collector."""
        self.first_dominators = None
        for argument in self.arguments:
            argument.forget_users()
        for block in self._blocks:
            inst = block.first
            block.first = block.last = None
            block.dismantle()
            while inst is not None:
                following = inst.next
                inst.dismantle()
                inst = following
        self._blocks = []

    @property
    def is_declaration(self) -> bool:
        return not self._blocks and self.unread is None

    @property
    def entry(self) -> Block:
        if not self.blocks:
            raise UsageError(f"{self.ref} is only declared")
        return self.blocks[0]

    @property
    def subprogram(self) -> str:
        """The function's `!dbg` node, or empty."""
        for clause in self.clauses:
            if clause.startswith("!dbg "):
                return clause[len("!dbg ") :]
        return ""

    @overload
    def instructions(self) -> list[Instruction]: ...
    @overload
    def instructions(self, kind: type[_I]) -> list[_I]: ...
    def instructions(self, kind: type[Instruction] | None = None) -> list[Any]:
        """A fresh list of all instructions, or of those of one class, in the order of the text."""
        found: list[Instruction] = []
        for block in self.blocks:
            inst = block.first
            while inst is not None:
                if kind is None or issubclass(type(inst), kind):
                    found.append(inst)
                inst = inst.next
        return found

    def add_block(self, name: str = "", before: Block | None = None, after: Block | None = None) -> Block:
        """A new empty block: at the end, unless it is placed beside another."""
        block = Block(local_ref(name))
        self.insert_blocks([block], before, after)
        return block

    def insert_blocks(self, blocks: list[Block], before: Block | None = None, after: Block | None = None) -> None:
        position = len(self.blocks)
        if before is not None:
            position = self.blocks.index(before)
        elif after is not None:
            position = self.blocks.index(after) + 1
        self.blocks[position:position] = blocks
        for block in blocks:
            block.parent = self
        self.note_edges_changed()

    def erase_blocks(self, blocks: Collection[Block]) -> None:
        """Delete blocks that only each other lead to. Phis elsewhere are the caller's to mend."""
        if not blocks:
            return
        doomed = [inst for block in blocks for inst in block.instructions()]
        for inst in doomed:
            inst.set_operands([])
            for record in inst.take_debug_records():
                record.release()
        for inst in doomed:
            if inst.use_count:
                inst.replace_all_uses_with(undef(inst.type))
            inst.erase()
        for block in blocks:
            block.parent = None
        self._blocks = [block for block in self.blocks if block.parent is not None]
        self.note_edges_changed()

"""Phis, terminators, and the rare instructions that passes do not look into."""

from __future__ import annotations

from typing import Final, cast

from lodestore.ir import effects as fx
from lodestore.ir.block import Block
from lodestore.ir.constants import ConstInt
from lodestore.ir.errors import UsageError
from lodestore.ir.instruction import Instruction
from lodestore.ir.types import VOID, Type
from lodestore.ir.values import Value

_WIDE_PHI: Final = 64
_SPECIAL_TERMINATORS: Final = frozenset("indirectbr resume catchswitch catchret cleanupret".split())


class Phi(Instruction):
    """`operands[i]` comes from `blocks[i]`. There is one entry for each edge, so a block may repeat."""

    __slots__ = ("_places", "blocks")

    def __init__(self, type: Type, values: list[Value], blocks: list[Block], flags: int = 0) -> None:
        super().__init__("phi", type, values, flags)
        self.blocks = blocks
        # Where each value was when last looked for, so that replacing all of a wide phi's is not quadratic.
        self._places: dict[Value, list[int]] | None = None

    def exchange(self, old: Value, new: Value) -> None:
        operands = self.operands
        if len(operands) < _WIDE_PHI:
            super().exchange(old, new)
            return
        places = self._places
        known = None if places is None else places.get(old)
        if places is None or not known or known[-1] >= len(operands) or operands[known[-1]] is not old:
            places = self._places = {}
            for index, value in enumerate(operands):
                places.setdefault(value, []).append(index)
            known = places[old]
        index = known.pop()
        operands[index] = new
        places.setdefault(new, []).append(index)

    def dismantle(self) -> None:
        super().dismantle()
        self._places = None

    @property
    def incoming(self) -> list[tuple[Value, Block]]:
        return list(zip(self.operands, self.blocks, strict=True))

    def value_from(self, block: Block) -> Value:
        if block not in self.blocks:
            raise UsageError(f"'{self}' has no entry for {block.ref}")
        return self.operands[self.blocks.index(block)]

    def add_incoming(self, value: Value, block: Block) -> None:
        self.operands.append(value)
        self.blocks.append(block)
        value.add_user(self)
        self.touch()

    def remove_incoming(self, block: Block) -> Value:
        """Remove the entry of one edge from `block`, and return its value."""
        index = self.blocks.index(block)
        del self.blocks[index]
        value = self.operands.pop(index)
        value.drop_user(self)
        self.touch()
        return value

    def set_value_from(self, block: Block, value: Value) -> None:
        for index, source in enumerate(self.blocks):
            if source is block:
                self.set_operand(index, value)

    def replace_block(self, old: Block, new: Block) -> None:
        if old in self.blocks:
            self.blocks = [new if block is old else block for block in self.blocks]
            self.touch()

    def _copy(self, operands: list[Value]) -> Instruction:
        return Phi(self.type, operands, self.blocks.copy(), self.flags)


def phis_of(block: Block) -> list[Phi]:
    phis: list[Phi] = []
    inst = block.first
    while isinstance(inst, Phi):
        phis.append(inst)
        inst = inst.next
    return phis


class Terminator(Instruction):
    __slots__ = ()

    @property
    def is_terminator(self) -> bool:
        return True


class Branch(Terminator):
    """`operands` are the target alone, or the condition and the targets for true and for false."""

    __slots__ = ()

    def __init__(self, operands: list[Value]) -> None:
        super().__init__("br", VOID, operands)

    @property
    def condition(self) -> Value | None:
        return self.operands[0] if len(self.operands) == 3 else None

    @property
    def if_true(self) -> Block:
        """For an unconditional branch this and `if_false` are its one target."""
        return cast(Block, self.operands[1 if len(self.operands) == 3 else 0])

    @property
    def if_false(self) -> Block:
        return cast(Block, self.operands[-1])

    def _copy(self, operands: list[Value]) -> Instruction:
        return Branch(operands)


class Switch(Terminator):
    """`operands` are the condition, the default block, and then each case's constant and block."""

    __slots__ = ()

    def __init__(self, operands: list[Value]) -> None:
        super().__init__("switch", VOID, operands)

    @property
    def condition(self) -> Value:
        return self.operands[0]

    @property
    def default(self) -> Block:
        return cast(Block, self.operands[1])

    @property
    def cases(self) -> list[tuple[ConstInt, Block]]:
        operands = self.operands
        return [(cast(ConstInt, operands[i]), cast(Block, operands[i + 1])) for i in range(2, len(operands), 2)]

    def _copy(self, operands: list[Value]) -> Instruction:
        return Switch(operands)


class Return(Terminator):
    __slots__ = ()

    def __init__(self, value: Value | None) -> None:
        super().__init__("ret", VOID, [] if value is None else [value])

    @property
    def value(self) -> Value | None:
        return self.operands[0] if self.operands else None

    def _copy(self, operands: list[Value]) -> Instruction:
        return Return(operands[0] if operands else None)


class Unreachable(Terminator):
    __slots__ = ()

    def __init__(self) -> None:
        super().__init__("unreachable", VOID, [])

    def _copy(self, operands: list[Value]) -> Instruction:
        return Unreachable()


class Special(Instruction):
    """Exception handling, `indirectbr` and `va_arg`. `pieces` is the text around the operands' names."""

    __slots__ = ("pieces",)

    def __init__(self, opcode: str, type: Type, operands: list[Value], pieces: list[str]) -> None:
        super().__init__(opcode, type, operands)
        self.pieces: Final = pieces

    @property
    def is_terminator(self) -> bool:
        return self.opcode in _SPECIAL_TERMINATORS

    @property
    def effects(self) -> int:
        if self.opcode == "indirectbr":
            return 0
        if self.opcode == "landingpad":
            return fx.WRITES_HIDDEN
        return fx.READS | fx.WRITES | fx.UNLISTED if self.opcode == "va_arg" else fx.UNKNOWN

    def _copy(self, operands: list[Value]) -> Instruction:
        return Special(self.opcode, self.type, operands, self.pieces)

"""What a guard has settled about the code behind it."""

from __future__ import annotations

from typing import Final

from lodestore.ir import Block, Instruction


class Decisions:
    def __init__(self) -> None:
        #: Selects, minima and maxima, each with the position of the operand that it gives.
        self.choices: Final[list[tuple[Instruction, int]]] = []
        #: Blocks that end in a branch, each with the successor that it takes.
        self.ways: Final[list[tuple[Block, Block]]] = []

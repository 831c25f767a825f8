"""Vector loads that overlap each other, as those of `a[j - 1]`, `a[j]` and `a[j + 1]` do, and which to replace.

A wide vector that starts at any element often straddles two cache lines, and then takes two turns at a load port. A
light stencil is bound by such loads while its arithmetic units idle, so that shuffles cost it nothing.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.plan import PIECE_BYTES
from lodestore.analysis.recurrences import Recurrences
from lodestore.ir import Call, Instruction, Load, Phi, Store, Type, VectorType
from lodestore.ir.types import scalar_bits
from lodestore.targets import Target

#: Narrower vectors seldom straddle two lines.
LEAST_BITS: Final = 256
_ARITHMETIC_PORTS: Final = 2.0
_CYCLES_A_STORE: Final = 2.0
#: What a division or a call counts for, in additions.
_SLOW_OPERATION: Final = 5
_LEAST_SPEED_UP: Final = 1.05
_SPARE_REGISTERS: Final = 6


class Window:
    """Loads of one type, at most a vector apart, that all move on by one vector in each iteration."""

    def __init__(self, type: VectorType, start: Expr, loads: dict[Instruction, int]) -> None:
        self.type: Final = type
        #: The address of the hindmost load in the first iteration.
        self.start: Final = start
        #: In the order of execution, each with the elements by which it lies ahead of the hindmost.
        self.loads: Final = loads
        self.places: Final = sorted(set(loads.values()))
        self.element_bytes: Final = scalar_bits(type) // 8


def find_windows(loop: Loop, recurrences: Recurrences) -> list[Window]:
    rows: dict[tuple[VectorType, Expr], dict[Instruction, int]] = {}
    for inst in loop.instructions():
        type, bits = inst.type, scalar_bits(inst.type)
        if isinstance(inst, Load) and isinstance(type, VectorType) and not type.scalable and bits in (8, 16, 32, 64):
            access = inst.accesses[0]
            parts = recurrences.of(access.pointer, inst).affine(loop)
            if parts is not None and parts[0].base is not None and parts[1].constant == access.size:
                place = parts[0].constant_term // (bits // 8)
                rows.setdefault((type, parts[0] - place * (bits // 8)), {})[inst] = place
    windows: list[Window] = []
    for (type, row), loads in rows.items():
        while loads and type.count * scalar_bits(type) >= LEAST_BITS:
            least = min(loads.values())
            near = {load: place - least for load, place in loads.items() if place - least <= type.count}
            windows.append(Window(type, row + least * (scalar_bits(type) // 8), near))
            loads = {load: place for load, place in loads.items() if load not in near}
    return [window for window in windows if len(window.places) > 1]


def worthwhile(windows: list[Window], loop: Loop, recurrences: Recurrences, target: Target) -> list[Window]:
    """The windows that bring the loop's scarcest resource lowest, if they bring it low enough."""
    usage = _Usage(loop, recurrences, target)
    best, count = usage.cycles / _LEAST_SPEED_UP, 0
    windows = sorted(windows, key=lambda window: usage.shuffles(window) / (len(window.places) - 1))
    for index, window in enumerate(windows):
        usage.slide(window)
        if usage.cycles < best and usage.carried + _SPARE_REGISTERS <= target.vector_registers:
            best, count = usage.cycles, index + 1
    return windows[:count]


class _Usage:
    """What one iteration asks of the processor, in operations on whole registers. A load takes about a cycle."""

    def __init__(self, loop: Loop, recurrences: Recurrences, target: Target) -> None:
        self._bits = target.vector_bits
        self._stores = self._arithmetic = self.carried = 0
        loads: dict[Expr, int] = {}
        for inst in loop.instructions():
            registers = max(self._registers(value.type) for value in [inst, *inst.operands])
            if isinstance(inst, Store):
                self._stores += registers
            elif isinstance(inst, Load):
                loads[recurrences.of(inst.accesses[0].pointer, inst)] = registers
            elif isinstance(inst, Phi):
                self.carried += registers
            elif any(isinstance(one.type, VectorType) and loop.defines(one) for one in inst.operands):
                is_slow = isinstance(inst, Call) or inst.opcode == "fdiv"
                self._arithmetic += registers * (_SLOW_OPERATION if is_slow else not _is_broadcast(inst, loop))
        self._loads = sum(loads.values())

    @property
    def cycles(self) -> float:
        return max(float(self._loads), self._stores * _CYCLES_A_STORE, self._arithmetic / _ARITHMETIC_PORTS)

    def _registers(self, type: Type) -> int:
        return max(type.count * scalar_bits(type) // self._bits, 1) if isinstance(type, VectorType) else 0

    def shuffles(self, window: Window) -> int:
        """A shift by whole pieces takes one shuffle. Any other is made from the two nearest of those."""
        shifts = [(window.places[-1] - place) * window.element_bytes for place in window.places[:-1]]
        pieces = {(shift + up) // PIECE_BYTES for shift in shifts for up in (0, PIECE_BYTES - 1)}
        count = len([piece for piece in pieces if piece * PIECE_BYTES * 8 % self._bits])
        count += sum([0 if shift % PIECE_BYTES == 0 else 1 if shift % 8 == 0 else 2 for shift in shifts])
        return count * self._registers(window.type)

    def slide(self, window: Window) -> None:
        self._loads -= (len(window.places) - 1) * self._registers(window.type)
        self._arithmetic += self.shuffles(window)
        self.carried += 1


def _is_broadcast(inst: Instruction, loop: Loop) -> bool:
    """Whether `inst` spreads a value from before the loop over the lanes, which LLVM will do just once."""
    source = inst.operands[0]
    return (
        inst.opcode == "shufflevector"
        and isinstance(source, Instruction)
        and source.opcode == "insertelement"
        and not any(map(loop.defines, source.operands))
    )

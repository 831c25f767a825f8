"""The rules that passes rely on: types, the shape of blocks, phis that match edges, and dominance."""

from __future__ import annotations

from lodestore.ir.block import Block
from lodestore.ir.calls import Call
from lodestore.ir.control import Phi, Special
from lodestore.ir.dominators import DominatorTree
from lodestore.ir.errors import InvalidIRError
from lodestore.ir.function import Argument, Function
from lodestore.ir.globals import GlobalValue
from lodestore.ir.instruction import PADS, Instruction
from lodestore.ir.module import Module
from lodestore.ir.typecheck import check_types
from lodestore.ir.types import METADATA
from lodestore.ir.values import Value


class Violation:
    __slots__ = ("inst", "rule")

    def __init__(self, inst: Instruction, rule: str) -> None:
        self.inst = inst
        self.rule = rule


def verify(unit: Module | Function) -> None:
    """Raise InvalidIRError, naming the instruction and the rule, if `unit` is not well formed."""
    for function in unit.definitions if isinstance(unit, Module) else [unit]:
        for block in function.blocks:
            if block.last is None:
                raise InvalidIRError(f"in {function.ref}: block '{block.name}' is empty")
        violation = _find_broken_link(function) or find_violation(function)
        if violation is not None:
            raise InvalidIRError(f"in {function.ref}: {violation.rule}\n  {violation.inst}")


def find_violation(function: Function, dominators: DominatorTree | None = None) -> Violation | None:
    """The first broken rule in a function whose blocks are not empty."""
    if not function.blocks:
        return None
    if function.entry.use_count:
        return Violation(function.entry.users[0], "the entry block cannot be branched to")
    dominators = dominators or DominatorTree(function)
    for block in function.blocks:
        inst = block.first
        while inst is not None:
            try:
                check_types(inst)
                _check_place(inst, block)
                _check_dominance(inst, dominators)
            except InvalidIRError as error:
                return Violation(inst, str(error))
            inst = inst.next
    return None


def _check_place(inst: Instruction, block: Block) -> None:
    if inst.is_terminator != (inst.next is None):
        raise InvalidIRError("a block must end with its only terminator")
    previous = inst.previous
    must_be_first = isinstance(inst, Phi) or (isinstance(inst, Special) and inst.opcode in PADS)
    if must_be_first and previous is not None and not isinstance(previous, Phi):
        raise InvalidIRError(f"only phis may come before '{inst.opcode}' in its block")
    if isinstance(inst, Phi) and not (isinstance(previous, Phi) and len(inst.blocks) < 3 and _alike(inst, previous)):
        _check_entries(inst, block)


def _alike(phi: Phi, checked: Phi) -> bool:
    return phi.blocks == checked.blocks and (len(phi.blocks) < 2 or phi.blocks[0] is not phi.blocks[1])


def _check_entries(phi: Phi, block: Block) -> None:
    predecessors, sources = block.predecessors, phi.blocks
    if len(predecessors) == 2 == len(sources) and sources[0] is not sources[1]:
        same = 0 if sources[0] is predecessors[0] else 1
        if sources[0] is predecessors[same] and sources[1] is predecessors[1 - same]:
            return
    edges: dict[Block, int] = {}
    for predecessor in predecessors:
        edges[predecessor] = edges.get(predecessor, 0) + 1
    values: dict[Block, Value] = {}
    for index, source in enumerate(phi.blocks):
        edges[source] = edges.get(source, 0) - 1
        value = phi.operands[index]
        first = values.setdefault(source, value)
        if first is not value and (first.ref != value.ref or not first.ref):
            raise InvalidIRError(f"the phi has two different values for '{source.ref}'")
    if any(edges.values()):
        raise InvalidIRError("a phi must have one entry for each edge into its block")


def _check_dominance(inst: Instruction, dominators: DominatorTree) -> None:
    for index, operand in enumerate(inst.operands):
        is_plain = operand is inst.previous and not isinstance(inst, Phi)
        if not is_plain and not dominators.reaches_operand(operand, inst, index) and not _is_wrapped(inst, index):
            raise InvalidIRError(f"'{operand.ref or operand}' is not defined on every path to this use")


def _is_wrapped(inst: Instruction, index: int) -> bool:
    """Whether the operand is passed as metadata, which need not be defined yet."""
    return isinstance(inst, Call) and inst.signature.parameters[index : index + 1] == [METADATA]


def _find_broken_link(function: Function) -> Violation | None:
    """What only a rewrite can get wrong, and the parser cannot."""
    unseen: dict[Instruction, int] = {}
    for inst in function.instructions():
        unseen.setdefault(inst, inst.use_count)
        for operand in inst.operands:
            if isinstance(operand, Instruction):
                unseen[operand] = unseen.get(operand, operand.use_count) - 1
            if not _belongs(operand, function):
                return Violation(inst, f"operand '{operand.ref}' was erased or belongs to another function")
        for user in inst.users:
            if not _belongs(user, function):
                return Violation(inst, f"a {user.opcode} that is not in the function still uses this")
        if isinstance(inst, Phi) and not all(_belongs(block, function) for block in inst.blocks):
            return Violation(inst, "the phi names a block that is not in the function")
        for record in inst.debug_records or []:
            if not all(_belongs(value, function) for value in record.values):
                return Violation(inst, "a debug record before this names a value that is not in the function")
    for value, count in unseen.items():
        if count:
            return Violation(value, "its uses are miscounted: change operands only with set_operand")
    return None


def _belongs(value: Value, function: Function) -> bool:
    if isinstance(value, Instruction):
        return value.parent is not None and value.parent.parent is function
    if isinstance(value, Block):
        return value.parent is function
    if isinstance(value, Argument):
        return value.function is function
    return not isinstance(value, GlobalValue) or function.module.symbols.get(value.ref) is value

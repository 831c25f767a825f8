"""Compute each element of a temporary array where it is read, so that `np.sum(a * b)` is one loop and no array.

One loop fills the whole array, each element from its own index alone, and comes before every read. Nothing on the
way from there to a read changes or frees what that loop loads. So the same operations give the same value at the
read, and access only what the loop did.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.expressions import Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.analysis.speculation import can_speculate
from lodestore.analysis.temporaries import Temporary, change_of_count, find_temporary, is_plain_allocation
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    FALSE,
    TRUE,
    Access,
    Argument,
    Block,
    Builder,
    Call,
    Function,
    Instruction,
    Load,
    Phi,
    Select,
    Store,
    Value,
    zero,
)
from lodestore.ir import effects as fx
from lodestore.rewrite.cfg import replace_terminator_by_jump
from lodestore.rewrite.cleanup import dead_instructions, erase_all
from lodestore.rewrite.expand import Expander

_MOST_TEMPORARIES: Final = 16
_MOST_READS: Final = 4
_FARTHEST_READ: Final = 64
#: More than this, or anything slow, is better done in vectors than beside a scalar sum.
_MOST_OPERATIONS: Final = 8
_SLOW: Final = frozenset(["fdiv", "frem", "sdiv", "udiv", "srem", "urem"])
_FREE: Final = frozenset(["phi", "getelementptr", "select", "load"])


class _Recipe:
    """How `loop` computes what it stores."""

    def __init__(self, loop: Loop, store: Access) -> None:
        self.loop: Final = loop
        self.store: Final = store
        #: In order. Its phis are in `phis` instead, each as an expression of the counter, or None if always zero.
        self.steps: list[Instruction] = []
        self.phis: Final[dict[Phi, Expr | None]] = {}
        #: Each read of the array, with the index of its element.
        self.reads: Final[list[tuple[Instruction, Expr]]] = []


@function_pass("forward-temporaries", "Compute the elements of Numba's temporary arrays where they are read.")
def forward_temporaries(function: Function, cx: Context) -> None:
    calls = [call for call in function.instructions(Call) if is_plain_allocation(call)]
    for call in calls[:_MOST_TEMPORARIES] if calls and cx.loops(function).is_reducible else []:
        temporary = find_temporary(call, function, cx)
        recipe = None if temporary is None else _find_recipe(temporary, function, cx)
        if temporary is not None and recipe is not None and cx.attempt(call, "computed-where-read"):
            _forward(temporary, recipe)
            erase_all(dead_instructions(function))


def _find_recipe(temporary: Temporary, function: Function, cx: Context) -> _Recipe | None:
    stores = [access for access in temporary.accesses if access.writes]
    reads = [access for access in temporary.accesses if not access.writes]
    if temporary.is_compared or len(temporary.data) != 1 or len(stores) != 1 or len(reads) > _MOST_READS:
        return None
    store, size = stores[0], stores[0].size
    loop = cx.loops(function).loop_of(store.inst.block)
    if loop is None or len(loop.blocks) != 1 or len(loop.exits) != 1 or not isinstance(store.inst, Store) or not size:
        return None
    recurrences, dominators = cx.analysis(function, find_recurrences), cx.dominators(function)
    start, trips = recurrences.of(temporary.data[0]), recurrences.trip_count(loop)
    if trips is None or recurrences.of(store.pointer) != start + recurrences.counter(loop) * size:
        return None
    if (recurrences.of(temporary.allocation.arguments[0], loop.header) - trips * size).modulo(64).terms:
        return None
    recipe = _Recipe(loop, store)
    if not _find_steps(recipe, function, cx):
        return None
    for read in reads:
        address, block = recurrences.of(read.pointer), read.inst.block
        index = address.offset.divided_by(size) if address.base is temporary.data[0] else None
        if index is None or not isinstance(read.inst, Load) or read.type is not store.type or loop.contains(block):
            return None
        leaves = [leaf for expr in recipe.phis.values() if expr is not None for leaf in expr.at(loop, index).leaves]
        if any(leaf.loop is not None and not leaf.loop.contains(block) for leaf in leaves):
            return None
        if any(leaf.value is other.inst for leaf in leaves for other in reads):
            return None  # `t[t[0]]`, whose index is about to be replaced
        if not dominators.dominates(loop.header, block) or not _is_undisturbed(temporary, recipe, block, function, cx):
            return None
        recipe.reads.append((read.inst, index))
    return recipe


def _find_steps(recipe: _Recipe, function: Function, cx: Context) -> bool:
    loop, recurrences = recipe.loop, cx.analysis(function, find_recurrences)
    instructions = loop.instructions()
    needed: set[Value] = {recipe.store.inst.operands[0]}
    for inst in reversed(instructions):
        if not all(map(loop.defines, inst.users)):
            return False
        if inst not in needed:
            if inst is not recipe.store.inst and not inst.is_terminator and not inst.is_removable:
                return False
        elif isinstance(inst, Phi):
            expr = recurrences.of(inst) if recurrences.bits(inst) else None
            recipe.phis[inst] = expr if expr is not None and expr.affine(loop) is not None else None
            if recipe.phis[inst] is None and not _is_broadcast_index(inst, loop):
                return False
        elif (isinstance(inst, Load) and inst.accesses[0].is_simple) or _is_quick(inst):
            recipe.steps.insert(0, inst)
            needed.update(inst.operands)
        else:
            return False
    return len([inst for inst in recipe.steps if inst.opcode not in _FREE]) <= _MOST_OPERATIONS


def _is_quick(inst: Instruction) -> bool:
    if isinstance(inst, Call):
        return inst.intrinsic in ("llvm.fabs", "llvm.abs")
    return can_speculate(inst) and inst.opcode not in _SLOW and inst.opcode != "freeze"


def _is_broadcast_index(phi: Phi, loop: Loop) -> bool:
    """It starts at zero, and only feeds a fixed choice between itself and something else."""
    select = phi.value_from(loop.header)
    if not isinstance(select, Select) or loop.defines(select.condition) or phi.users != [select]:
        return False
    return all(phi.value_from(block) is zero(phi.type) for block in loop.entering)


def _is_undisturbed(temporary: Temporary, recipe: _Recipe, end: Block, function: Function, cx: Context) -> bool:
    """Whether what the recipe loads stays as it is on every way from its loop through `end`."""
    alias = AliasAnalysis(function, cx.target, cx.dominators(function))
    sources = [alias.location(inst.accesses[0]) for inst in recipe.steps if isinstance(inst, Load)]
    blocks = [end]
    for block in blocks:
        earlier = [each for each in dict.fromkeys(block.predecessors) if each is not recipe.loop.header]
        blocks += [each for each in earlier if each not in blocks]
        if len(blocks) > _FARTHEST_READ:
            return False
    for inst in [inst for block in blocks for inst in block.instructions()]:
        if isinstance(inst, Store) and inst.accesses[0].is_simple:
            written = alias.location(inst.accesses[0])
            if any(alias.may_alias(written, source, True) for source in sources):
                return False
        elif change := change_of_count(inst):
            # The caller holds a parameter.
            if change < 0 and inst not in temporary.counts and not isinstance(inst.operands[0], Argument):
                return False
        elif inst.effects & (fx.WRITES | fx.SYNCHRONIZES) and not is_plain_allocation(inst):
            return False
    return True


def _forward(temporary: Temporary, recipe: _Recipe) -> None:
    loop, stored = recipe.loop, recipe.store.inst.operands[0]
    for read, index in recipe.reads:
        builder = Builder(read)
        expander = Expander(builder)
        copies: dict[Value, Value] = {
            phi: zero(phi.type) if expr is None else expander.value(expr.at(loop, index), phi.type)
            for phi, expr in recipe.phis.items()
        }
        for inst in recipe.steps:
            copy = copies[inst] = builder.insert(inst.clone([copies.get(each, each) for each in inst.operands]))
            copy.attached = {kind: node for kind, node in inst.attached.items() if kind == "dbg"}
        read.replace_with(copies.get(stored, stored))
    recipe.store.inst.erase()
    replace_terminator_by_jump(loop.header, loop.exits[0])
    for test in temporary.tests:
        test.replace_with(FALSE if test.predicate == "eq" else TRUE)
    assumptions = [user for user in temporary.data[0].users if isinstance(user, Call)]
    erase_all([*temporary.counts, *assumptions])
    temporary.allocation.replace_with(zero(temporary.allocation.type))

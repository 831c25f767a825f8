"""Carry what one iteration of an inner loop stores to the next in a register, as in `D[i, j] = f(D[i, j - 1])`.

The load must come before the store in every iteration, and read exactly what the store wrote in the one before;
nothing else in the loop may write there. Its first value is loaded before the loop, which is safe because the first
iteration is certain to load it.

LLVM does the same for a single row, but not once `jam-loops` has put the stores of several rows in one loop.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.expressions import Expr
from lodestore.analysis.guards import is_fallback
from lodestore.analysis.loops import Loop
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import Access, Builder, Function, Load, Phi, Store
from lodestore.ir import effects as fx
from lodestore.rewrite.expand import Expander

_MOST_INSTRUCTIONS: Final = 200

#: A load, its address in the first iteration, and the store that it reads from in all others.
_Forwarding = tuple[Access, Expr, Access]


@function_pass("forward-stores", "Carry a stored value to the next iteration of an inner loop in a register.")
def forward_stores(function: Function, cx: Context) -> None:
    forest = cx.loops(function)
    loops = [loop for loop in forest.loops if forest.is_reducible and loop.parent is not None and not loop.children]
    found = [(loop, each) for loop in loops for each in _find(loop, function, cx)]
    carried = [
        (load.inst, _carry(loop, load, first, store))
        for loop, (load, first, store) in found
        if cx.attempt(load.inst, "carried-in-register")
    ]
    # Only now, since one loop's first address may be computed from what another loaded.
    for inst, phi in carried:
        inst.replace_with(phi)


def _find(loop: Loop, function: Function, cx: Context) -> list[_Forwarding]:
    instructions, latch = loop.instructions(), loop.latch
    if latch is None or len(instructions) > _MOST_INSTRUCTIONS or loop.preheader is None or is_fallback(loop):
        return []
    if any(inst.effects and not isinstance(inst, (Load, Store)) for inst in instructions):
        return []
    accesses = [access for inst in instructions for access in inst.accesses]
    if not all(access.is_simple for access in accesses) or not any(inst.effects & fx.WRITES for inst in instructions):
        return []
    dominators, recurrences = cx.dominators(function), cx.analysis(function, find_recurrences)
    regular = [access for access in accesses if dominators.dominates(access.inst.block, latch)]
    stores = {recurrences.of(access.pointer, access.inst): access for access in regular if access.writes}
    found: list[_Forwarding] = []
    for load in [access for access in regular if access.reads and stores]:
        address = recurrences.of(load.pointer, load.inst)
        parts = address.affine(loop)
        if parts is None or not parts[1].terms:
            continue
        store = stores.get(address + parts[1])
        if store is None or store.type is not load.type or parts[0].base is None:
            continue
        is_certain = all(dominators.dominates(load.inst.block, block) for block in loop.exiting)
        if is_certain and dominators.is_available(load.inst, store.inst):
            alias = AliasAnalysis(function, cx.target, dominators, loop)
            others = [alias.location(other) for other in accesses if other.writes and other is not store]
            if not any(alias.may_alias(other, alias.location(load), across_iterations=True) for other in others):
                found.append((load, parts[0], store))
    return found


def _carry(loop: Loop, load: Access, first: Expr, store: Access) -> Phi:
    preheader, latch, pointer = loop.preheader, loop.latch, load.pointer
    assert preheader is not None and latch is not None and store.data is not None
    builder = Builder(preheader.terminator, load.inst)
    initial = builder.load(load.inst.type, Expander(builder).value(first, pointer.type), load.align)
    phi = Builder(loop.header.terminator, load.inst).phi(load.inst.type, load.inst.name)
    for block in loop.header.predecessors:
        phi.add_incoming(store.data.value if block is latch else initial, block)
    return phi

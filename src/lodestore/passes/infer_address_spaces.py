"""Turn generic accesses into global, shared, constant or local ones, within one function.

A pointer is based on the object that it was computed from, and may not be used to reach any other. So if all that
can flow into a pointer (`analysis/spaces`) lies in one space, every access through it does. Only the address
operand changes: a pointer that is stored, returned or passed on keeps its generic bits. Where the program assumes
or tests a pointer's space, that holds for the code which the assumption, or the test's edge, dominates. Typed-pointer
IR may have no `freeze`, which keeps loads behind a test, so there only assumptions count.
"""

from __future__ import annotations

from lodestore.analysis.spaces.inference import SpaceMap, infer_in_function
from lodestore.engine import Context, function_pass
from lodestore.ir import Binary, Branch, Call, Cast, Constant, ConstInt, Function, Instruction, Phi, Use, Value
from lodestore.rewrite.narrowing import Narrowing, has_generic_uses
from lodestore.rewrite.pinning import addressing_uses, pin
from lodestore.targets import NO_SPACE, Target


@function_pass("infer-address-spaces", "Turn generic accesses into global, shared, constant or local ones.")
def infer_address_spaces(function: Function, cx: Context) -> None:
    target = cx.target
    if not target.has_flat_space(function) or not has_generic_uses(function, target.flat_space):
        return
    if any(target.tested_space(call) != NO_SPACE for call in function.instructions(Call)):
        _apply_predicates(function, infer_in_function(function, target), cx)
    Narrowing(function, infer_in_function(function, target), cx, explain=True).run()


def _apply_predicates(function: Function, known: SpaceMap, cx: Context) -> None:
    for block in cx.dominators(function).order:
        for inst in block.instructions():
            if isinstance(inst, Call) and inst.intrinsic == "llvm.assume" and inst.next is not None:
                _apply(inst.operands[0], True, inst, inst.next, known, cx)
            elif isinstance(inst, Branch) and inst.condition is not None and not cx.module.typed_pointers:
                for holds, successor in ((True, inst.if_true), (False, inst.if_false)):
                    place = successor.insertion_point
                    if len(successor.predecessors) == 1 and place is not None:
                        _apply(inst.condition, holds, inst, place, known, cx)


def _apply(condition: Value, holds: bool, cause: Instruction, place: Instruction, known: SpaceMap, cx: Context) -> None:
    """Use what `condition` says of pointers in all that `place` dominates."""
    dominators = cx.dominators(place.function)

    def is_covered(use: Use) -> bool:
        user = use.user
        at = user.blocks[use.index].terminator if isinstance(user, Phi) else user
        if at.block is place.block:
            return not at.comes_before(place)
        return dominators.is_reachable(at.block) and dominators.dominates(place.block, at.block)

    for pointer, space in _implied_spaces(condition, holds, cx.target):
        uses = addressing_uses(pointer, is_covered) if known.space_of(pointer) == NO_SPACE else []
        if uses and cx.attempt(cause, "tested-space", f"here the pointer is in {cx.target.space_name(space)} memory"):
            pin(uses, space, place, place.block is not place.function.entry and not cx.module.typed_pointers)


def _implied_spaces(condition: Value, holds: bool, target: Target) -> list[tuple[Value, int]]:
    found: list[tuple[Value, int]] = []
    excluded: dict[Value, set[int]] = {}
    pending = [(condition, holds)]
    for _ in range(16):
        if not pending:
            break
        value, truth = pending.pop()
        if isinstance(value, Binary) and value.opcode == ("and" if truth else "or"):
            pending += [(value.left, truth), (value.right, truth)]
        elif isinstance(value, Binary) and value.opcode == "xor" and isinstance(value.right, ConstInt):
            pending.append((value.left, truth == value.right.is_zero))
        elif isinstance(value, Call) and target.tested_space(value) != NO_SPACE:
            pointer = value.operands[0]
            while isinstance(pointer, Cast) and pointer.opcode == "bitcast":
                pointer = pointer.source
            if truth:
                found.append((pointer, target.tested_space(value)))
            else:
                excluded.setdefault(pointer, set()).add(target.tested_space(value))
    if target.is_noop_cast(target.constant_space, target.global_space):
        others = {target.shared_space, target.local_space}
        found += [(pointer, target.global_space) for pointer, spaces in excluded.items() if spaces >= others]
    return [(pointer, space) for pointer, space in found if not isinstance(pointer, Constant)]

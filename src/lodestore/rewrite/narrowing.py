"""Moving the accesses, compares and tests of generic pointers into the space that those are known to be in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lodestore.analysis.spaces.choices import rebuilt_from, without_offsets
from lodestore.analysis.spaces.inference import SpaceMap
from lodestore.ir import (
    FALSE,
    TRUE,
    Access,
    Argument,
    Builder,
    Call,
    Cast,
    Compare,
    Function,
    GetElementPtr,
    Instruction,
    Module,
    Phi,
    Undef,
    Value,
    flags,
)
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.twins import Twins, cast_source
from lodestore.targets import NO_SPACE, Target

if TYPE_CHECKING:
    from lodestore.engine import Context


def has_generic_uses(function: Function, flat: int) -> bool:
    """Whether any instruction has a generic pointer as an operand, a callee aside."""
    for inst in function.instructions():
        for operand in inst.operands:
            if operand.type.space == flat and not isinstance(operand, Function):
                return True
    return False


def is_by_value(pointer: Value) -> bool:
    """Whether it points into a by-value argument, which the back end finds a place for."""
    root = without_offsets(pointer)
    return isinstance(root, Argument) and root.attributes.has("byval")


def generic_accesses(function: Function, flat: int) -> list[Access]:
    """Those that the back end would leave generic."""
    accesses = [access for inst in function.instructions() for access in inst.accesses if access.space == flat]
    return [access for access in accesses if not is_by_value(access.pointer)]


def can_move(access: Access, space: int, target: Target) -> bool:
    if access.volatile and not target.has_volatile_form(access, space):
        return False
    return access.can_change_space and target.supports_access(access, space)


def allow_casts(module: Module, space: int, target: Target) -> None:
    """Withdraw the promises that a new cast from `space` to generic would break, in the callers too."""
    names = target.attributes_against_casts(space)
    for function in module.definitions if names else []:
        attributes = function.attributes.without(*names)
        if attributes is not function.attributes:
            function.attributes = attributes
            function.touch()


class Narrowing:
    """Rewrites one function. With `explain`, it also says why each access that stays generic does."""

    def __init__(self, function: Function, spaces: SpaceMap, cx: Context, explain: bool) -> None:
        self._function = function
        self._spaces = spaces
        self._cx = cx
        self._target = cx.target
        self._explain = explain and cx.explaining
        self._twins = Twins(spaces, cx.dominators(function), cx.target)
        self._unused: list[Value] = []

    def run(self) -> None:
        flat = self._target.flat_space
        dominators = self._cx.dominators(self._function)
        reachable = [inst for block in dominators.order for inst in block.instructions()]
        for inst in reachable:
            for access in inst.accesses:
                if access.space == flat:
                    self._move_access(access)
        for inst in reachable:
            if not inst.operands or inst.operands[0].type.space != flat:
                continue
            if isinstance(inst, Compare):
                self._move_compare(inst)
            elif isinstance(inst, Cast) and inst.opcode == "addrspacecast":
                self._drop_cast(inst)
            elif isinstance(inst, Call):
                self._answer_test(inst)
        self._clean_up()

    def _move_access(self, access: Access) -> None:
        inst, pointer, target = access.inst, access.pointer, self._target
        space = self._spaces.space_of(pointer)
        if space == NO_SPACE:
            if self._explain:
                self._explain_unknown(inst, pointer)
            return
        name = target.space_name(space)
        if access.volatile and not target.has_volatile_form(access, space):
            self._refuse(inst, "no-volatile-form", f"it would not stay volatile in {name} memory")
        elif not can_move(access, space, target):
            self._refuse(inst, "no-such-access", f"the target has no such access to {name} memory")
        elif self._cx.attempt(inst, "known-space", f"the pointer is always in {name} memory"):
            access.set_address(self._twins.of(pointer, space))
            self._unused.append(pointer)

    def _refuse(self, inst: Instruction, reason: str, detail: str) -> None:
        if self._explain:
            self._cx.missed(inst, reason, None, detail)

    def _explain_unknown(self, inst: Instruction, pointer: Value) -> None:
        spaces = self._spaces
        seen = {pointer}
        while unresolved := [v for v in rebuilt_from(pointer) if v not in seen and spaces.candidates(v) != []]:
            unresolved = [source for source in unresolved if spaces.space_of(source) == NO_SPACE]
            if not unresolved:
                break
            pointer = unresolved[0]
            seen.add(pointer)
        if is_by_value(pointer):
            return
        blocker = pointer if isinstance(pointer, Instruction) else None
        candidates = spaces.candidates(pointer)
        if candidates:
            names = " or ".join([self._target.space_name(space) for space in candidates])
            self._cx.missed(inst, "mixed-spaces", blocker, f"the pointer may be in {names} memory")
        else:
            self._cx.missed(inst, "unknown-space", blocker, f"nothing says where {pointer.ref or 'it'} points")

    def _move_compare(self, compare: Compare) -> None:
        spaces = self._spaces
        sides = compare.operands.copy()
        space = max([spaces.space_of(side) for side in sides])
        if space == NO_SPACE or compare.predicate.startswith("s") or not any(map(self._comes_narrow, sides)):
            return
        for side in sides:
            if spaces.candidates(side) not in ([], [space]) or not spaces.survives_cast(side, space):
                return
            # Null need not be the lowest address of the new space.
            if compare.predicate not in ("eq", "ne") and self._target.null_address(space) and spaces.may_be_null(side):
                return
        if self._cx.attempt(compare, "same-space", f"both sides are in {self._target.space_name(space)} memory"):
            compare.set_operands([self._twins.of(side, space) for side in sides])
            compare.flags &= ~flags.SAMESIGN
            self._unused += sides

    def _comes_narrow(self, pointer: Value) -> bool:
        """Whether using the narrow form lets the generic one die, and is not merely one more cast."""
        if (pointer, self._spaces.space_of(pointer)) in self._twins.made and rebuilt_from(pointer):
            return True
        while isinstance(pointer, GetElementPtr):
            pointer = pointer.base
        if rebuilt_from(pointer):
            return any(cast_source(source) is not None for source in rebuilt_from(pointer)) or (
                (pointer, self._spaces.space_of(pointer)) in self._twins.made
            )
        return cast_source(pointer) is not None

    def _drop_cast(self, cast: Cast) -> None:
        pointer, space = cast.source, cast.type.space
        if self._spaces.space_of(pointer) != space or not self._comes_narrow(pointer):
            return
        if self._twins.made.get((pointer, space)) is not cast and self._cx.attempt(cast, "round-trip"):
            narrow = Builder(cast).pointer_cast(self._twins.of(pointer, space), cast.type)
            cast.replace_all_uses_with(narrow)
            self._unused.append(cast)

    def _answer_test(self, call: Call) -> None:
        target, pointer = self._target, call.operands[0]
        asked, space = target.tested_space(call), self._spaces.space_of(pointer)
        # The other windows may lie inside the global one.
        windows = (target.shared_space, target.local_space)
        if asked not in windows or (space not in windows and space != target.global_space):
            return
        if not self._spaces.survives_cast(pointer, space) or (asked == space and self._spaces.may_be_null(pointer)):
            return
        if call.use_count and self._cx.attempt(call, "known-answer"):
            call.replace_all_uses_with(TRUE if asked == space else FALSE)
            self._unused.append(call)

    def _clean_up(self) -> None:
        """Delete the generic chains that nothing needs; serve the rest from the narrow ones, to save registers."""
        rebuilt = [
            (value, space, twin) for (value, space), twin in self._twins.made.items() if isinstance(value, Instruction)
        ]
        chain = {value: None for value, _, _ in rebuilt if rebuilt_from(value) or cast_source(value) is not None}
        for value, _, twin in rebuilt:
            if value in chain and not isinstance(twin, Undef):
                value.move_debug_uses(twin)
        erase_unused([value for value in self._unused if value not in chain])
        needed = _needed(chain)
        for value, space, twin in rebuilt:
            if isinstance(value, Phi) and value in needed and isinstance(twin, Phi):
                place = value.block.insertion_point
                may_cast = not self._target.attributes_against_casts(space)
                if place is not None and may_cast and self._spaces.survives_cast(value, space):
                    value.replace_all_uses_with(Builder(place, value).pointer_cast(twin, value.type))
        # Cycles through phis keep each other in use, so the dead are found as a whole.
        needed = _needed(chain)
        dead = [value for value in chain if value not in needed and value.parent is not None]
        operands = [operand for value in dead for operand in value.operands]
        for value in dead:
            value.set_operands([])
        for value in dead:
            value.erase()
        erase_unused([*operands, *self._twins.made.values()])


def _needed(chain: dict[Instruction, None]) -> set[Instruction]:
    """The members of `chain` that something outside it depends on."""
    pending = [value for value in chain if any(user not in chain for user in value.users)]
    needed = set(pending)
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Instruction) and operand in chain and operand not in needed:
                needed.add(operand)
                pending.append(operand)
    return needed

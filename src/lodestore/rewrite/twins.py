"""A generic pointer's twin in one address space.

Its whole chain of getelementptrs, phis and selects is rebuilt there, since LLVM would erase a mere pair of casts.
Whatever else makes a pointer (a load, a call, an integer) stays, and is cast once.

LLVM takes a cast of a dereferenceable pointer to be dereferenceable, even a cast to the wrong space, and so may load
through it ahead of the test that guards it. A twin that relies on a test therefore casts nothing that is known to be
elsewhere, and freezes each cast that may be wrong: LLVM does not look through that.
"""

from __future__ import annotations

from lodestore.analysis.spaces.choices import rebuilt_from
from lodestore.analysis.spaces.inference import SpaceMap
from lodestore.ir import (
    Alloca,
    Argument,
    Builder,
    Cast,
    Constant,
    ConstExpr,
    DominatorTree,
    GetElementPtr,
    Instruction,
    Phi,
    Type,
    Undef,
    Value,
    const_cast,
    const_gep,
    flags,
    poison,
    undef,
)
from lodestore.targets import Target


def cast_source(value: Value) -> Value | None:
    if isinstance(value, (Cast, ConstExpr)) and value.opcode == "addrspacecast":
        return value.operands[0]
    return None


def after_definition(value: Value) -> Instruction | None:
    """The first place where an argument or an instruction can be used; None for an invoke's result."""
    if isinstance(value, Argument):
        place: Instruction | None = value.function.entry.first
    elif isinstance(value, Phi):
        return value.block.insertion_point
    else:
        place = value.next if isinstance(value, Instruction) else None
    while isinstance(place, Alloca) and not place.operands:
        place = place.next
    return place


class Twins:
    """With `tested`, the twins will be used only where a test has shown the pointer to be in their space."""

    def __init__(self, spaces: SpaceMap, dominators: DominatorTree, target: Target, tested: bool = False) -> None:
        self._spaces = spaces
        self._dominators = dominators
        self._target = target
        self._tested = tested
        self.made: dict[tuple[Value, int], Value] = {}

    def of(self, pointer: Value, space: int) -> Value:
        """`pointer` in `space`, available wherever `pointer` is."""
        twins = self.made
        phis: list[tuple[Phi, Phi]] = []
        pending = [pointer]
        while pending:
            value = pending[-1]
            if (value, space) in twins:
                pending.pop()
            elif self._is_impossible(value, space):
                twins[value, space] = undef(value.type.in_space(space))
            elif isinstance(value, Phi):
                twin = twins[value, space] = Builder(value).phi(value.type.in_space(space), value.name)
                twin.location = value.location
                phis.append((value, twin))
                # Its inputs may depend on what is waiting, so they go to the back.
                pending[:0] = value.operands
            elif missing := [source for source in rebuilt_from(value) if (source, space) not in twins]:
                pending += missing
            else:
                twins[value, space] = self._rebuilt(value, space)
        for phi, twin in phis:
            for value, block in phi.incoming:
                twin.add_incoming(twins[value, space], block)
        return twins[pointer, space]

    def _is_impossible(self, value: Value, space: int) -> bool:
        if isinstance(value, Instruction) and not self._dominators.is_reachable(value.block):
            return True
        candidates = self._spaces.candidates(value) if self._tested else None
        return bool(candidates) and not any(self._target.is_noop_cast(each, space) for each in candidates or [])

    def _rebuilt(self, value: Value, space: int) -> Value:
        type = value.type.in_space(space)
        if isinstance(value, Constant):
            return _narrowed_constant(value, type)
        if isinstance(value, Instruction) and rebuilt_from(value):
            operands = [self.made[v, space] if v.type.space >= 0 else v for v in value.operands]
            twin = Cast("bitcast", operands[0], type) if isinstance(value, Cast) else value.clone(operands)
            if isinstance(twin, GetElementPtr) and not twin.flags & flags.INBOUNDS:
                twin.flags = 0  # the index may be narrower here
            return Builder(value).insert(twin, value.name)
        place = after_definition(value)
        assert place is not None, "inference knows no space for the result of a terminator"
        builder = Builder(place, value if isinstance(value, Instruction) else None)
        source = cast_source(value)
        if source is not None and source.type.space == space:
            return builder.pointer_cast(source, type)
        name = value.name
        name = "" if name.isdigit() else name and f"{name}.{self._target.space_name(space)}"
        narrow = builder.pointer_cast(value, type, name)
        is_sure = not self._tested or len(self._spaces.candidates(value) or []) < 2
        return narrow if is_sure else builder.unary("freeze", narrow)


def _narrowed_constant(value: Constant, type: Type) -> Constant:
    if isinstance(value, Undef):
        return poison(type) if value.is_poison else undef(type)
    if isinstance(value, ConstExpr):
        source = value.operands[0]
        if value.opcode == "addrspacecast" and source.type.space == type.space:
            return source if source.type is type else const_cast("bitcast", source, type)
        if value.opcode == "bitcast" or value.source_type is not None:
            base = _narrowed_constant(source, source.type.in_space(type.space))
            if value.source_type is None:
                return const_cast("bitcast", base, type)
            kept = value.flags if value.flags & flags.INBOUNDS else 0
            return const_gep(type, value.source_type, [base, *value.operands[1:]], kept)
    # This takes in null, whose bits may differ between the spaces.
    return const_cast("addrspacecast", value, type)

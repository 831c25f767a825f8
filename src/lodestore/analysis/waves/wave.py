"""A loop over rows around one loop over columns, seen as lanes that each lag `skew` columns behind the last."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.expressions import Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal, Step
from lodestore.analysis.nests.cost import operation
from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.nests.plan import fits_lane, may_trap
from lodestore.ir import I1, Access, Call, Function, Instruction, Load, Phi, Select, Store, Value

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: Integer operations whose operands can be regrouped at will. All but the sum can also take one twice.
_REDUCTIONS: Final = frozenset(["add", "and", "or", "llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin"])


class Wave(Nest):
    """The loop must have one inner loop, and neither a side exit. Raises `Refusal`."""

    def __init__(self, function: Function, cx: Context, loop: Loop) -> None:
        super().__init__(function, cx, loop)
        self.columns: Final[Loop] = loop.children[0]
        self.inner: Final[Step] = self.step_for(self.columns)
        #: The steps of a row before its columns, and after them.
        self.head: Final[list[Step]] = self.root.steps[: self.root.steps.index(self.inner)]
        self.tail: Final[list[Step]] = self.root.tail
        self.skew = 0
        last, path = self.lasts.get(self.inner), self.inner.path
        deciding = self.body.slice_of([] if path is None else [path])
        if last is None or last.varies_in(loop) or any(map(loop.defines, deciding)):
            raise Refusal("uneven-inner-loop", self.inner.latch.terminator)
        self.last_column: Final[Expr] = last
        # What may not run must not be taken for a scalar that all lanes share, which has no mask.
        doubtful = [inst for step in self.inner.steps if step.path is not None for inst in step.instructions]
        sources: list[Value] = [inst for inst in doubtful if isinstance(inst, (Load, Call))]
        self.varying.update(self.body.spread([*sources, *self.inner.instructions, *self.rereads]))
        #: For each phi that accumulates through both loops, one of the operations that add to it.
        self.reductions: Final[dict[Instruction, Instruction]] = {}
        #: All those operations.
        self.regrouped: Final[set[Instruction]] = set()
        for phi in self.carried:
            places = [self.body.step_of[user] for user in phi.users if loop.defines(user) and not user.is_terminator]
            if any(place not in self.tail and place is not self.root for place in places):
                self.reductions[phi] = self._reduction(phi)
            elif any(user.is_terminator and self._is_early(user) for user in phi.users):
                raise Refusal("carried-value", phi)
        #: What has to be computed, given that addresses come from their expressions where they can.
        self.needed: Final[set[Value]] = self._slice(
            [self.body.following(phi) for phi in self.carried], self.root.steps
        )
        #: The inner loop's phis, and its other instructions, as far as they are needed.
        self.phis: Final[list[Instruction]] = [phi for phi in self.inner.instructions if phi in self.needed]
        self.cell: Final[list[Instruction]] = [
            inst for step in self.inner.steps for inst in step.instructions if inst in self.needed
        ]
        #: What a row's head computes for the rest of the row.
        self.kept: Final[list[Instruction]] = self._kept()
        for inst in [*self.kept, *self.phis, *self.cell]:
            values = inst.operands if isinstance(inst, Store) else [inst]
            if inst in self.cell and (may_trap(inst) or not all(fits_lane(one.type) for one in inst.operands[:1])):
                raise Refusal("no-vector-form", inst)
            if not all(fits_lane(value.type) for value in values):
                raise Refusal("no-vector-form", inst)

    def _is_early(self, inst: Instruction) -> bool:
        return self.loop.defines(inst) and all(step.block is not inst.block for step in self.tail)

    def across(self, inst: Instruction) -> Expr | None:
        """The bytes that an access moves by from one row to the next, if that is the same in all columns."""
        slope = self.slope(self.addresses.get(inst), self.loop, self.varying)
        return None if slope is None or any(leaf.loop is self.columns for leaf in slope.leaves) else slope

    def along(self, inst: Instruction) -> Expr | None:
        return self.slope(self.addresses.get(inst), self.columns, self.varying)

    def stride(self, inst: Instruction) -> Expr | None:
        """The bytes from one lane's access to the next one's."""
        across, along = self.across(inst), self.along(inst)
        return None if across is None or along is None else across - along * self.skew

    def step(self, access: Access) -> int:
        """The bytes from one column to the next if those are neighbours, or else zero."""
        along = self.along(access.inst)
        step = None if along is None or self.across(access.inst) is None else along.constant
        return step if step is not None and abs(step) == access.size and access.type is not I1 else 0

    def is_inside(self, value: Value) -> bool:
        return self.columns.defines(value)

    def is_certain(self, inst: Instruction) -> bool:
        return self.body.step_of[inst].path is None

    def _reduction(self, phi: Instruction) -> Instruction:
        """Each row gets an accumulator of its own, so nothing else may see the running value."""
        body = self.body
        members = body.spread([phi])
        handing: list[Value] = [phi]
        result = body.following(phi)
        while isinstance(result, Phi) and self.body.step_of.get(result) in self.tail:
            # The inner loop is known to run.
            ways = [value for value, path in body.choices(result) if path is self.inner.path]
            if len(ways) != 1:
                raise Refusal("carried-value", phi)
            handing.append(result)
            result = ways[0]
        inside = [inst for inst in body.step_of if inst in members and self.is_inside(inst)]
        is_closed = len(members) == len(handing) + len(inside)
        if not is_closed or not inside or inside[0] not in self.inner.instructions:
            raise Refusal("carried-value", phi)
        operations: list[Instruction] = []
        for inst in inside[1:]:
            uses = [operand in members for operand in inst.operands]
            if operation(inst) in _REDUCTIONS and uses.count(True) == 1:
                operations.append(inst)
            elif isinstance(inst, Select) and uses == [False, True, True]:
                continue
            elif not isinstance(inst, Phi) or body.is_carried(inst) or not all(uses):
                raise Refusal("carried-value", phi)
        is_threaded = body.initial(inside[0]) is phi and body.following(inside[0]) is result and result in members
        if not is_threaded or len({operation(inst) for inst in operations}) != 1:
            raise Refusal("carried-value", phi)
        self.regrouped.update(operations)
        return operations[0]

    def _inputs(self, value: Value) -> list[Value]:
        if not isinstance(value, Instruction) or value not in self.body.step_of:
            return self.body.inputs(value)
        step = self.body.step_of[value]
        if step is self.root:
            expr = self.inductions.get(value)
            return [] if expr is None else [leaf.value for leaf in expr.leaves if leaf.value is not None]
        found: list[Value] = [] if step.path is None else [step.path]
        access, address = self.accesses.get(value), self.addresses.get(value)
        if access is None or address is None:
            return found + self.body.inputs(value)
        found += [leaf.value for leaf in address.leaves if leaf.value is not None]
        found += [] if access.data is None else [access.data.value]
        return [*found, access.pointer] if self.is_inside(value) and self.stride(value) is None else found

    def _slice(self, roots: list[Value], steps: list[Step], known: set[Value] | None = None) -> set[Value]:
        """What `roots` and the stores in `steps` are computed from, without looking behind the `known` values."""
        blocks = [block for step in steps for block in step.steps or [step]]
        pending = roots + [inst for block in blocks for inst in block.instructions if isinstance(inst, Store)]
        found: set[Value] = set()
        while pending:
            value = pending.pop()
            if value not in found:
                found.add(value)
                pending += self._inputs(value) if known is None or value not in known else []
        return found

    def _kept(self) -> list[Instruction]:
        early = [*self.inductions, *[inst for step in self.head for inst in step.instructions]]
        roots = [self.body.following(phi) for phi in self.carried]
        used = self._slice([*roots, *self.cell], self.tail, {*early, *self.phis})
        used |= self._slice([self.body.following(phi) for phi in self.phis], [], {*early, *self.phis})
        return [inst for inst in early if inst in used]

"""A loop over rows around one loop over columns, seen as lanes that each lag `skew` columns behind the last."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.alias import AliasAnalysis
from lodestore.analysis.expressions import POINTER, Expr
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal, Step
from lodestore.analysis.nests.nest import Nest
from lodestore.analysis.nests.plan import fits_lane, may_trap
from lodestore.analysis.waves.totals import Total, find_totals
from lodestore.ir import I1, Access, Call, Function, Instruction, Load, Phi, Store, Value

if TYPE_CHECKING:
    from lodestore.engine.context import Context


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
        #: For an access through a pointer that is swapped after each row, its base in even rows and in odd ones.
        self.swapped: Final[dict[Instruction, tuple[Value, Value]]] = {}
        self._merge_swapped(AliasAnalysis(function, cx.target, cx.dominators(function)))
        # What may not run must not be taken for a scalar that all lanes share, which has no mask.
        doubtful = [inst for step in self.inner.steps if step.path is not None for inst in step.instructions]
        sources: list[Value] = [inst for inst in doubtful if isinstance(inst, (Load, Call))]
        self.varying.update(self.body.spread([*sources, *self.inner.instructions, *self.rereads]))
        totals, regrouped = find_totals(self.carried, self.body, self.inner)
        self.totals: Final[dict[Value, Total]] = {total.phi: total for total in totals}
        #: The operations on their running values, which now differ from the program's.
        self.regrouped: Final[set[Instruction]] = regrouped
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
        head: list[Value] = [inst for step in self.head for inst in step.instructions if inst in self.needed]
        early = self._slice([*head, *self.phis, *self.cell], [])
        for phi in self.carried:
            if phi in early and phi not in self.totals:
                raise Refusal("carried-value", phi)
        for inst in [*self.kept, *self.phis, *self.cell]:
            values = inst.operands if isinstance(inst, Store) else [inst]
            if inst in self.cell and (may_trap(inst) or not all(fits_lane(one.type) for one in inst.operands[:1])):
                raise Refusal("no-vector-form", inst)
            if not all(fits_lane(value.type) for value in values):
                raise Refusal("no-vector-form", inst)

    def _merge_swapped(self, alias: AliasAnalysis) -> None:
        """Two arrays that the rows use in turn get one base, so they seem to overlap wherever they might."""
        body = self.body
        merged: dict[Value, Expr] = {}
        for inst, address in self.addresses.items():
            phi = address.base
            if not isinstance(phi, Phi) or phi not in self.carried:
                continue
            other = body.following(phi)
            if not isinstance(other, Phi) or other not in self.carried or body.following(other) is not phi:
                continue
            if alias.may_alias(alias.at(body.initial(phi)), alias.at(body.initial(other))):
                raise Refusal("may-overlap", inst)
            if phi not in merged:
                atom = (address - address.offset).atoms[0]
                merged[phi] = merged[other] = atom.table.leaf(POINTER, Value(phi.type, "", None), atom.low, atom.high)
            self.addresses[inst] = merged[phi] + address.offset
            self.swapped[inst] = body.initial(phi), body.initial(other)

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
        """The bytes from one column to the next if those are neighbours, known before the loop, or else zero."""
        along = self.along(access.inst)
        if along is None or self.across(access.inst) is None:
            return 0
        if any(leaf.value is not None and self.is_inside(leaf.value) for leaf in self.addresses[access.inst].leaves):
            return 0
        step = along.constant
        return step if step is not None and abs(step) == access.size and access.type is not I1 else 0

    def is_inside(self, value: Value) -> bool:
        return self.columns.defines(value)

    def is_certain(self, inst: Instruction) -> bool:
        return self.body.step_of[inst].path is None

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

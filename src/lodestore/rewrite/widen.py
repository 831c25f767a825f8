"""Rebuilds a tree of narrow integers in 32 bits, as its plan says."""

from __future__ import annotations

from lodestore.analysis.intervals import exact_bounds
from lodestore.analysis.narrow_idioms import Counter
from lodestore.analysis.narrow_plan import Extension, Plan
from lodestore.analysis.narrow_spans import fits, is_answered, opcode_of, predicate_of, stand_in
from lodestore.analysis.narrow_trees import (
    ANY,
    ANYTHING,
    EXTENSION,
    GIVEN,
    MERGE,
    RECAST,
    SIGN,
    SOURCE,
    WIDE,
    ZERO,
    Edge,
    Node,
    bits_of,
    is_truncation,
)
from lodestore.ir import (
    FALSE,
    I32,
    Binary,
    Block,
    Builder,
    Call,
    Cast,
    Compare,
    DominatorTree,
    Instruction,
    Phi,
    Select,
    Switch,
    Value,
    const_int,
)
from lodestore.ir.flags import DISJOINT, EXACT, NSW, NUW
from lodestore.rewrite.simplify import simplify_binary


def widen(plan: Plan, dominators: DominatorTree) -> list[Value]:
    """Returns the new values and what the old ones used. Any may be unused, but other plans may still name them."""
    return _Rewriter(plan, dominators).rewrite()


class _Rewriter:
    def __init__(self, plan: Plan, dominators: DominatorTree) -> None:
        self._plan = plan
        self._dominators = dominators
        self._wide: dict[Node, Value] = {}
        self._extension_of = {edge: extension for extension in plan.extensions for edge in extension.edges}
        self._made: dict[tuple[Extension, Block], Value] = {}

    def rewrite(self) -> list[Value]:
        """Build the tree anew beside the old one, then move its sinks over."""
        tree = self._plan.tree
        for node in tree:
            self._wide[node] = self._widen(node)
        for node in tree:
            phi = self._wide[node]
            if isinstance(node.value, Phi) and node.kind == MERGE and isinstance(phi, Phi):
                values = {edge.place.block: self._operand(edge) for edge in node.edges}
                for block in node.value.blocks:
                    phi.add_incoming(values[block], block)
        replaced = [node for node in tree if node.kind >= RECAST and self._wide[node] is not node.value]
        leftovers: list[Value] = [*self._wide.values(), *self._made.values()]
        olds = [node.value for node in replaced if isinstance(node.value, Instruction)]
        for old in olds:
            leftovers += old.operands
            old.set_operands([])
        for node, old in zip(replaced, olds, strict=True):
            if 0 < node.bits < bits_of(old):
                _drop_promises(old)
            leftovers += self._hand_over(old, self._wide[node])
        return leftovers

    def _after(self, value: Value) -> Instruction:
        if not isinstance(value, Instruction):
            return self._dominators.order[0].first_non_phi
        place = value.block.insertion_point if isinstance(value, Phi) else value.next
        assert place is not None
        return place

    def _widen(self, node: Node) -> Value:
        inst = node.value
        if node.kind == GIVEN:
            return inst
        if node.kind == SOURCE:
            return Builder(self._after(inst)).resize(inst, I32, node.form == SIGN)
        assert isinstance(inst, Instruction)
        if isinstance(inst, Phi):
            return Builder(inst).insert(Phi(I32, [], []), inst.name)
        operands = [self._operand(edge) for edge in node.edges]
        build, name = Builder(inst), inst.name
        if node.kind == RECAST:
            return build.cast(inst.opcode, inst.operands[0], I32, name)
        if node.kind == EXTENSION:
            is_longer = bits_of(inst) > WIDE
            return build.cast(inst.opcode, operands[0], inst.type, name) if is_longer else operands[0]
        if isinstance(inst, Compare):
            return self._compare(node, build, operands[0], operands[1])
        if isinstance(inst, Switch):
            _widen_switch(inst, node.edges[0], operands[0])
            return inst
        if isinstance(inst, Call):
            return build.intrinsic(inst.intrinsic, [I32], I32, operands + [FALSE] * (2 - len(operands)), name)
        if isinstance(inst, Select):
            select = build.select(inst.condition, operands[0], operands[1], name)
            select.attached = inst.attached
            return select
        return build.binary(opcode_of(node), operands[0], operands[1], _flags(node, inst), name)

    def _register(self, edge: Edge) -> Value:
        return const_int(I32, edge.span[0]) if edge.source is None else self._wide[edge.source]

    def _operand(self, edge: Edge) -> Value:
        value = self._register(edge)
        if edge.extension == ANY:
            return value
        extension = self._extension_of[edge]
        block = next(one for one in extension.blocks if self._dominators.dominates(one, edge.place.block))
        if (extension, block) not in self._made:
            self._made[extension, block] = _extend(Builder(self._place(extension, block)), value, extension)
        return self._made[extension, block]

    def _place(self, extension: Extension, block: Block) -> Instruction:
        """Just before the first user in `block`, or else at its end. The old instructions still mark the order."""
        first = block.terminator
        for edge in extension.edges:
            if edge.place.parent is block and edge.place.comes_before(first):
                first = edge.place
        return first

    def _compare(self, test: Node, build: Builder, left: Value, right: Value) -> Value:
        predicate, name = predicate_of(test), test.value.name
        for edge in test.edges:
            counter = None if edge.extension == ANY else self._extension_of[edge].counter
            if counter is not None:
                limit = self._unwrapped_limit(counter, test.edges[1 - edge.index])
                return build.compare(predicate, self._register(edge), limit, name)
        if not is_answered(test):
            top = build.binary("shl", left, WIDE - test.edges[0].bits)
            return build.compare(predicate, top, 0 if predicate == "slt" else -1, name)
        return build.compare(predicate, left, right, name)

    def _unwrapped_limit(self, counter: Counter, limit: Edge) -> Value:
        """The first number on the counter's way whose low bits are the limit's."""
        entry = self._plan.nodes[counter.phi].edges[counter.entry]
        build, mask = Builder(entry.place), const_int(I32, (1 << limit.bits) - 1)
        first, end = _binary(build, "add", self._register(entry), const_int(I32, counter.offset)), self._register(limit)
        if counter.step > 0:
            return _binary(build, "add", first, _binary(build, "and", _binary(build, "sub", end, first), mask))
        return _binary(build, "sub", first, _binary(build, "and", _binary(build, "sub", first, end), mask))

    def _hand_over(self, old: Instruction, new: Value) -> list[Value]:
        """Give the users that are in no tree what they read before, and erase `old`."""
        made: list[Value] = []
        for user in old.users:
            if is_truncation(user):
                # Flags that spoke of the narrow type would now speak of the whole register.
                user.flags = 0
                user.set_operand(0, new)
        if new.type is not old.type and old.use_count:
            old.move_debug_uses(new)
            new = Builder(self._after(old), old).cast("trunc", new, old.type)
            made.append(new)
        if old.use_count:
            old.replace_all_uses_with(new)
        old.move_debug_uses(new)
        old.erase()
        return made


def _drop_promises(changed: Value) -> None:
    """Flags on what reads only the low bits of a value speak of the other bits too, and those may differ now."""
    pending = [changed]
    while pending:
        for user in pending.pop().users:
            if isinstance(user, Binary) or (isinstance(user, Cast) and is_truncation(user)):
                user.flags = 0
                if isinstance(user, Cast):
                    pending.append(user)


def _binary(build: Builder, opcode: str, left: Value, right: Value) -> Value:
    return simplify_binary(opcode, left, right) or build.binary(opcode, left, right)


def _extend(build: Builder, value: Value, extension: Extension) -> Value:
    if extension.form == ZERO:
        return build.binary("and", value, (1 << extension.bits) - 1)
    spare = WIDE - extension.bits
    return build.binary("ashr", build.binary("shl", value, spare), spare)


def _widen_switch(switch: Switch, edge: Edge, condition: Value) -> None:
    operands: list[Value] = [condition, switch.default]
    for case, target in switch.cases:
        number = stand_in(edge.span, case.value, edge.bits, "eq")
        assert number is not None
        operands += [const_int(I32, number), target]
    switch.set_operands(operands)


def _flags(node: Node, old: Instruction) -> int:
    left, right = node.edges[0].span, node.edges[1].span
    if old.opcode == "or":
        return old.flags & DISJOINT if fits(left, node.bits, ZERO) or fits(right, node.bits, ZERO) else 0
    if old.opcode not in ("add", "sub", "mul", "shl"):
        return old.flags & EXACT
    if old.opcode == "shl" and not 0 <= right[0] <= right[1] < WIDE:
        return 0
    low, high = exact_bounds(old.opcode, left, right)
    if low < ANYTHING[0] or high > ANYTHING[1] or ANYTHING in (left, right):
        return 0
    return NSW | NUW if min(low, left[0], right[0]) >= 0 else NSW

"""Do 8- and 16-bit arithmetic in 32 bits, with no more extensions than it needs.

Each value of a tree is replaced by a register that agrees with it in the low bits that its users read. Sums, products,
bitwise operations, shifts left, phis and selects keep that agreement whatever is in the other bits. Everything else
reads a register whose span shows that it is already extended, or an extension of it, or a truncation. Spans rest on
ranges of the original values, which hold unless those are poison, and then anything may take their place. Flags are
proved anew from the spans. Pointers are in no tree, and an `undef` operand becomes zero.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.accumulators import find_counted_ranges
from lodestore.analysis.intervals import exact_bounds
from lodestore.analysis.loops import Loop
from lodestore.analysis.narrow_plan import Extension, Plan
from lodestore.analysis.narrow_spans import fits, is_answered, opcode_of, predicate_of, stand_in
from lodestore.analysis.narrow_trees import (
    ANY,
    ANYTHING,
    EXTENSION,
    GIVEN,
    MERGE,
    OPERATION,
    RECAST,
    SIGN,
    SOURCE,
    TEST,
    WIDE,
    ZERO,
    Edge,
    Node,
    bits_of,
    find_trees,
    is_truncation,
    obstacle,
)
from lodestore.analysis.recurrences import find_recurrences
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    FALSE,
    I32,
    Binary,
    Block,
    Branch,
    Builder,
    Call,
    Cast,
    Compare,
    ConstInt,
    DominatorTree,
    Function,
    Instruction,
    Phi,
    Select,
    Switch,
    Value,
    const_int,
)
from lodestore.ir.flags import DISJOINT, EXACT, NSW, NUW
from lodestore.rewrite.cleanup import erase_unused

_FEWEST_TO_PROMOTE: Final = 2
# A rewrite shakes up register allocation, so it must save this much for each run of the tree's busiest block.
_LEAST_GAIN: Final = 0.2


@function_pass("type-promotion", "Widen 8- and 16-bit arithmetic to the register width, so that extensions disappear.")
def type_promotion(function: Function, cx: Context) -> None:
    if not cx.target.widens_narrow_integers:
        return
    dominators = cx.dominators(function)
    plans = [_plan(tree, function, cx) for tree in find_trees(list(function.instructions()), dominators)]
    leftovers: list[Value] = []
    headers: set[Block] = set()
    for plan in plans:
        if plan is not None and cx.attempt(_promoted(plan.tree)[0], "fewer-extensions"):
            leftovers += _Rewriter(plan, dominators).rewrite()
            headers.update([node.block for node in plan.tree if node.is_cyclic])
    erase_unused(leftovers)
    if headers:
        _end_on_equality([loop for loop in cx.loops(function).loops if loop.header in headers], function, cx)


def _end_on_equality(loops: list[Loop], function: Function, cx: Context) -> None:
    """Turn `i < n` into `i != n` where `i` cannot pass `n`: only then can the back end count down to zero.

    A front end does this for counters of the register's width, and has left these because they were narrow.
    """
    recurrences = cx.analysis(function, find_recurrences)
    found: list[tuple[Compare, str, Value]] = []
    for loop in loops:
        for block in loop.exiting:
            branch = block.terminator
            test = branch.condition if isinstance(branch, Branch) else None
            if not isinstance(test, Compare) or test.left.type is not I32 or test.predicate[1:] not in ("lt", "gt"):
                continue
            signed, sign = test.predicate[0] == "s", 1 if test.predicate[1] == "l" else -1
            left, right = test.left, test.right
            # The comparison holds if this is positive.
            gap = (recurrences.exact(right, signed, test) - recurrences.exact(left, signed, test)) * sign
            parts, facts = gap.affine(loop), recurrences.facts(test)
            if parts is None or not parts[1].constant:
                continue
            if facts.is_non_negative(gap):
                found.append((test, "ne", right))
            elif isinstance(right, ConstInt) and facts.is_non_negative(-gap + 1):
                found.append((test, "eq", const_int(I32, right.value - sign)))
    for test, predicate, limit in found:
        if cx.attempt(test, "counts-to-limit"):
            test.predicate, test.flags = predicate, 0
            test.set_operand(1, limit)


def _promoted(tree: list[Node]) -> list[Instruction]:
    """The instructions besides the sources and the sinks, which casts, switches and signed comparisons are."""
    return [node.edges[0].user for node in tree if node.kind in (OPERATION, MERGE) or _is_unsigned_comparison(node)]


def _is_unsigned_comparison(node: Node) -> bool:
    return node.kind == TEST and isinstance(node.value, Compare) and node.value.predicate[0] != "s"


def _plan(tree: list[Node], function: Function, cx: Context) -> Plan | None:
    promoted = _promoted(tree)
    if len(promoted) < _FEWEST_TO_PROMOTE:
        return None
    blocker = obstacle(tree, cx.dominators(function))
    if blocker is not None:
        cx.missed(promoted[0], "no-place-for-cast", blocker)
        return None
    plan = Plan(tree, function, cx)
    before = plan.cost
    if not before:
        return None
    plan.learn(cx.analysis(function, find_counted_ranges))
    plan.improve()
    if before - plan.cost < _LEAST_GAIN * max([plan.weights[node.block] for node in tree]):
        kept = plan.extensions[0].edges[0].user if plan.extensions else None
        cx.missed(promoted[0], "not-profitable", kept, "too few extensions would go")
        return None
    return plan


class _Rewriter:
    def __init__(self, plan: Plan, dominators: DominatorTree) -> None:
        self._plan = plan
        self._dominators = dominators
        self._wide: dict[Node, Value] = {}
        self._extension_of = {edge: extension for extension in plan.extensions for edge in extension.edges}
        self._made: dict[tuple[Extension, Block], Value] = {}

    def rewrite(self) -> list[Value]:
        """Build the tree anew beside the old one, then move its sinks over. Returns what may now be unused."""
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

    def _operand(self, edge: Edge) -> Value:
        if edge.source is None:
            return const_int(I32, edge.span[0])
        value = self._wide[edge.source]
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
        if not is_answered(test):
            top = build.binary("shl", left, WIDE - test.edges[0].bits)
            return build.compare(predicate, top, 0 if predicate == "slt" else -1, name)
        return build.compare(predicate, left, right, name)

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

"""Values that are carried through both loops of a wavefront, but can be worked out for each row and then combined."""

from __future__ import annotations

from typing import Final

from lodestore.analysis.nests.body import LoopBody, Refusal, Step
from lodestore.analysis.nests.cost import operation
from lodestore.ir import Compare, Instruction, Phi, Select, Value

#: Integer operations whose operands can be regrouped at will. All but the sum can also take one twice.
_ASSOCIATIVE: Final = frozenset(["add", "and", "or", "llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin"])
#: The tests that are false for a tie and for a NaN, and those that are true.
_STRICT: Final = frozenset(["icmp sgt", "icmp slt", "icmp ugt", "icmp ult", "fcmp ogt", "fcmp olt"])
_LAX: Final = frozenset(["icmp sge", "icmp sle", "icmp uge", "icmp ule", "fcmp uge", "fcmp ule"])


class Total:
    """A phi of the outer loop that only passes through `running`, a phi of the inner one. Raises `Refusal`.

    It is either an integer sum or the like, or part of a *record*: a value that `test` replaces by any that is strictly
    better, or one that is replaced along with that, such as its position. The first best element of the first best row
    is the first best of all, so a record is exact for floating-point values too.
    """

    def __init__(self, phi: Instruction, body: LoopBody, inner: Step) -> None:
        self.phi: Final = phi
        self.running: Final[Instruction] = next(one for one in inner.instructions if phi in one.operands)
        #: The phis outside the inner loop that hand it on.
        self.handing: Final[list[Value]] = [phi]
        result = body.following(phi)
        while isinstance(result, Phi) and body.step_of.get(result) in body.root.tail:
            # The inner loop is known to run.
            ways = [value for value, path in body.choices(result) if path is inner.path]
            if len(ways) != 1:
                raise Refusal("carried-value", phi)
            self.handing.append(result)
            result = ways[0]
        is_threaded = body.initial(self.running) is phi and body.following(self.running) is result
        if not is_threaded or not isinstance(result, Instruction) or result not in body.spread([self.running]):
            raise Refusal("carried-value", phi)
        #: One of the operations that change it.
        self.update: Instruction = result
        self.test: Compare | None = None


def find_totals(carried: list[Instruction], body: LoopBody, inner: Step) -> tuple[list[Total], set[Instruction]]:
    """Each that enters the inner loop, and the operations that see running values. Nothing else may see one."""
    totals = [Total(phi, body, inner) for phi in carried if any(user in inner.instructions for user in phi.users)]
    changing = body.spread([total.phi for total in totals])
    regrouped: set[Instruction] = set()
    explained: set[Value] = set()
    for total in totals:
        tests = [user for user in total.running.users if isinstance(user, Compare) and user in body.step_of]
        if tests:
            regrouped.update(_record(total, tests[0], totals, changing))
    for total in totals:
        explained.update([*total.handing, total.running])
        if total.test is None:
            parts = _reduction(total, body, inner, changing)
            explained.update(parts)
            regrouped.update([inst for inst in parts if operation(inst) in _ASSOCIATIVE])
    for total in totals:
        if not all(value in explained or value in regrouped for value in body.spread([total.phi])):
            raise Refusal("carried-value", total.phi)
    return totals, regrouped


def _record(best: Total, test: Compare, totals: list[Total], changing: set[Value]) -> list[Instruction]:
    candidate = test.right if test.left is best.running else test.left
    name = f"{test.opcode} {test.predicate}"
    is_strict = name in _STRICT
    is_greater = (test.predicate[1] == "g") == ((test.left is candidate) == is_strict)
    extreme = f"llvm.{test.predicate[0]}{'max' if is_greater else 'min'}"
    for total in totals:
        update = total.update
        if isinstance(update, Select) and update.operands[0] is test:
            new, old = update.operands[1:] if is_strict else update.operands[:0:-1]
            if old is total.running and new not in changing and (total is not best or new is candidate):
                total.test = test
        elif total is best and operation(update) == extreme and {*update.operands[:2]} == {candidate, best.running}:
            total.test = test
    if best.test is not test or candidate in changing or not (is_strict or name in _LAX):
        raise Refusal("carried-value", best.phi)
    return [test, *[total.update for total in totals if total.test is test]]


def _reduction(total: Total, body: LoopBody, inner: Step, changing: set[Value]) -> list[Instruction]:
    """All in the inner loop that has the running value as an operand, and passes it on to no other phi."""
    members = body.spread([total.running])
    if any(phi in members and phi is not total.running for phi in inner.instructions):
        raise Refusal("carried-value", total.phi)
    parts = [inst for step in inner.steps for inst in step.instructions if inst in members]
    operations: list[Instruction] = []
    for inst in parts:
        uses = [operand in members for operand in inst.operands]
        is_choice = (isinstance(inst, Select) and uses == [False, True, True]) or (isinstance(inst, Phi) and all(uses))
        if operation(inst) in _ASSOCIATIVE and uses.count(True) == 1:
            operations.append(inst)
        elif not is_choice:
            raise Refusal("carried-value", total.phi)
        if any(one in changing and one not in members for one in body.inputs(inst)):
            raise Refusal("carried-value", total.phi)
    if len({operation(inst) for inst in operations}) != 1:
        raise Refusal("carried-value", total.phi)
    total.update = operations[0]
    return parts

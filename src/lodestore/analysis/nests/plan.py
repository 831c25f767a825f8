"""The ways to run a nest's iterations together, and what each needs in order to be right."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lodestore.analysis.addresses import library_function
from lodestore.analysis.expressions import Expr
from lodestore.analysis.guards import Tests
from lodestore.analysis.guards.facts import Needs
from lodestore.analysis.guards.hints import is_unlikely, stated_extent
from lodestore.analysis.loops import Loop
from lodestore.analysis.nests.body import Refusal, Step
from lodestore.analysis.nests.dependence import Schedule, check_order
from lodestore.analysis.nests.nest import Nest, is_hint
from lodestore.analysis.nests.panels import LEAST_REUSE, Panels
from lodestore.analysis.nests.stages import Stages, serial_part
from lodestore.analysis.speculation import can_speculate
from lodestore.ir import (
    DOUBLE,
    FLOAT,
    Binary,
    Branch,
    Call,
    Compare,
    Function,
    Instruction,
    IntType,
    Load,
    Phi,
    Store,
    Type,
    Value,
)

if TYPE_CHECKING:
    from lodestore.engine.context import Context

#: Intrinsics whose vector forms give the same bits in each lane.
ELEMENTWISE: Final = frozenset(
    "llvm." + name
    for name in """sqrt fabs fma fmuladd floor ceil trunc rint nearbyint round roundeven copysign minimum maximum
    smin smax umin umax abs ctpop""".split()
)
#: The C library's functions that return, whatever their arguments.
_MATHEMATICS: Final = frozenset(
    name + suffix
    for name in """acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 exp10 expm1 fdim fmax fmin
    fmod hypot ldexp log log10 log1p log2 logb nextafter pow remainder sin sinh sqrt tan tanh tgamma""".split()
    for suffix in ("", "f", "l")
)
#: Shuffles within this many bytes are cheap on every target.
PIECE_BYTES: Final = 16


def may_trap(inst: Instruction) -> bool:
    if isinstance(inst, Call):
        return inst.intrinsic not in ELEMENTWISE and not is_hint(inst)
    return isinstance(inst, Binary) and not can_speculate(inst)


def _needs_real_operands(inst: Instruction) -> bool:
    """Whether `inst` may fault or hang on data that the program never gave it. Even a `const` function may."""
    if isinstance(inst, Call) and (inst.has_attribute("speculatable") or library_function(inst) in _MATHEMATICS):
        return False
    return may_trap(inst)


def fits_lane(type: Type) -> bool:
    return (
        type in (FLOAT, DOUBLE) or type.text == "ptr" or (isinstance(type, IntType) and type.bits in (1, 8, 16, 32, 64))
    )


class Lanes:
    """Iterations as the lanes of vectors: each instruction runs for all of them before the next one does."""

    def __init__(self, nest: Nest, keeps_order: bool = False) -> None:
        """With `keeps_order`, accesses after the last inner loop that may meet each other are made lane by lane."""
        self.nest: Final = nest
        meeting = [one.inst for pair in nest.conflicts if keeps_order and pair[0] is not pair[1] for one in pair]
        #: What runs one iteration at a time instead, after all else.
        self.serial: Final = serial_part(
            nest, nest.carried + [inst for inst in meeting if nest.body.step_of[inst] in nest.root.tail]
        )
        for step in nest.body.order[1:]:
            if step.loop is not None and not nest.is_uniform(step, nest.varying):
                raise Refusal("uneven-inner-loop", step.latch.terminator)
            is_masked = any(path in nest.varying for path in nest.body.controls(step))
            for inst in step.instructions:
                is_store = isinstance(inst, Store)
                if is_hint(inst) or inst in self.serial or not (is_store or inst in nest.varying):
                    continue
                if not all(fits_lane(value.type) for value in (inst.operands if is_store else [inst, *inst.operands])):
                    raise Refusal("no-vector-form", inst)
                if is_masked and may_trap(inst):
                    raise Refusal("no-vector-form", inst, "it may trap in a lane that would not have run it")
        self.stages: Final = Stages(nest, self.serial)
        self._needs: Needs | None = None
        #: Whether a last vector may reach back over finished iterations, whose stores are then left out.
        self.may_overlap: Final[bool] = (nest.root.has_loops or not self.serial) and self._is_repeatable()

    def _is_repeatable(self) -> bool:
        """Whether an iteration that is run again, on changed data, still goes the same way."""
        nest = self.nest
        deciding: list[Value] = []
        for step in nest.body.order[1:]:
            # A store under a mask is left out altogether; any other reads the old value in finished lanes.
            kinds = (Load,) if step.path in nest.varying else (Load, Store)
            if step.loop is not None or any(isinstance(inst, kinds) or may_trap(inst) for inst in step.instructions):
                deciding += [path for path in (step.path, step.repeats) if path is not None]
            deciding += [inst for inst in step.instructions if _needs_real_operands(inst)]
        deciding += [access.pointer for access in nest.accesses.values()]
        needed = nest.body.slice_of(deciding)
        return not any(load in needed for load in nest.rereads)

    def transposed(self, loop: Loop) -> list[Instruction]:
        """The loads in an innermost loop by which each lane walks along a row of its own.

        For these, a piece of each row is loaded for several iterations at once, and the pieces are transposed.
        """
        nest = self.nest
        step = nest.step_for(loop)
        if len(step.steps) > 1 or step not in nest.lasts or step is nest.root:
            return []
        own = nest.body.spread(step.instructions)
        found: list[Instruction] = []
        for inst in step.steps[0].instructions:
            if isinstance(inst, Load) and inst not in nest.rereads and inst.type.space < 0:
                size = nest.accesses[inst].size or 0
                address = nest.addresses.get(inst)
                if address is None or address.split(loop) is None:
                    continue  # it needs a value that the loop has yet to compute
                across, along = nest.stride(inst), nest.slope(address, loop, own)
                is_gathered = across is not None and across.constant not in (0, size, -size)
                if is_gathered and size in (4, 8) and along is not None and along.constant == size:
                    found.append(inst)
        return [inst for inst in found if inst.type is found[0].type]

    def check(self) -> Needs:
        if self._needs is None:
            self._needs = check_order(self.nest, Schedule.of_lanes(self.stages))
        return self._needs


class Rows:
    """Iterations as copies of the code: they share the inner loops, and take turns between one loop and the next."""

    def __init__(self, nest: Nest) -> None:
        self.nest: Final = nest
        #: Inner loops that the iterations do not all enter, or do not all leave together.
        self.ragged: Final[list[Step]] = []
        sources: list[Value] = [*nest.root.instructions, *nest.rereads]
        self.varying = nest.body.spread(sources)
        for step in nest.body.order[1:]:
            if step.loop is not None and (step.path in self.varying or not nest.is_uniform(step, self.varying)):
                deciding = nest.body.slice_of([path for path in (step.path, step.repeats) if path is not None])
                if (
                    step.loops
                    or step.has_loops
                    or any(value in nest.accesses for value in deciding if value in self.varying)
                ):
                    raise Refusal("uneven-inner-loop", step.latch.terminator)
                self.ragged.append(step)
                sources += step.loop.instructions()
                self.varying = nest.body.spread(sources)
        self.stages: Final = Stages(nest, None)

    def check(self) -> Needs:
        return check_order(self.nest, Schedule.of_rows(self.stages, self.ragged))


class Plan:
    """`row_count` iterations of the nest's loop as rows, or vectors of `widths` lanes, or both.

    With both it is a tile: the lanes are those of a loop directly inside. Narrower widths finish what wider leave.
    """

    def __init__(
        self, rows: Rows | None, row_count: int, lanes: Lanes | None, widths: list[int], panels: Panels | None = None
    ) -> None:
        self.rows: Final = rows
        self.row_count: Final = row_count
        self.lanes: Final = lanes
        self.widths: Final = widths
        self.panels: Final = panels
        outer: Rows | Lanes | None = lanes if rows is None else rows
        assert outer is not None
        self.nest: Final[Nest] = outer.nest
        self.stages: Final[Stages] = outer.stages
        #: Whether the original loop must still run the last iteration, for the values that it hands on.
        self.leaves_last = False
        #: Without rows: the fewest iterations for which lanes pay, if that is more than a vector.
        self.least_lanes = 0
        #: For a stencil's rows: the bytes from one to the next, and from the array's start to the last.
        self.stream: tuple[Expr, Expr] | None = None

    @property
    def least_count(self) -> int:
        """With fewer iterations, the original loop runs."""
        if self.rows is None:
            return max(self.widths[-1], self.least_lanes)
        return (
            self.row_count if self.panels is None or not self.panels.is_packed else LEAST_REUSE * max(self.row_count, 4)
        )

    def check(self, function: Function, cx: Context) -> None:
        """Raise `Refusal`, or add what has to be tested to the nest's guard."""
        nest, rows, lanes = self.nest, self.rows, self.lanes
        self.leaves_last = hands_on(nest, function, cx)
        if rows is None or lanes is None:
            needs = lanes.check() if lanes is not None else rows.check() if rows is not None else {}
        else:
            needs = self._check_tile(lanes, function, cx)
        _check_exits(nest, function, cx)
        _check_loops_end(nest, rows)
        settle_guard(nest, needs)

    def _check_tile(self, lanes: Lanes, function: Function, cx: Context) -> Needs:
        nest, inner = self.nest, lanes.nest
        if hands_on(inner, function, cx):
            raise Refusal("carried-value", inner.root.latch.terminator)
        needs = check_order(nest, None)
        tested = [expr for expr, _ in [*lanes.check(), *inner.guard.needs]]
        projection = nest.guard.projection
        scope = projection.scope(inner.loop.header)
        for expr in [*tested, inner.lasts[inner.root] + 1 - self.widths[-1]]:
            if not projection.holds(expr, scope, needs):
                raise Refusal("carried-dependence")
        return needs


def settle_guard(nest: Nest, needs: Needs) -> None:
    """Add `needs` to the nest's guard. Raises `Refusal` unless all of it can be tested, and can pass."""
    for expr, premises in [*needs, *nest.guard.needs]:
        if not all(map(nest.is_testable, [expr, *premises])):
            raise Refusal("not-countable")
    nest.guard.needs.update(needs)
    if not Tests(nest.guard).is_feasible:
        raise Refusal("carried-dependence")


def check_carried(nest: Nest) -> None:
    """What one iteration hands to the next may be used only after the inner loops."""
    tail = [step.block for step in nest.root.tail]
    for phi in nest.carried:
        for user in phi.users:
            if nest.loop.defines(user) and user.block not in tail and user not in nest.root.instructions:
                raise Refusal("carried-value", phi)


def hands_on(nest: Nest, function: Function, cx: Context) -> bool:
    """Whether anything that follows the loop's own test needs its last iteration."""
    loop, latch, dominators = nest.loop, nest.root.latch, cx.dominators(function)
    after = next(block for block in latch.successors if block is not loop.header)
    if dominators.dominates(after, loop.header):
        return True
    asides = [(inside, outside) for inside, outside in loop.exit_edges if inside is not latch]
    for inst in nest.body.step_of:
        for use in inst.uses:
            user = use.user
            if not loop.defines(user):
                block = user.blocks[use.index] if isinstance(user, Phi) else user.block
                if block is latch or not (
                    loop.contains(block) or any(dominators.edge_dominates(one, other, block) for one, other in asides)
                ):
                    return True
    return False


def _check_promises(nest: Nest) -> None:
    """Addresses must not be bounded by what holds only in the iterations that the program runs."""
    body, recurrences = nest.body, nest.guard.projection.recurrences
    irregular = [inst for inst in nest.accesses if nest.stride(inst) is None]
    needed = body.slice_of([nest.accesses[inst].pointer for inst in irregular])
    for inst in body.step_of:
        is_assumption = isinstance(inst, Call) and inst.intrinsic == "llvm.assume"
        if is_assumption or (inst in needed and ("range" in inst.attached or inst in nest.carried)):
            raise Refusal("unknown-extent", inst)
    # An exit that tests the counter narrows the range of all that is computed from it.
    for test in body.slice_of([step.exit for step in nest.exits if step.exit is not None]) if irregular else {}:
        if isinstance(test, Compare) and recurrences.bits(test.left):
            gap = recurrences.of(test.left) - recurrences.of(test.right)
            if any(leaf.loop is nest.loop for leaf in gap.leaves):
                raise Refusal("unknown-extent", irregular[0])


def _check_loops_end(nest: Nest, rows: Rows | None) -> None:
    """An inner loop without a trip count may never end in an iteration that the program would not have reached."""
    body = nest.body
    loops = [step for step in body.order[1:] if step.loop is not None]
    varying = nest.varying if rows is None else rows.varying
    for step in loops if nest.exits else []:
        # A row finishes a ragged loop alone, and after the last loop it meets all its exits before the next row does.
        if step in nest.lasts or (rows is not None and step is loops[-1] and step in rows.ragged):
            continue
        if step.repeats in varying or any(path in varying for path in body.controls(step)):
            raise Refusal("early-exit", step.latch.terminator, "a later iteration could hang where the program leaves")


def _check_exits(nest: Nest, function: Function, cx: Context) -> None:
    """Iterations after one that leaves must do no harm. They store nothing, but their loads must not fault."""
    exits = nest.exits
    if not exits:
        return
    for step in exits:
        branch = step.block.terminator
        assert isinstance(branch, Branch)
        target = branch.if_false if nest.loop.contains(branch.if_true) else branch.if_true
        # Each exit wastes a block of iterations, which matters if that happens over and over.
        if not is_unlikely(branch, target) and cx.loops(function).loop_of(target) is not None:
            raise Refusal("early-exit", branch)
    for inst in nest.body.step_of:
        if _needs_real_operands(inst):
            raise Refusal("early-exit", inst, "a later iteration could trap where the program would have left")
    _check_promises(nest)
    dominators = cx.dominators(function)
    for inst in [inst for inst, access in nest.accesses.items() if access.reads]:
        address = nest.addresses.get(inst)
        base = None if address is None else address.base
        extent = None if base is None else stated_extent(base, nest.loop, dominators)
        if address is None or extent is None:
            raise Refusal("unknown-extent", inst)
        room = nest.guard.projection.recurrences.exact(extent, True) - (nest.accesses[inst].size or 0)
        if not nest.require(address.offset, inst.block) or not nest.require(room - address.offset, inst.block):
            raise Refusal("unknown-extent", inst)

"""Where a pointer really may be in either space, test once and run a copy of the code for each.

Inference lists every space that the pointer can be in, so no generic copy is needed. The test is the condition
that chose the pointer, or else the target's own, which is right only for a pointer inside its object. It stands
before the outermost loop in which the pointer keeps its space. Threads may disagree on it, so code that waits for
other threads is never copied.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.call_graph import CallGraph
from lodestore.analysis.loops import Loop
from lodestore.analysis.spaces.choices import rebuilt_from, root_of, undecided_sources, without_offsets
from lodestore.analysis.spaces.inference import ModuleInference, SpaceMap, infer_in_function
from lodestore.engine import Context, module_pass
from lodestore.engine.passes import is_optimizable
from lodestore.ir import (
    FALSE,
    I1,
    I8,
    TRUE,
    Access,
    Alloca,
    Block,
    Builder,
    Call,
    DominatorTree,
    Function,
    Instruction,
    Module,
    Phi,
    Select,
    Use,
    Value,
)
from lodestore.ir import effects as fx
from lodestore.rewrite.cfg import can_split_edges, ensure_preheader, split_block, split_edges
from lodestore.rewrite.cleanup import erase_unused
from lodestore.rewrite.clone import can_clone
from lodestore.rewrite.narrowing import Narrowing, allow_casts, can_move, generic_accesses
from lodestore.rewrite.twins import Twins, after_definition
from lodestore.rewrite.versions import add_fallback
from lodestore.targets import NO_SPACE

# The growth budget: copies may add as many instructions as the function had, and this many more.
_FREE_GROWTH: Final = 1000
_MOST_TESTS: Final = 48
# Outside a loop, one test serves accesses that are at most this far apart; the target's own must serve this many.
_LONGEST_GAP: Final = 32
_FEWEST_TESTED: Final = 2


@module_pass("version-address-spaces", "Test once which space a pointer is in, and run a copy of the loop for each.")
def version_address_spaces(module: Module, cx: Context) -> None:
    target = cx.target
    functions = [
        function
        for function in (module.definitions if target.flat_space != NO_SPACE else [])
        if is_optimizable(function)
        and target.has_flat_space(function)
        and generic_accesses(function, target.flat_space)
    ]
    if functions:
        spaces = ModuleInference(module, target).infer(CallGraph(module))
        for function in functions:
            spaces.distrust_stack_arguments(function)
            _Versioning(function, spaces, cx).run()


def _can_copy(inst: Instruction) -> bool:
    if isinstance(inst, Call) and not inst.accesses and inst.effects & fx.SYNCHRONIZES:
        return False  # not every front end marks its barriers convergent
    return not inst.effects & fx.CONVERGENT and not isinstance(inst, Alloca)


def _always_runs(block: Block, loop: Loop, dominators: DominatorTree) -> bool:
    if any(inst.effects & fx.MAY_LEAVE and not inst.accesses for inst in loop.instructions()):
        return False
    return all(dominators.dominates(block, end) for end in [*loop.latches, *loop.exiting])


class _Versioning:
    def __init__(self, function: Function, spaces: SpaceMap, cx: Context) -> None:
        self._function = function
        self._spaces = spaces
        self._cx = cx
        self._target = cx.target
        self._room = len(function.instructions()) + _FREE_GROWTH
        self._roots: dict[Value, Value] = {}
        self._unused: list[Value] = []
        self._answers: dict[tuple[Value, int], Value] = {}
        #: The accesses that have been dealt with, one way or the other.
        self._settled: set[tuple[Value, int]] = set()

    def run(self) -> None:
        cx, tests = self._cx, 0
        while tests < _MOST_TESTS and any(self._version(access) for access in self._undecided()):
            tests += 1
        if tests:
            Narrowing(self._function, infer_in_function(self._function, self._target), cx, explain=False).run()
            erase_unused(self._unused)

    def _root(self, pointer: Value) -> Value:
        base = without_offsets(pointer)
        if base not in self._roots:
            self._roots[base] = root_of(base)
        return self._roots[base]

    def _undecided(self) -> list[Access]:
        """Those in the deepest loops first."""
        dominators, loops = self._cx.dominators(self._function), self._cx.loops(self._function)
        found = [
            access
            for access in generic_accesses(self._function, self._target.flat_space)
            if len(self._spaces.candidates(access.pointer) or []) > 1
            and dominators.is_reachable(access.inst.block)
            and access.pointer.type.scalar is access.pointer.type
        ]
        return sorted(found, key=lambda access: -loops.depth(access.inst.block))

    def _version(self, access: Access) -> bool:
        inst, target = access.inst, self._target
        if (inst, access.address.index) in self._settled:
            return False
        self._settled.add((inst, access.address.index))
        root = self._root(access.pointer)
        candidates = self._spaces.candidates(root) or []
        # The other windows may lie inside the global one, so that is what is left when every test fails.
        order = [target.shared_space, target.local_space, target.constant_space, target.global_space]
        order = [space for space in order if space in candidates]
        if not 1 < len(order) == len(candidates) or not all(can_move(access, space, target) for space in order):
            return False
        tested = undecided_sources(root, self._spaces)
        if tested is None or not all(self._can_test(pointer, order[:-1]) for pointer in tested):
            self._cx.missed(inst, "untestable-space", None, "no test can tell which space the pointer is in")
            return False
        copies = len(order) - 1
        loop = self._outermost_loop(inst.block, root, copies)
        run = [] if loop is not None else self._run_from(inst, root)
        served = sum([self._is_served(other, root) for other in run])
        if loop is None and (not run or (tested and served < _FEWEST_TESTED) or len(run) * copies > self._room):
            self._cx.missed(inst, "not-profitable", None, "a test of the pointer's space would cost what it saves")
            return False
        names = " or ".join([target.space_name(space) for space in order])
        if not self._cx.attempt(inst, "tested-space", f"one test tells {names} memory apart"):
            return False
        tests = [self._is_in(root, space) for space in order[:-1]]
        if loop is not None:
            gate, blocks = ensure_preheader(loop), loop.blocks
            if not self._cx.module.typed_pointers and gate is not None:
                # The loop may never use the pointer, which may then be poison.
                tests = [Builder(gate.terminator).unary("freeze", test) for test in tests]
        else:
            gate, following = inst.block, run[-1].next
            assert following is not None
            blocks = [split_block(run[0])]
            split_block(following)
        assert gate is not None
        self._fork(gate, blocks, root, order, tests)
        return True

    def _can_test(self, pointer: Value, spaces: list[int]) -> bool:
        # Typed-pointer IR may have no `freeze`, which the cast of a tested pointer needs.
        if self._spaces.may_stray(pointer) or after_definition(pointer) is None or self._cx.module.typed_pointers:
            return False
        return all(self._target.space_test(space) for space in spaces)

    def _is_served(self, inst: Instruction, root: Value) -> bool:
        flat = self._target.flat_space
        return any(access.space == flat and self._root(access.pointer) is root for access in inst.accesses)

    def _outermost_loop(self, block: Block, root: Value, copies: int) -> Loop | None:
        found: Loop | None = None
        dominators = self._cx.dominators(self._function)
        loop = self._cx.loops(self._function).loop_of(block)
        while loop is not None and not loop.defines(root):
            instructions = loop.instructions()
            if len(instructions) * copies > self._room or not all(map(_can_copy, instructions)):
                break
            if not can_clone(loop.blocks) or not can_split_edges(loop.entering, loop.header):
                break
            if any(inst.opcode == "invoke" for inst in instructions) or not all(
                dominators.is_reachable(source) for block in loop.blocks for source in block.predecessors
            ):
                break
            # With no `freeze`, only an access shows that the test is not poison.
            if self._cx.module.typed_pointers and not _always_runs(block, loop, dominators):
                break
            found, loop = loop, loop.parent
        return found

    def _run_from(self, first: Instruction, root: Value) -> list[Instruction]:
        """The instructions from `first` to the last access through `root` that follows closely in its block."""
        run: list[Instruction] = []
        length = 0
        inst: Instruction | None = first
        while inst is not None and not inst.is_terminator and _can_copy(inst) and len(run) - length < _LONGEST_GAP:
            if isinstance(inst, Call) and not inst.intrinsic:
                break
            run.append(inst)
            if self._is_served(inst, root):
                length = len(run)
            inst = inst.next
        return run[:length]

    def _fork(self, gate: Block, blocks: list[Block], root: Value, order: list[int], tests: list[Value]) -> None:
        versions: list[tuple[Block, list[Block]]] = []
        for test in tests:
            blocks = [split_edges([gate], gate.successors[0], "known"), *blocks]
            pointers = [inst for block in blocks for inst in block.instructions() if inst.type.space >= 0]
            phis = set(self._function.instructions(Phi))
            mapping = add_fallback(gate, blocks, test)
            for original, copy in mapping.items():
                self._spaces.inherit(copy, original)
                self._settled.update([(copy, index) for index in (0, 1) if (original, index) in self._settled])
            self._spaces.inherit_into_new_phis(pointers, phis)
            self._room -= len(mapping)
            versions.append((blocks[0], blocks[1:]))
            gate, *blocks = [copy for block in blocks if isinstance(copy := mapping[block], Block)]
            gate.name = "otherwise"
        versions.append((gate, blocks))
        self._roots.clear()
        twins = Twins(self._spaces, self._cx.dominators(self._function), self._target, tested=True)
        entering = [self._restrict(each[1], root, space, twins) for each, space in zip(versions, order, strict=True)]
        narrow = [[twins.of(use.value, space) for use in uses] for uses, space in zip(entering, order, strict=True)]
        for position, space in enumerate(order):
            builder = Builder(versions[position][0].terminator)
            for use, twin in zip(entering[position], narrow[position], strict=True):
                self._unused.append(use.value)
                use.value = builder.cast("addrspacecast", twin, use.value.type)
                self._spaces.restrict(use.value, space)
        self._answers.clear()
        self._roots.clear()

    def _restrict(self, blocks: list[Block], root: Value, space: int, twins: Twins) -> list[Use]:
        """Note that the addresses in `blocks` that come from `root` are in `space`.

        Returns where they come in, to be cast to `space` and back. If that could show, it moves the accesses instead.
        """
        inside = set(blocks)
        accesses = [
            access
            for block in blocks
            for inst in block.instructions()
            for access in inst.accesses
            if access.space == self._target.flat_space and self._root(access.pointer) is root
        ]
        pending = [access.address for access in accesses]
        entering: list[Use] = []
        seen: set[Value] = set()
        while pending:
            use = pending.pop()
            value = use.value
            if not isinstance(value, Instruction) or value.parent not in inside:
                entering.append(use)
            elif value not in seen:
                seen.add(value)
                self._spaces.restrict(value, space)
                pending += [Use(value, i) for i, source in enumerate(value.operands) if source in rebuilt_from(value)]
        if all(self._spaces.survives_cast(use.value, space) for use in entering) or all(
            use.user in seen or self._is_movable_address(use, space) for value in seen for use in value.uses
        ):
            return entering
        for access in accesses:
            if can_move(access, space, self._target):
                self._unused.append(access.pointer)
                access.set_address(twins.of(access.pointer, space))
        return []

    def _is_movable_address(self, use: Use, space: int) -> bool:
        return any(
            each.address.index == use.index and can_move(each, space, self._target) for each in use.user.accesses
        )

    def _is_in(self, pointer: Value, space: int) -> Value:
        """Whether `pointer` is in `space`: the phis and selects that chose it, over truth values."""
        answers = self._answers
        phis: list[tuple[Phi, Phi]] = []
        pending = [pointer]
        dominators = self._cx.dominators(self._function)
        while pending:
            value = pending[-1]
            candidates = self._spaces.candidates(value) or []
            sources = rebuilt_from(value)
            if (value, space) in answers:
                pending.pop()
            elif isinstance(value, Instruction) and not dominators.is_reachable(value.block):
                answers[value, space] = FALSE
            elif candidates == [space] or space not in candidates:
                answers[value, space] = TRUE if space in candidates else FALSE
            elif isinstance(value, Phi):
                answer = answers[value, space] = Builder(value).phi(I1)
                phis.append((value, answer))
                pending[:0] = sources
            elif missing := [source for source in sources if (source, space) not in answers]:
                pending += missing
            elif isinstance(value, Select):
                arms = [answers[source, space] for source in sources]
                is_plain = arms == [TRUE, FALSE]
                answers[value, space] = (
                    value.condition if is_plain else Builder(value).select(value.condition, arms[0], arms[1])
                )
            else:
                answers[value, space] = answers[sources[0], space] if sources else self._ask_target(value, space)
        for phi, twin in phis:
            for value, block in phi.incoming:
                twin.add_incoming(answers[value, space], block)
        return answers[pointer, space]

    def _ask_target(self, pointer: Value, space: int) -> Value:
        place = after_definition(pointer)
        assert place is not None
        allow_casts(self._cx.module, self._target.shared_space, self._target)
        builder = Builder(place)
        return builder.intrinsic(self._target.space_test(space), [], I1, [builder.pointing_at(pointer, I8)])

"""Runs one function of a module, once for each thread of a launch, and compares what two runs left."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from harness.machine import floats
from harness.machine.arguments import Arguments
from harness.machine.code import Code
from harness.machine.memory import Allocation, Memory, Stack
from harness.machine.operations import Operations
from harness.machine.threads import State, Thread, Triple, run_block
from harness.machine.values import Bits, Fault, Poison, Unsupported, extract, insert, refines
from lodestore import ir

_CODE_ADDRESS = 0x1000
_LAST = 1 << 30


class Run(NamedTuple):
    """What a run left behind."""

    result: Bits
    buffers: list[tuple[Any, Allocation]]  # each array that the arguments view, and its final contents
    variables: dict[str, Allocation]  # those that other modules can see
    volatile: dict[object, list[str]]
    blocks: dict[ir.Block, int]  # how often each block ran

    @property
    def executed(self) -> Counter[ir.Instruction]:
        return Counter({inst: runs for block, runs in self.blocks.items() for inst in block.instructions()})

    def count(self, opcode: str, space: int | None = None, metadata: str = "") -> int:
        """Executed instructions of one opcode; if asked, only those that access a space or carry some metadata."""
        return sum(
            runs
            for inst, runs in self.executed.items()
            if inst.opcode == opcode
            and (space is None or any(access.space == space for access in inst.accesses))
            and (not metadata or metadata in inst.attached)
        )

    @property
    def memory(self) -> list[Allocation]:
        return [allocation for _, allocation in self.buffers] + list(self.variables.values())

    @property
    def has_poison(self) -> bool:
        return type(self.result) is Poison or any(allocation.poison for allocation in self.memory)


def difference(before: Run, after: Run) -> str | None:
    """How `after` is not a right replacement for `before`, if it is not."""
    if not refines(after.result, before.result):
        return f"the result was {before.result!r} and is {after.result!r}"
    if before.volatile != after.volatile:
        return "the volatile accesses differ"
    pairs = [(old, new) for (_, old), (_, new) in zip(before.buffers, after.buffers, strict=True)]
    for old, new in pairs + [(old, after.variables[name]) for name, old in before.variables.items()]:
        if old.data == new.data and old.poison == new.poison:
            continue
        was, now = old.contents(), new.contents()
        if not refines(now, was):
            offset = next(
                i for i in range(len(old.data)) if not refines(extract(now, 8 * i, 8), extract(was, 8 * i, 8))
            )
            old_byte, new_byte = extract(was, 8 * offset, 8), extract(now, 8 * offset, 8)
            return f"byte {offset} of the memory behind {old.name} was {old_byte!r} and is {new_byte!r}"
    return None


class Interpreter:
    """See `State` for `strict`."""

    def __init__(self, module: ir.Module, strict: bool = False) -> None:
        if module.layout.big_endian:
            raise Unsupported("a big-endian module")
        self.module = module
        memory = Memory(module.triple, module.layout.pointer_bits())
        self.state = State(memory, 64 if module.triple.startswith("amdgcn") else 32, strict)
        self.operations = Operations(module.layout, self.state)
        self._functions = module.functions
        self._codes: dict[ir.Function, Code] = {}
        self._variables: dict[ir.GlobalVariable, Allocation] = {}

    def run(
        self,
        function: ir.Function,
        arguments: Sequence[Any],
        grid: Triple = (1, 1, 1),
        block: Triple = (1, 1, 1),
        shared_bytes: int = 0,
        limit: int = 50_000_000,
    ) -> Run:
        """The arrays among `arguments` are copied, not changed. `limit` counts instructions."""
        state = self.state
        state.grid, state.block, state.shared_bytes, state.steps_left = grid, block, shared_bytes, limit
        state.volatile, state.packets = {}, {}
        state.memory.reset()
        self._place_variables()
        passed = Arguments(state.memory, self.module.layout.pointer_bits() // 8)
        if len(arguments) != len(function.arguments):
            raise TypeError(f"{function.ref} takes {len(function.arguments)} arguments, not {len(arguments)}")
        code = self._code(function)
        values = code.tagged([self._pass(passed, *pair) for pair in zip(function.arguments, arguments, strict=True)])
        stretches = [stretch for known in self._codes.values() for stretch in known.stretches.values()]
        for stretch in stretches:
            stretch.runs = 0
        for state.block_index in _indices(grid):
            self._clear_shared()
            threads = [
                Thread(number, index, Stack(state.memory.stack_base)) for number, index in enumerate(_indices(block))
            ]
            try:
                run_block(state, {thread: code.run(values) for thread in threads})
            except Fault as fault:
                raise Fault(f"{fault}\n  block {state.block_index}, thread {state.thread.index}") from None
        visible = {v.ref: a for v, a in self._variables.items() if not v.is_local and a.kind == "global"}
        blocks = {b: s.runs for known in self._codes.values() for b, s in known.stretches.items() if s.runs}
        return Run(threads[0].result, list(passed.buffers.values()), visible, state.volatile, blocks)

    def _pass(self, passed: Arguments, parameter: ir.Argument, value: Any) -> Bits:
        if isinstance(parameter.type, ir.PointerType):
            return passed.address(value, parameter.ref)
        return passed.direct(value, self.operations.shape(parameter.type), parameter.ref)

    def _code(self, function: ir.Function) -> Code:
        if function not in self._codes:
            self._codes[function] = Code(function, self)
        return self._codes[function]

    def code_at(self, address: int) -> Code:
        if not 0 <= address - _CODE_ADDRESS < len(self._functions):
            raise Fault(f"there is no function at {address:#x}")
        function = self._functions[address - _CODE_ADDRESS]
        if function.is_declaration:
            raise Unsupported(f"an indirect call to {function.ref}")
        return self._code(function)

    def _place_variables(self) -> None:
        """Every run puts each variable at the same address, which the code has built in."""
        layout, state = self.module.layout, self.state
        variables = [variable for variable in self.module.variables if not variable.name.startswith("llvm.")]
        dynamic = []
        for variable in variables:
            kind, type_ = self.operations.space(variable.type).kind, variable.value_type
            if kind == "shared" and not layout.alloc_size(type_):
                dynamic.append(variable)
                continue
            size, align = layout.alloc_size(type_), variable.align or layout.align_of(type_)
            self._variables[variable] = state.fresh(variable.ref, kind.replace("generic", "global"), size, align)
        if dynamic:
            whole = state.fresh("dynamic shared memory", "shared", state.shared_bytes, 1024)
            self._variables |= dict.fromkeys(dynamic, whole)
        for variable, allocation in self._variables.items():
            if variable.initializer is not None and allocation.kind != "shared":
                allocation.fill(self.constant(variable.initializer))
            allocation.read_only = variable.is_constant or variable.type.space == 4 or allocation.kind == "constant"

    def _clear_shared(self) -> None:
        for allocation in self._variables.values():
            if allocation.kind == "shared":
                self.state.forget(allocation)

    def constant(self, constant: ir.Constant) -> Bits:
        if isinstance(constant, ir.ConstInt):
            return constant.value
        shape = self.operations.shape(constant.type)
        if isinstance(constant, ir.Zero) or not shape.width:
            return 0
        if isinstance(constant, ir.Undef):
            return Poison("the constant") if constant.is_poison else self.state.unspecified(shape.total, "undef")
        if isinstance(constant, ir.ConstFloat):
            return floats.constant(constant.ref, constant.value, shape.float_name)
        if isinstance(constant, ir.ConstString):
            return int.from_bytes(constant.data, "little")
        if isinstance(constant, ir.Function):
            return _CODE_ADDRESS + (self._functions.index(constant) if constant in self._functions else _LAST)
        if isinstance(constant, ir.GlobalVariable):
            return self._variables[constant].start - self.operations.space(constant.type).window
        if isinstance(constant, ir.ConstExpr):
            return self.operations.of(constant)(*map(self.constant, constant.operands))
        if not isinstance(constant, ir.ConstAggregate | ir.ConstSplat):
            raise Unsupported(f"the constant {constant}")
        value = 0
        for index, element in enumerate(
            constant.operands * (shape.lanes if isinstance(constant, ir.ConstSplat) else 1)
        ):
            offset = index * shape.width if shape.lanes else 8 * self.module.layout.offset_of(constant.type, index)
            value = insert(value, offset, self.operations.shape(element.type).total, self.constant(element))
        return value


def _indices(extent: Triple) -> list[Triple]:
    return [(x, y, z) for z, y, x in product(*map(range, reversed(extent)))]

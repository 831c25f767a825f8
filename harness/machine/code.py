"""A function as lists of closures over its registers, and the loop that runs them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from harness.machine import accesses, gpu_intrinsics, intrinsics
from harness.machine.memory import Based, NoAliasScope, based
from harness.machine.scopes import Claims, claim_of
from harness.machine.threads import PAUSE, Execution, Wait
from harness.machine.values import Bits, Fault, Operation, Poison, Unsupported, defined
from lodestore import ir

if TYPE_CHECKING:
    from harness.machine.interpreter import Interpreter

Registers = list[Bits]
# A step that can make its thread wait returns the rest of its work as a generator.
Step = Callable[[Registers], Execution | None]
_RESULT, _CLAIMS = 0, 1


class Edge:
    __slots__ = ("phis", "sources", "target")

    def __init__(self, target: "Stretch", phis: list[int], sources: list[int]) -> None:
        self.target = target
        self.phis = phis
        self.sources = sources


class Stretch:
    """A basic block without its phis, which its edges assign."""

    __slots__ = ("instructions", "leave", "runs", "steps")
    leave: Callable[[Registers], Edge | None]

    def __init__(self, block: ir.Block) -> None:
        self.instructions = [inst for inst in block.instructions() if not isinstance(inst, ir.Phi)]
        self.steps: list[Step] = []
        self.runs = 0


class Code:
    def __init__(self, function: ir.Function, interpreter: "Interpreter") -> None:
        self.function = function
        self._interpreter = interpreter
        self._operations = interpreter.operations
        self._state = interpreter.state
        self._initial: Registers = [0, None]
        self._slots: dict[ir.Value, int] = {}
        self._parameters = [self._slot(argument) for argument in function.arguments]
        self._exclusive = sum(a.attributes.has("noalias") << a.index for a in function.arguments)
        self.stretches = {block: Stretch(block) for block in function.blocks}
        for block, stretch in self.stretches.items():
            stretch.steps = [self._step(inst) for inst in stretch.instructions[:-1]]
            stretch.leave = self._terminator(block)

    def tagged(self, arguments: list[Bits]) -> list[Bits]:
        """The arguments of one call, made to hold the function to its `noalias` parameters."""
        if not self._exclusive:
            return arguments
        parameters = self.function.arguments
        scope = NoAliasScope([parameter.name for parameter in parameters], self._exclusive)
        return [
            based(value, scope, parameter.index)
            if isinstance(parameter.type, ir.PointerType) and type(value) is not Poison
            else value
            for parameter, value in zip(parameters, arguments, strict=True)
        ]

    def run(self, arguments: list[Bits]) -> Execution:
        state, registers = self._state, self._initial.copy()
        stack = state.memory.stack
        top = stack.top
        registers[_CLAIMS] = Claims()
        for parameter, slot, value in zip(self.function.arguments, self._parameters, arguments, strict=True):
            registers[slot] = self._copied(parameter, value) if parameter.attributes.has("byval") else value
        stretch, step = self.stretches[self.function.entry], None
        try:
            while True:
                stretch.runs += 1
                state.steps_left -= len(stretch.instructions)
                if state.steps_left < 0:
                    raise Fault("the program ran past its limit of instructions")
                for step in stretch.steps:
                    if pending := step(registers):
                        yield from pending
                step = None
                edge = stretch.leave(registers)
                if edge is None:
                    stack.release(top)
                    result = registers[_RESULT]
                    return int(result) if self._exclusive and type(result) is Based else result
                if edge.phis:
                    for phi, value in zip(edge.phis, [registers[slot] for slot in edge.sources], strict=True):
                        registers[phi] = value
                stretch = edge.target
        except Fault as fault:
            inst = stretch.instructions[stretch.steps.index(step) if step else -1]
            raise Fault(f"{fault}\n  in @{self.function.name[:60]}, line {inst.line}: {str(inst).strip()}") from None

    def _copied(self, parameter: ir.Argument, pointer: Bits) -> int:
        layout, memory = self._operations.layout, self._state.memory
        type_ = parameter.attributes.types.get("byval") or parameter.type.pointee  # type: ignore[attr-defined]
        size, space = layout.alloc_size(type_), self._operations.space(parameter.type)
        copy = self._state.fresh(parameter.ref, "local", size, parameter.attributes.number("align") or 16)
        copy.fill(memory.load(pointer, space, size))
        return copy.start - space.window

    def _slot(self, value: ir.Value) -> int:
        slot = self._slots.get(value)
        if slot is None:
            slot = self._slots[value] = len(self._initial)
            self._initial.append(self._interpreter.constant(value) if isinstance(value, ir.Constant) else None)
        return slot

    def _step(self, inst: ir.Instruction) -> Step:
        operands = inst.arguments if isinstance(inst, ir.Call) else inst.operands
        result, slots = self._slot(inst), [self._slot(operand) for operand in operands]
        if self._operations.needs_only_defined(inst) and len(slots) <= 2:
            return _simple_step(self._operations.on_defined(inst), result, slots[0], slots[-1], len(slots))
        if isinstance(inst, ir.Call):
            return self._call(inst, result, slots)
        step = _step(accesses.operation(inst, self._operations) or self._operations.of(inst), result, slots)
        if isinstance(inst, ir.Load | ir.Store):
            step = self._claiming(inst, step, slots[-1])
        if getattr(inst, "volatile", False) or getattr(inst, "atomicity", None):
            return _pausing(step)
        return step

    def _claiming(self, inst: ir.Load | ir.Store, access: Step, pointer: int) -> Step:
        claim = claim_of(inst)
        if claim is None:
            return access
        window = self._operations.space(inst.operands[-1].type).window
        size = self._operations.shape(inst.operands[0].type if claim.writes else inst.type).size

        def step(registers: Registers) -> None:
            access(registers)
            registers[_CLAIMS].record(claim, registers[pointer] + window, size)

        return step

    def _call(self, call: ir.Call, result: int, slots: list[int]) -> Step:
        callee, interpreter = call.callee, self._interpreter
        if callee.name == "llvm.experimental.noalias.scope.decl":
            (scope,) = self.function.module.metadata.operands(call.arguments[0].ref)
            return lambda registers: registers[_CLAIMS].renew(scope)
        if isinstance(callee, ir.Function) and callee.is_declaration:
            signature = self._signature(call)
            if wait := gpu_intrinsics.synchronizing(signature):
                return _waiting(wait, result, slots)
            found = gpu_intrinsics.lookup(signature, self._state) or intrinsics.lookup(signature, self._state)
            return _step(found or _unsupported(callee.ref), result, slots)
        if isinstance(callee, ir.InlineAsm):
            return _step(_unsupported("inline assembly"), result, slots)
        address = self._slot(callee)

        def step(registers: Registers) -> Execution:
            code = interpreter.code_at(defined(registers[address], "the callee"))
            registers[result] = yield from code.run(code.tagged([registers[slot] for slot in slots]))

        return step

    def _signature(self, call: ir.Call) -> intrinsics.Signature:
        operations, fields = self._operations, call.type.fields if isinstance(call.type, ir.StructType) else []
        return intrinsics.Signature(
            call.callee.name,
            operations.shape(call.type),
            [operations.shape(argument.type) for argument in call.arguments],
            [operations.space(argument.type) for argument in call.arguments],
            [attributes.number("align") or 1 for attributes in call.argument_attributes],
            [8 * operations.layout.offset_of(call.type, index) for index in range(len(fields))],
        )

    def _edge(self, source: ir.Block, target: ir.Block) -> Edge:
        phis = ir.phis_of(target)
        sources = [self._slot(phi.value_from(source)) for phi in phis]
        return Edge(self.stretches[target], [self._slot(phi) for phi in phis], sources)

    def _terminator(self, block: ir.Block) -> Callable[[Registers], Any]:
        inst = block.terminator
        if isinstance(inst, ir.Return):
            return _step(lambda value=0: value, _RESULT, [self._slot(value) for value in inst.operands])
        if isinstance(inst, ir.Branch):
            default, condition = self._edge(block, inst.if_false), inst.condition
            if condition is None:
                return lambda _: default
            cases = {1: self._edge(block, inst.if_true)}
        elif isinstance(inst, ir.Switch):
            default, condition = self._edge(block, inst.default), inst.condition
            cases = {value.value: self._edge(block, target) for value, target in inst.cases}
        elif isinstance(inst, ir.Unreachable):
            return _unreachable
        else:
            return _unsupported(inst.opcode)
        slot = self._slot(condition)
        return lambda registers: cases.get(defined(registers[slot], "the condition"), default)


def _unreachable(_: Registers) -> None:
    raise Fault("reached unreachable")


def _unsupported(what: str) -> Operation:
    """Only an error if it is reached."""

    def refuse(*_: Bits) -> None:
        raise Unsupported(what)

    return refuse


def _simple_step(operation: Operation, result: int, first: int, second: int, arity: int) -> Step:
    def unary(registers: Registers) -> None:
        a = registers[first]
        registers[result] = a if type(a) is Poison else operation(a)

    def binary(registers: Registers) -> None:
        a, b = registers[first], registers[second]
        registers[result] = a if type(a) is Poison else b if type(b) is Poison else operation(a, b)

    return unary if arity == 1 else binary


def _step(operation: Operation, result: int, slots: list[int]) -> Step:
    def unary(registers: Registers) -> None:
        registers[result] = operation(registers[slots[0]])

    def binary(registers: Registers) -> None:
        registers[result] = operation(registers[slots[0]], registers[slots[1]])

    def general(registers: Registers) -> None:
        registers[result] = operation(*[registers[slot] for slot in slots])

    return {1: unary, 2: binary}.get(len(slots), general)


def _pausing(access: Step) -> Step:
    """Other threads get a turn after a volatile or atomic access, so that one can wait for another."""

    def step(registers: Registers) -> Execution:
        access(registers)
        yield PAUSE

    return step


def _waiting(wait: Callable[..., Wait], result: int, slots: list[int]) -> Step:
    def step(registers: Registers) -> Execution:
        registers[result] = yield wait(*[registers[slot] for slot in slots])

    return step

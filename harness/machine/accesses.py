"""The meaning of the instructions that allocate and touch memory."""

from itertools import count

from harness.machine import intrinsics
from harness.machine.operations import Operations
from harness.machine.values import Bits, Fault, Operation, Poison, defined, insert, reinterpret
from lodestore import ir


def operation(inst: ir.Instruction, operations: Operations) -> Operation | None:
    if isinstance(inst, ir.Alloca):
        return _alloca(inst, operations)
    if isinstance(inst, ir.Load):
        return _traced(inst, _promised(inst, _load(inst, operations)), operations)
    if isinstance(inst, ir.Store):
        return _traced(inst, _store(inst, operations), operations)
    if isinstance(inst, ir.AtomicRMW | ir.CmpXchg):
        return _traced(inst, _atomic(inst, operations), operations)
    return (lambda: None) if inst.opcode == "fence" else None


def _alloca(inst: ir.Alloca, operations: Operations) -> Operation:
    state, layout, window = operations.state, operations.layout, operations.space(inst.type).window
    size, align = layout.alloc_size(inst.allocated_type), inst.align or layout.align_of(inst.allocated_type)

    def allocate(count: Bits = 1) -> int:
        return state.fresh(inst.ref, "local", size * defined(count, "a count"), align).start - window

    return allocate


def _load(inst: ir.Load, operations: Operations) -> Operation:
    shape, space = operations.shape(inst.type), operations.space(inst.operands[0].type)
    size, align = shape.size, inst.align or operations.layout.align_of(inst.type)
    invariant, read, odd = "invariant.load" in inst.attached, operations.state.memory.load, shape.total % 8

    def load(pointer: Bits) -> Bits:
        value = read(pointer, space, size, align, invariant)
        return reinterpret(value, shape) if odd or type(value) is Poison else value

    return load


def _promised(inst: ir.Load, load: Operation) -> Operation:
    """Hold a load to its `!range`, `!nonnull` and `!noundef`."""
    if not inst.attached:
        return load
    ends = [1, 0] if "nonnull" in inst.attached else []
    if "range" in inst.attached and isinstance(inst.type, ir.IntType):
        spelled = inst.function.module.metadata.operands(inst.attached["range"])
        numbers = [end.split()[1].replace("true", "1").replace("false", "0") for end in spelled]
        ends = [int(number) & inst.type.mask for number in numbers]
    ranges, noundef = list(zip(ends[::2], ends[1::2], strict=True)), "noundef" in inst.attached

    def checked(pointer: Bits) -> Bits:
        value = load(pointer)
        if ranges and type(value) is not Poison:
            inside = (low <= value < high if low < high else not high <= value < low for low, high in ranges)
            value = value if any(inside) else Poison(f"a load gave {value}, which its metadata rules out")
        if noundef and type(value) is Poison:
            raise Fault(f"a noundef load gave poison: {value.why}")
        return value

    return checked if ranges or noundef else load


def _store(inst: ir.Store, operations: Operations) -> Operation:
    data, pointer = inst.operands
    size, space = operations.shape(data.type).size, operations.space(pointer.type)
    align, write = inst.align or operations.layout.align_of(data.type), operations.state.memory.store
    gaps = _padding(data.type, operations.layout) if data.type.is_aggregate else []
    unspecified = operations.state.unspecified

    def store_aggregate(value: Bits, address: Bits) -> None:
        for start, end in gaps:
            value = insert(value, 8 * start, 8 * (end - start), unspecified(8 * (end - start), "padding was read"))
        write(address, space, size, value, align)

    return store_aggregate if gaps else lambda value, address: write(address, space, size, value, align)


def _padding(type_: ir.Type, layout: ir.DataLayout) -> list[tuple[int, int]]:
    """The runs of bytes in a value that belong to no member. A store leaves them undefined."""
    gaps, reached = [], 0
    for index in count():
        member = type_.member(index)
        if member is None:
            break
        start = layout.offset_of(type_, index)
        inner = _padding(member, layout) if member.is_aggregate else []
        gaps += [(reached, start), *[(start + first, start + end) for first, end in inner]]
        reached = start + layout.store_size(member)
    return [(start, end) for start, end in [*gaps, (reached, layout.store_size(type_))] if start < end]


def _atomic(inst: ir.AtomicRMW | ir.CmpXchg, operations: Operations) -> Operation:
    shape, space = operations.shape(inst.operands[1].type), operations.space(inst.operands[0].type)
    memory = operations.state.memory
    if isinstance(inst, ir.AtomicRMW):
        update = intrinsics.atomic_update(inst.operation, shape, operations.state.strict)
        return lambda pointer, value: memory.exchange(pointer, space, shape, update, value)
    flag = 8 * operations.layout.offset_of(inst.type, 1)

    def compare_exchange(pointer: Bits, expected: Bits, new: Bits) -> Bits:
        def choose(old: Bits, _: Bits) -> Bits:
            return new if defined(old, "what cmpxchg found") == defined(expected, "what cmpxchg expects") else old

        old = memory.exchange(pointer, space, shape, choose, new)
        return insert(old, flag, 1, old == expected)

    return compare_exchange


def _traced(
    inst: ir.Load | ir.Store | ir.AtomicRMW | ir.CmpXchg, access: Operation, operations: Operations
) -> Operation:
    """Volatile accesses are part of what a program does, so each thread's are written down in order."""
    if not inst.volatile:
        return access
    state = operations.state
    event = f"{inst.opcode} of {operations.shape(inst.operands[0].type if inst.opcode == 'store' else inst.type).size}"

    def traced(*operands: Bits) -> Bits:
        state.volatile.setdefault((state.block_index, state.thread.number), []).append(event)
        return access(*operands)

    return traced

"""Mark loads invariant where nothing can write what they read.

`!invariant.load` is not scoped to a function, so "not written here" is never enough. It is given where every
object that the pointer can be based on is constant memory, a constant global, a resource bound for reading, or
the buffer behind a kernel's `noalias` argument that the kernel does not write through: `noalias` rules out writes
by any other pointer and any other thread for the whole launch. Volatile and atomic loads are there to see change.
"""

from __future__ import annotations

from lodestore.analysis.readers import find_writer, pointer_sources
from lodestore.engine import Context, function_pass
from lodestore.ir import (
    EMPTY,
    Argument,
    Binary,
    Call,
    Cast,
    ConstExpr,
    Function,
    GlobalVariable,
    Instruction,
    Load,
    Undef,
    Value,
    Zero,
)
from lodestore.ir.accesses import MASKED


class _Obstacle:
    __slots__ = ("blocker", "detail", "reason")

    def __init__(self, reason: str, blocker: Instruction | None, detail: str) -> None:
        self.reason = reason
        self.blocker = blocker
        self.detail = detail


@function_pass("mark-readonly-load", "Mark loads invariant where nothing can write what they read.")
def mark_readonly_load(function: Function, cx: Context) -> None:
    target = cx.target
    loads = [
        access
        for inst in function.instructions()
        for access in inst.accesses
        if (isinstance(inst, Load) or (access.kind == MASKED and access.reads))
        and "invariant.load" not in inst.attached
        and not (target.is_gpu and access.space in (target.shared_space, target.local_space))
    ]
    obstacles = _find_obstacles([access.pointer for access in loads], function, cx)
    for access in loads:
        obstacle = obstacles.get(access.pointer)
        if not access.is_simple:
            cx.missed(access.inst, "volatile-or-atomic")
        elif obstacle is not None:
            cx.missed(access.inst, obstacle.reason, obstacle.blocker, obstacle.detail)
        elif cx.attempt(access.inst, "constant-space" if target.is_constant(access.space) else "read-only-source"):
            access.inst.metadata["invariant.load"] = EMPTY


def _find_obstacles(pointers: list[Value], function: Function, cx: Context) -> dict[Value, _Obstacle]:
    """Walk from the pointers to their sources, and then carry each source's obstacle back to all that it feeds."""
    feeds: dict[Value, list[Value]] = {pointer: [] for pointer in pointers}
    obstacles: dict[Value, _Obstacle] = {}
    pending = list(feeds)
    while pending:
        value = pending.pop()
        if value.type.space >= 0 and cx.target.is_constant(value.type.space):
            continue
        sources = _sources(value)
        obstacle = None if sources else _judge(value, function, cx)
        if obstacle is not None:
            obstacles[value] = obstacle
        for source in sources:
            if source not in feeds:
                pending.append(source)
            feeds.setdefault(source, []).append(value)
    pending = list(obstacles)
    while pending:
        source = pending.pop()
        for value in feeds[source]:
            if value not in obstacles:
                obstacles[value] = obstacles[source]
                pending.append(value)
    return obstacles


def _sources(value: Value) -> list[Value]:
    if isinstance(value, ConstExpr):
        steps = value.source_type is not None or value.opcode in ("bitcast", "addrspacecast")
        return [value.operands[0]] if steps and not value.operands[0].is_zero else []
    if not isinstance(value, Instruction):
        return []
    if value.type.space >= 0 and value.opcode != "inttoptr":
        return [] if value.opcode == "getelementptr" and isinstance(value.operands[0], Zero) else pointer_sources(value)
    # A resource's handle is an integer, and offsets are added to it as such.
    if isinstance(value, Binary):
        offset = value.right
        is_handle = isinstance(offset, Call) and offset.bundles
        is_address = isinstance(offset, (Cast, ConstExpr)) and offset.opcode == "ptrtoint"
        return [value.left] if value.opcode in ("add", "sub") and not is_handle and not is_address else []
    if value.opcode in ("inttoptr", "bitcast", "zext", "phi"):
        return value.operands
    return value.operands[1:] if value.opcode == "select" else []


def _judge(source: Value, function: Function, cx: Context) -> _Obstacle | None:
    """Why memory that is reached from `source` may change; None if it cannot."""
    target = cx.target
    if isinstance(source, Call) and target.is_read_only_resource(source):
        return None
    if isinstance(source, GlobalVariable):
        if source.is_constant:
            return None
        return _Obstacle("writable-global", None, f"{source.ref} is not constant")
    if isinstance(source, Undef) or (isinstance(source, Zero) and source.type.space == target.flat_space):
        return None
    if not isinstance(source, Argument) or source.type.space < 0:
        return _Obstacle("unknown-source", source if isinstance(source, Instruction) else None, "")
    if not target.is_kernel(function) or (target.can_call_kernels() and function.use_count):
        return _Obstacle("not-a-kernel", None, f"the caller may write what {source.ref} points to")
    if source.attributes.has("byval") or source.type.space not in (target.flat_space, target.global_space):
        return _Obstacle("not-global", None, f"{source.ref} is not in global memory")
    if not source.attributes.has("noalias"):
        return _Obstacle("may-alias", None, f"{source.ref} is not noalias (__restrict__)")
    writer = None if source.attributes.has("readonly") else find_writer(source)
    return None if writer is None else _Obstacle("written", writer, f"{source.ref} may be written through")

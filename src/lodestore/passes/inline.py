"""Replace calls to small functions by their bodies.

A copy of the body, with the arguments put for the parameters and each return turned into a jump, does
what the call did, as long as the definition is the one that runs and nothing in it refers to its own
frame. What a function promises only for one call of itself (`noalias`, alias scopes) is dropped.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.call_graph import CallGraph
from lodestore.engine import Context, is_optimizable, module_pass
from lodestore.ir import Alloca, Attributes, Block, Builder, Call, ConstInt, Function, Module, Return, Value
from lodestore.ir.names import is_numbered
from lodestore.rewrite.cfg import split_block
from lodestore.rewrite.clone import can_clone, clone_blocks
from lodestore.rewrite.inlined_locations import relocate_inlined

# In instructions. A function's only call may be larger, as the original then goes away.
_SMALL: Final = 200
_CALLED_ONCE: Final = 5000
_LARGEST_CALLER: Final = 20000

_COPIED_ARGUMENTS: Final = ("byval", "inalloca", "preallocated", "swifterror", "swiftasync")
_UNINLINABLE: Final = ("noinline", "returns_twice", "presplitcoroutine")
_FRAME_INTRINSICS: Final = tuple(
    "llvm." + name
    for name in """va_start localescape frameaddress returnaddress addressofreturnaddress sponentry stacksave coro.
    eh. gcroot icall.branch.funnel experimental.deoptimize experimental.guard call.preallocated""".split()
)
# Besides string attributes, which name the processor and the floating-point mode.
_COMPILATION_MODES: Final = (
    "strictfp",
    "null_pointer_is_valid",
    "denormal_fpenv",
    "sanitize_",
    "ssp",
    "safestack",
    "shadowcallstack",
    "speculative_load_hardening",
    "noimplicitfloat",
    "vscale_range",
)


@module_pass("inline", "Replace calls to small functions by their bodies.")
def inline(module: Module, cx: Context) -> None:
    graph = CallGraph(module)
    chosen = _choose_calls(graph, cx)
    inlined: set[Function] = set()
    for function in graph.bottom_up():
        calls = graph.calls_to(function)
        count = len([call for call in calls if call in chosen])
        if count:
            inlined.add(function)
        # A function that goes away is left as it is, or a chain of calls would be copied again at each link.
        if not count or count < len(calls) or not _is_private(function, graph):
            _inline_into(function, graph, chosen)
    if inlined:
        _remove_unused(module, inlined)


def _choose_calls(graph: CallGraph, cx: Context) -> set[Call]:
    # Only finished functions are here, so a call around a cycle finds nothing and stays a call.
    sizes: dict[Function, int] = {}
    obstacles: dict[Function, str] = {}
    chosen: set[Call] = set()
    for function in graph.bottom_up():
        size = len(function.instructions())
        for call in graph.calls_in(function) if is_optimizable(function) else []:
            callee = call.called_function
            if callee is None:
                continue
            reason = obstacles.get(callee, "recursive") or _obstacle_at(call, callee)
            if not reason and (sizes[callee] > _size_limit(callee, graph) or size > _LARGEST_CALLER):
                reason = "too-large"
            if reason:
                cx.missed(call, reason)
            elif cx.attempt(call, "inlined"):
                chosen.add(call)
                size += sizes[callee]
        sizes[function] = size
        if graph.calls_to(function):
            obstacles[function] = _obstacle_in(function)
    return chosen


def _inline_into(function: Function, graph: CallGraph, chosen: set[Call]) -> None:
    """Its chosen calls, and the copies of chosen calls that those bring. Last first, so that little code moves."""
    pending: list[Value] = [call for call in graph.calls_in(function) if call in chosen]
    while pending:
        call = pending.pop()
        assert isinstance(call, Call)
        callee = call.called_function
        assert callee is not None
        copies = _inline_call(call, callee)
        pending += [copies[inner] for inner in graph.calls_in(callee) if inner in chosen and inner in copies]


def _is_private(function: Function, graph: CallGraph) -> bool:
    """Whether it can be removed once no call is left."""
    if is_numbered(function.ref) or any(clause.startswith("comdat") for clause in function.clauses):
        return False
    return (function.is_local or function.linkage == "linkonce_odr") and not graph.is_mentioned(function)


def _size_limit(callee: Function, graph: CallGraph) -> int:
    goes_away = _is_private(callee, graph) and len(graph.calls_to(callee)) == 1
    return _CALLED_ONCE if goes_away or callee.attributes.has("alwaysinline") else _SMALL


def _obstacle_in(callee: Function) -> str:
    if callee.is_interposable:
        return "replaceable-at-link-time"
    if not is_optimizable(callee) or not can_clone(callee.blocks):
        return "cannot-be-copied"
    if any(clause.startswith(("personality", "gc ", "prologue", "prefix")) for clause in callee.clauses):
        return "needs-own-frame"
    for inst in callee.instructions():
        if isinstance(inst, Alloca):
            is_static = inst.parent is callee.entry and all(isinstance(count, ConstInt) for count in inst.operands)
            if not is_static or inst.usage:
                return "needs-own-frame"
        elif isinstance(inst, Call):
            if inst.callee is callee:
                return "recursive"
            if inst.tail == "musttail" or inst.has_attribute("returns_twice"):
                return "needs-own-frame"
            if isinstance(inst.callee, Function) and inst.callee.name.startswith(_FRAME_INTRINSICS):
                return "needs-own-frame"
    return ""


def _obstacle_at(call: Call, callee: Function) -> str:
    caller = call.function
    if any(call.has_attribute(name) for name in _UNINLINABLE) or caller.attributes.has("presplitcoroutine"):
        return "noinline"
    if call.opcode != "call" or call.bundles or call.tail == "musttail" or callee.signature.variadic:
        return "unusual-call"
    if call.convention != callee.convention or (caller.subprogram and not call.location):
        return "unusual-call"
    for index in range(len(callee.arguments)):
        if any(call.argument_has(index, name) for name in _COPIED_ARGUMENTS):
            return "argument-in-memory"
    return "" if _mode(caller.attributes) == _mode(callee.attributes) else "compiled-differently"


def _mode(attributes: Attributes) -> list[str]:
    return sorted([text for text in attributes.entries.values() if text.startswith(('"', *_COMPILATION_MODES))])


def _inline_call(call: Call, callee: Function) -> dict[Value, Value]:
    """Returns what each of the callee's values has become."""
    caller, head = call.function, call.block
    if caller.attributes.has("mustprogress") and not callee.attributes.has("mustprogress"):
        caller.attributes = caller.attributes.without("mustprogress")
        caller.touch()
    tail = split_block(call, "returned")
    mapping: dict[Value, Value] = dict(zip(callee.arguments, call.arguments, strict=True))
    body = clone_blocks(callee.blocks, caller, mapping, before=tail)
    head.terminator.replace_operand(tail, body[0])
    copies = [inst for block in body for inst in block.instructions()]
    relocate_inlined(copies, call)
    returned: list[tuple[Value, Block]] = []
    for inst in copies:
        if inst.attached:
            inst.metadata.discard("alias.scope", "noalias")
        if isinstance(inst, Call) and inst.tail == "tail":
            inst.tail = ""  # it may now be handed a slot of the frame that it is in
        elif isinstance(inst, Alloca):
            inst.move_before(caller.entry.first_non_phi)
        elif isinstance(inst, Return):
            if inst.value is not None:
                returned.append((inst.value, inst.block))
            Builder(inst).jump(tail).debug_records = inst.take_debug_records() or None
            inst.erase()
    if len(returned) == 1:
        call.replace_all_uses_with(returned[0][0])
    elif returned:
        result = Builder(call).phi(call.type, call.name)
        for value, block in returned:
            result.add_incoming(value, block)
        call.replace_all_uses_with(result)
    elif call.use_count:
        call.replace_all_uses_with(caller.module.unspecified(call.type))
    call.erase()
    return mapping


def _remove_unused(module: Module, inlined: set[Function]) -> None:
    graph = CallGraph(module)
    roots = [function for function in graph.functions if function not in inlined or not _is_private(function, graph)]
    needed = set(graph.reachable_from(roots))
    for function in graph.functions:
        if function not in needed:
            module.remove(function)

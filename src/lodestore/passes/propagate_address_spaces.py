"""Infer address spaces over the whole module: across calls and returns, through memory and through integers.

Each kernel is followed through all that it calls (`analysis/spaces`). What the host or an earlier launch left in
global memory is taken to be global, unless the launch itself may store another kind of pointer there. A function
that other code can call is also followed on its own, with nothing known of its arguments, and the answers are
merged, so a fact holds for every caller. Pointers in memory keep their generic bits; private functions take their
pointer parameters in the space that all callers agree on.
"""

from __future__ import annotations

from typing import Final

from lodestore.analysis.call_graph import CallGraph
from lodestore.analysis.spaces.inference import ModuleInference, SpaceMap
from lodestore.engine import Context, module_pass
from lodestore.engine.passes import is_optimizable
from lodestore.ir import Builder, Call, Function, Module
from lodestore.rewrite.narrowing import Narrowing, allow_casts, has_generic_uses
from lodestore.rewrite.signatures import can_change_parameters, has_plain_passing, replace_argument, replace_parameter
from lodestore.rewrite.twins import after_definition
from lodestore.targets import NO_SPACE

# Address zero is an ordinary one in the narrow spaces, and the result keeps its generic type.
_GENERIC_ONLY: Final = ("nonnull", "dereferenceable_or_null", "returned")


@module_pass("propagate-address-spaces", "Infer address spaces across calls, through memory and through integers.")
def propagate_address_spaces(module: Module, cx: Context) -> None:
    target = cx.target
    if target.flat_space == NO_SPACE:
        return
    functions = [
        function
        for function in module.definitions
        if is_optimizable(function)
        and target.has_flat_space(function)
        and has_generic_uses(function, target.flat_space)
    ]
    if not functions:
        return
    graph = CallGraph(module)
    spaces = ModuleInference(module, target).infer(graph)
    for function in functions:
        if can_change_parameters(function, graph, target):
            for index in range(len(function.arguments)):
                _narrow_parameter(function, index, graph.calls_to(function), spaces, cx)
    for function in functions:
        if function in spaces.abandoned:
            cx.missed(function.entry.first_non_phi, "out-of-budget", None, "following its pointers took too long")
        spaces.distrust_stack_arguments(function)
        Narrowing(function, spaces, cx, explain=False).run()


def _narrow_parameter(function: Function, index: int, calls: list[Call], spaces: SpaceMap, cx: Context) -> None:
    old, target = function.arguments[index], cx.target
    space = spaces.space_of(old)
    if space == NO_SPACE or not old.use_count or old.attributes.has("byval") or not has_plain_passing(old):
        return
    detail = f"every caller passes {target.space_name(space)} memory as argument {index + 1}"
    if not spaces.survives_cast(old, space) or not cx.attempt(calls[0], "known-argument", detail):
        return
    if space != target.local_space or target.attributes_against_casts(target.shared_space):
        allow_casts(cx.module, space, target)
    before = function.arguments
    (new,) = replace_parameter(function, index, [old.type.in_space(space)])
    for original, argument in zip(before, function.arguments, strict=True):
        if argument is not new:
            spaces.inherit(argument, original)
    new.ref, new.attributes = old.ref, old.attributes.without(*_GENERIC_ONLY)
    old.move_debug_uses(new)
    generic = Builder(after_definition(new) or function.entry.terminator).pointer_cast(new, old.type)
    old.replace_all_uses_with(generic)
    spaces.inherit(generic, old)
    for call in calls:
        narrow = Builder(call).cast("addrspacecast", call.operands[index], new.type)
        replace_argument(call, index, [narrow], call.argument_attributes[index].without(*_GENERIC_ONLY))

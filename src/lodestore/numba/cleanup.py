"""Turn Numba's raw IR into the countable, rotated loops that the passes read.

Helpers are inlined and LLVM's -O1 function simplification runs twice, which also unrolls short loops of
constant length, such as the one behind `x ** 2`. Anything more hides the nest:
-O2 carries loads around loops in phis, -O3 copies nests to unswitch them, and the module pipelines
forward stores between iterations. Numba's own -O3 does all that afterwards.
"""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterable
from typing import Any, Final

import llvmlite.binding as llvm
from numba.core import codegen, config

_LABEL: Final = r'("[^"\n]*"|[-\w$.]+)'
_FUNCTION_BLOCK_OR_EDGE: Final = re.compile(rf"^(define) |^{_LABEL}:|\blabel %{_LABEL}", re.MULTILINE)
_SQRT_CALL: Final = re.compile(r"(call [^@\n]*)@sqrt(f?)\(")
_MATH_DECLARATION: Final = re.compile(
    r"^(declare (?:double|float) @(?:a?(?:sin|cos|tan)h?|atan2|cbrt|erfc?|exp2?|expm1|hypot|log(?:2|10|1p)?)f?"
    r"\([^)]*\)).*",
    re.MULTILINE,
)
# The mark on the store of an exception, unless its block ends in `ret`.
_CAUGHT_EXCEPTION_MARK: Final = re.compile(r", !numba_exception_output !\d+(?!.*\n(?:  .*\n)*?  ret )")

_CALL_THAT_MAY_RAISE: Final = re.compile(
    r"^  %[\w.]+ = call i32 @[^(\n]*\(ptr [^,\n]*, (ptr %excinfo\.\d+)[,)]", re.MULTILINE
)


def has_loop(text: str) -> bool:
    """Whether any function in this IR has a cycle; far cheaper than parsing it."""
    graph: graphlib.TopologicalSorter[tuple[int, str]] = graphlib.TopologicalSorter()
    function, block = 0, ""
    for definition, label, successor in _FUNCTION_BLOCK_OR_EDGE.findall(text):
        if definition:
            function, block = function + 1, ""
        elif label:
            block = label
        else:
            graph.add((function, successor), (function, block))
    try:
        graph.prepare()
    except graphlib.CycleError:
        return True
    return False


def _with_pure_math(text: str) -> str:
    """Say that libm touches no memory. Numba never reads errno, and its -O3 concludes the same."""
    text = _SQRT_CALL.sub(lambda call: f"{call[1]}@llvm.sqrt.f{32 if call[2] else 64}(", text)
    return _MATH_DECLARATION.sub(r"\1 nofree nosync nounwind willreturn memory(none)", text)


def _without_caught_marks(text: str) -> str:
    """Pruning takes a marked block to leave the function, and drops increments that an `except` clause still undoes.

    That frees arrays early. Stock code has the marks too, but simplifying it exposes more such increments.
    """
    return _CAUGHT_EXCEPTION_MARK.sub("", text)


def _with_fresh_exception_slots(text: str) -> str:
    """Numba clears the slot for a callee's exception only once, so a loop would carry its value round."""
    return _CALL_THAT_MAY_RAISE.sub(r"  store ptr null, \1\n\g<0>", text)


def _pass_builder(machine: Any) -> Any:
    return llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))


def _inline_helpers(module: Any, machine: Any) -> None:
    for function in module.functions:
        if function.linkage == llvm.Linkage.linkonce_odr and not _is_noinline(function):
            function.add_function_attribute("alwaysinline")
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, _pass_builder(machine))


def _is_noinline(function: Any) -> bool:
    return any(b"noinline" in attributes.split() for attributes in function.attributes)


def _simplify(function: Any, machine: Any) -> None:
    for _ in range(2):
        builder = _pass_builder(machine)
        passes = builder.getFunctionPassManager()
        # These resolve the status codes that inlined helpers return, after which reference counts can be pruned.
        passes.add_jump_threading_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()  # threading leaves phis of one value, which hide a pair of counts
        if config.LLVM_REFPRUNE_PASS:
            passes.add_refprune_pass(codegen._parse_refprune_flags())
        passes.run(function, builder)


def clean(sources: list[str], helpers: Iterable[Any], machine: Any) -> Any:
    """One simplified module from raw `sources`, with the `linkonce_odr` functions of `helpers` inlined."""
    texts = (_with_fresh_exception_slots(_without_caught_marks(_with_pure_math(source))) for source in sources)
    module, *others = map(llvm.parse_assembly, texts)
    for other in others:
        module.link_in(other)
    for helper in helpers:
        module.link_in(helper, preserve=True)
    _inline_helpers(module, machine)
    for function in module.functions:
        if not function.is_declaration and function.linkage != llvm.Linkage.linkonce_odr:
            _simplify(function, machine)
    return module

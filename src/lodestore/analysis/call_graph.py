"""Who calls whom, and which functions have callers that cannot be seen."""

from __future__ import annotations

from collections.abc import Iterable

from lodestore.ir import Call, Constant, Function, GlobalAlias, GlobalValue, GlobalVariable, Module


class CallGraph:
    """A snapshot of the direct calls to functions that the module defines."""

    def __init__(self, module: Module) -> None:
        self.functions = module.definitions
        self._calls_in: dict[Function, list[Call]] = {function: [] for function in self.functions}
        self._calls_to: dict[Function, list[Call]] = {function: [] for function in self.functions}
        self._mentioned = module.mentioned_in_text()
        constants: list[Constant] = []
        for function in self.functions:
            for inst in function.instructions():
                operands = inst.operands
                callee = inst.called_function if isinstance(inst, Call) else None
                if isinstance(inst, Call) and callee is not None:
                    operands = operands[:-1]
                    if callee.blocks:
                        self._calls_in[function].append(inst)
                        self._calls_to[callee].append(inst)
                for operand in operands:
                    if isinstance(operand, Constant) and (operand.operands or isinstance(operand, GlobalValue)):
                        constants.append(operand)
        for item in module.items:
            if isinstance(item, GlobalVariable) and item.initializer is not None:
                constants.append(item.initializer)
            elif isinstance(item, GlobalAlias) and item.aliasee is not None:
                constants.append(item.aliasee)
        self._mentioned.update([found.ref for found in globals_in(constants)])

    def calls_in(self, function: Function) -> list[Call]:
        """The direct calls that `function` makes to definitions."""
        return self._calls_in[function]

    def calls_to(self, function: Function) -> list[Call]:
        return self._calls_to[function]

    def callees(self, function: Function) -> list[Function]:
        called = [call.callee for call in self._calls_in[function]]
        return [callee for callee in dict.fromkeys(called) if isinstance(callee, Function)]

    def is_mentioned(self, value: GlobalValue) -> bool:
        """Whether anything but a direct call names it: an operand, an initializer or metadata."""
        return value.ref in self._mentioned

    def is_exposed(self, function: Function) -> bool:
        """Whether it may have callers besides `calls_to`."""
        return not function.is_local or self.is_mentioned(function)

    def reachable_from(self, roots: Iterable[Function]) -> list[Function]:
        """`roots` and all that they call, each function after its callees except around a cycle."""
        order: list[Function] = []
        seen: set[Function] = set()
        pending = [(root, False) for root in roots][::-1]
        while pending:
            function, finished = pending.pop()
            if finished:
                order.append(function)
            elif function not in seen:
                seen.add(function)
                pending.append((function, True))
                pending.extend([(callee, False) for callee in reversed(self.callees(function))])
        return order

    def bottom_up(self) -> list[Function]:
        """Every definition, after its callees except around a cycle."""
        return self.reachable_from(self.functions)


def globals_in(constants: Iterable[Constant]) -> list[GlobalValue]:
    """The globals that the constants are or contain."""
    found: list[GlobalValue] = []
    pending = list(dict.fromkeys(constants))
    seen = set(pending)
    while pending:
        constant = pending.pop()
        if isinstance(constant, GlobalValue):
            found.append(constant)
        for operand in constant.operands:
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return found

"""Sharing a lazily read module's functions among forked processes.

A worker may change nothing but the function in hand. When a pass wants more, such as a new metadata node, or
when it fails, the function is left for the parent to do in order. So the output does not depend on the workers.
"""

from __future__ import annotations

import marshal
import os
from collections.abc import Callable
from typing import Final

from lodestore.ir import Function, Module

#: The text that a worker must have to earn the cost of starting it.
LEAST_SHARE: Final = 200_000


def share_out(module: Module, finish: Callable[[Function], None], processes: int) -> set[Function]:
    """Have workers call `finish`, which must put the function away, and take in their text. Returns those done."""
    functions = [function for function in module.functions if function.unread is not None]
    processes = min(processes, sum([len(function.body) for function in functions]) // LEAST_SHARE)
    done: set[Function] = set()
    if processes < 2 or not hasattr(os, "fork"):
        return done
    import signal  # here, since small inputs should not wait for it

    pipes: dict[int, int] = {}
    try:
        for share in _balanced(functions, processes):
            reading, writing = os.pipe()
            process = os.fork()
            if not process:
                _work(module, share, finish, [reading, *pipes.values()], writing)
            pipes[process] = reading
            os.close(writing)
        for reading in pipes.values():
            with open(reading, "rb", closefd=False) as pipe:
                for ref, header, body in marshal.loads(pipe.read()):
                    function = module.symbols[ref]
                    assert isinstance(function, Function)
                    if body:
                        function.source, function.body, module.reshaped = header, body, True
                    done.add(function)
    except (OSError, EOFError, ValueError):
        pass  # no room for a process, or one was killed: the parent does the rest
    finally:
        for process, reading in pipes.items():
            os.close(reading)
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
    return done


def _balanced(functions: list[Function], count: int) -> list[list[Function]]:
    shares: list[list[Function]] = [[] for _ in range(count)]
    sizes = [0] * count
    for function in sorted(functions, key=lambda function: -len(function.body)):
        lightest = sizes.index(min(sizes))
        shares[lightest].append(function)
        sizes[lightest] += len(function.body)
    return shares


def _work(
    module: Module, share: list[Function], finish: Callable[[Function], None], foreign: list[int], pipe: int
) -> None:
    try:
        for descriptor in foreign:
            os.close(descriptor)  # or a write would block for ever once the parent had died
        module.metadata.sealed = True
        results: list[tuple[str, str, str]] = []
        for function in share:
            original = function.body
            try:
                finish(function)
            except Exception:
                continue
            if function.unread is not None:
                results.append((function.ref, function.source, "" if function.body is original else function.body))
        with open(pipe, "wb") as file:
            marshal.dump(results, file)
    finally:
        os._exit(0)

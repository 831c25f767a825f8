"""The kinds of program that the harness runs, each with its way of judging an output."""

import ctypes
import re
import subprocess
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import count, product
from pathlib import Path
from typing import Any

import numpy as np

import lodestore
from harness import csmith, native
from harness.check import Case
from harness.generator import narrow, programs, spir
from harness.machine.interpreter import Interpreter, Run, difference
from harness.machine.values import Fault
from lodestore.targets import find_target

TRAPS = Path(__file__).resolve().parent.parent / "tests" / "traps"
_EDGE_BYTES = (0, 1, 127, 128, 200, 255)
_INSTRUCTION_LIMIT = 40_000
Judge = Callable[[str], str | None]
Expected = list[tuple[Sequence[Any], Run]]


def _all(*judges: Judge) -> Judge:
    def judge(output: str) -> str | None:
        return next(filter(None, (each(output) for each in judges)), None)

    return judge


def _valid(output: str) -> str | None:
    error = native.verifier_error(output)
    return error and f"invalid IR: {error}"


def defined_runs(text: str, entry: str, inputs: Sequence[Sequence[Any]], threads: int = 1) -> Expected:
    """The inputs on which the program has a meaning, with what it does on each."""
    module = lodestore.parse(text)
    interpreter, found = Interpreter(module, strict=True), []
    for arguments in inputs:
        try:
            run = interpreter.run(module.function(entry), arguments, block=(threads, 1, 1), limit=_INSTRUCTION_LIMIT)
        except Fault:
            continue
        found.append((arguments, run))
    return found


def _interpreted(entry: str, expected: Expected, threads: int = 1) -> Judge:
    def judge(output: str) -> str | None:
        module = lodestore.parse(output)
        interpreter, function = Interpreter(module), module.function(entry)
        for arguments, before in expected:
            try:
                after = interpreter.run(function, arguments, block=(threads, 1, 1), limit=20 * _INSTRUCTION_LIMIT)
                problem = difference(before, after)
            except Fault as fault:
                problem = str(fault)
            if problem:
                return f"{problem}\n  on ({', '.join(map(_describe, arguments))})"
        return None

    return judge


def _describe(argument: Any) -> str:
    if not isinstance(argument, np.ndarray):
        return str(argument)
    return "buffer" if argument.base is None else f"arena + {argument.base.size - argument.size}"


def _prints(expected: Callable[[], object], optimize: bool) -> Judge:
    """`main` must return and print what `expected` gives."""

    def judge(output: str) -> str | None:
        was, now = expected(), native.run_main(output, optimize)
        if now == was:
            return None
        where = "after LLVM's -O2, " * optimize
        if isinstance(now, native.Died) or not isinstance(was, tuple):
            return f"{where}the program {now}"
        lines = zip(was[1].splitlines(), now[1].splitlines(), strict=False)
        old, new = next((pair for pair in lines if pair[0] != pair[1]), (f"status {was[0]}", f"status {now[0]}"))
        return f"{where}'{old}' became '{new}'"

    return judge


def native_difference(text: str, arguments: Sequence[Any], expected: Run) -> str | None:
    """Run a generated program's `f` on this CPU after LLVM's -O2, which acts on every promise in the IR."""

    def work() -> str | None:
        engine = native.compile_module(text, optimize=True)
        address = engine.get_function_address(programs.ENTRY)
        function = ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * len(arguments))(address)
        native.limit_cpu_time(1)
        result = function(*[value.ctypes.data if isinstance(value, np.ndarray) else value for value in arguments])
        same = result == expected.result and all(array.tobytes() == old.data for array, old in expected.buffers)
        return None if same else "gave another result"

    outcome = native.isolated(work)
    return outcome and f"after LLVM's -O2, the program {outcome} on ({', '.join(map(_describe, arguments))})"


def _through_clang(text: str, clang: str, level: str) -> str:
    triple = text.split('"')[3]
    command = [clang, "-w", f"--target={triple}", "-nogpulib", f"-O{level}", "-S", "-emit-llvm", "-o-", "-xir", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def generated(seed: int, target: str | None = None, clang: str | None = None) -> Case:
    """The first of this seed's programs that has a meaning on at least half of its inputs.

    With `clang` it is optimized first, and so has the attributes, flags and shapes that users' IR has.
    """
    if target == "spir" or (target is None and seed % 20 == 19):
        return _for_spir(seed, clang)
    for attempt in count():
        text, inputs, threads = programs.generate(f"{seed}.{attempt}", target)
        text = _through_clang(text, clang, "12s"[seed % 3]) if clang else text
        expected = defined_runs(text, programs.ENTRY, inputs, threads or 1)
        if 2 * len(expected) >= len(inputs):
            break
    judges = [_valid, _interpreted(programs.ENTRY, expected, threads or 1)]
    exact = [pair for pair in expected if not pair[1].has_poison]
    if seed % 8 == 0 and exact and 'triple = "x86_64' in text:
        # Where LLVM miscompiles the input too, the passes are not to blame.
        differs = partial(native_difference, arguments=exact[0][0], expected=exact[0][1])
        judges.append(lambda output: (problem := differs(output)) and (None if differs(text) else problem))
    return Case(f"{'optimized' if clang else 'generated'} {seed}", text, _all(*judges))


def _for_spir(seed: int, clang: str | None) -> Case:
    candidates = (generated(seed + (attempt << 32), "amdgpu", clang) for attempt in count())
    # These intrinsics exist only for space 0, and SPIR has no pointers to functions.
    case = next(one for one in candidates if not re.search(r"expandload|compressstore|ptr @g\d", one.text))
    judge = _all(_valid, lambda output: case.judge(spir.to_amdgpu(output)))
    return Case(f"{case.name.split()[0]} {seed}", spir.from_amdgpu(case.text), judge)


def narrow_tree(seed: int, target: str | None = None) -> Case:
    return exhaustive(f"narrow {seed}", narrow.generate(seed), target)


def exhaustive(name: str, text: str, target: str | None = None) -> Case:
    """All 65,536 inputs of a tree run natively; a few are interpreted too, to see poison."""
    expected = defined_runs(text, narrow.TREE, list(product(_EDGE_BYTES, repeat=2)))
    on_all = _prints(cache(lambda: native.run_main(text)), optimize=False)
    return Case(name, text, _all(_valid, on_all, _interpreted(narrow.TREE, expected)), target)


def csmith_program(seed: int, target: str | None, clang: str, folder: Path) -> Case:
    text, printed = csmith.program(seed, clang, folder)
    judges = [_valid, _prints(lambda: (0, printed), optimize=False)]
    if seed % 4 == 0:
        judges.append(_prints(lambda: (0, printed), optimize=True))
    return Case(f"csmith {seed}", text, _all(*judges), target)


def trap(path: Path, filecheck: str) -> Case:
    """A trap has a `main` that returns 0 when right, or else FileCheck lines that any right output meets."""
    text = path.read_text()
    named = re.search(r"^; TARGET: (\S+)", text, re.MULTILINE)
    if named is None:

        def matches(output: str) -> str | None:
            done = subprocess.run([filecheck, path], input=output, capture_output=True, text=True)
            return done.stderr if done.returncode else None

        return Case(f"trap {path.name}", text, _all(_valid, matches))
    runs = [_prints(lambda: (0, ""), optimize) for optimize in (False, True)]
    judge = _all(_valid, _interpreted("main", defined_runs(text, "main", [()])), *runs)
    return Case(f"trap {path.name}", text, judge, find_target(named[1]).name)


def valid_file(path: Path, target: str | None, old_opt: str | None) -> Case | None:
    """A file that only has to stay valid; None if it is not valid to begin with.

    A modern LLVM drops the types of pointers as it reads, so `old_opt` judges typed pointers where it can.
    """
    text = path.read_text(errors="surrogateescape")

    def modern(output: str) -> str | None:
        error = native.isolated(lambda: _valid(output))  # LLVM aborts on some invalid modules
        return error and str(error)

    def old(output: str) -> str | None:
        command = [str(old_opt), "-verify", "-disable-output"]
        done = subprocess.run(command, input=output.encode(errors="surrogateescape"), capture_output=True)
        return f"invalid IR: {done.stderr.decode(errors='replace')[:2000]}" if done.returncode else None

    try:
        typed = lodestore.parse(text).typed_pointers
    except lodestore.LodestoreError:
        return None
    for judge in [old] * bool(typed and old_opt) + [modern]:
        if not judge(text):
            return Case(str(path), text, cache(judge), target)
    return None

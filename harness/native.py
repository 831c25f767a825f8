"""Run IR on this CPU through llvmlite's JIT, in a child process so that a crash or a hang is only a result."""

import ctypes
import os
import pickle
import re
import signal
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

import llvmlite.binding as llvm

T = TypeVar("T")
# Without their prefix the attributes mean nothing, and no group of attributes is left empty.
_TARGET = re.compile(r'^target (?:triple|datalayout) = .*$|(?<=")target-(?=cpu|features)', re.MULTILINE)
_COMPILE_SECONDS = 60.0


class Died(NamedTuple):
    """A child process ended without a result."""

    how: str

    def __str__(self) -> str:
        return self.how


TIMED_OUT = Died("ran out of time")


def limit_cpu_time(seconds: float) -> None:
    """In a child: die after this much more CPU time, which a busy machine does not use up."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


def isolated(work: Callable[[], T]) -> T | Died:
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            for number in (signal.SIGVTALRM, signal.SIGSEGV, signal.SIGFPE, signal.SIGABRT, signal.SIGILL):
                signal.signal(number, signal.SIG_DFL)
            limit_cpu_time(_COMPILE_SECONDS)
            try:
                result: T | Died = work()
            except Exception as error:
                result = Died(f"raised {error!r}")
            with open(writer, "wb") as pipe:
                pickle.dump(result, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        reply = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGVTALRM:
        return TIMED_OUT
    if status < 0:
        return Died(f"was killed by {signal.Signals(-status).name}")
    return pickle.loads(reply) if reply else Died(f"exited with status {status}")


def verifier_error(text: str) -> str | None:
    """What LLVM has against this module, if anything."""
    try:
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
            module.verify()
    except RuntimeError as error:
        return str(error).strip()
    return None


@cache
def _host() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_default_triple()


def compile_module(text: str, optimize: bool) -> Any:
    """An execution engine for the module, retargeted to this CPU.

    Only with `optimize` does LLVM act on what the IR promises: flags, attributes and alias scopes.
    """
    machine = _host().create_target_machine(opt=int(optimize), jit=True)
    module = llvm.parse_assembly(_TARGET.sub("", text), llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    if optimize:
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
        builder.getModulePassManager().run(module, builder)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def run_main(text: str, optimize: bool = False, seconds: float = 5.0) -> tuple[int, str] | Died:
    """What `main` returns and prints."""

    def work() -> tuple[int, str]:
        engine = compile_module(text, optimize)
        main = ctypes.CFUNCTYPE(ctypes.c_int)(engine.get_function_address("main"))
        libc = ctypes.CDLL(None)
        os.dup2(os.memfd_create("stdout"), 1)
        limit_cpu_time(seconds)
        status = main()
        libc.fflush(None)
        return status, os.pread(1, 1 << 20, 0).decode(errors="replace")

    _host()
    return isolated(work)
